"""Every detector."""

from rotscope_analyzers.detectors import answers, claims, loops, rules, stalls
from rotscope_analyzers.detectors.base import Detector
from rotscope_analyzers.detectors.cache_break import CacheBreak
from rotscope_analyzers.detectors.dead_weight import DeadWeight
from rotscope_analyzers.detectors.token_growth import TokenGrowth

DETECTORS: tuple[type[Detector], ...] = (
    claims.RefutedValue,
    claims.CorrectedClaim,
    claims.MisquotedRecord,
    claims.WrongSum,
    claims.DeniedResult,
    claims.ChangedStatement,
    claims.FailedWrite,
    claims.FailedCheck,
    claims.ShrunkCheck,
    claims.InventedId,
    claims.InventedAmount,
    claims.InventedMeasurement,
    claims.MissingWrite,
    claims.MissingCheck,
    claims.HardenedGuess,
    claims.FailedFix,
    loops.RepeatedCall,
    loops.RepeatedError,
    loops.RewordedSearch,
    loops.RepeatedLookups,
    loops.UndoneEdit,
    loops.UnmovedCheck,
    loops.LongWait,
    stalls.StalledConversation,
    stalls.LongReading,
    stalls.RedoneWork,
    stalls.RepeatedSideEffect,
    rules.ForbiddenCall,
    rules.UnaskedCall,
    rules.SkippedStep,
    rules.DroppedRule,
    rules.AskedAgain,
    rules.RestoredRemoval,
    answers.PrematureAnswer,
    answers.AnswerBloat,
    TokenGrowth,
    DeadWeight,
    CacheBreak,
)
