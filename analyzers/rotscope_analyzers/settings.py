"""What users can tune in the analysis."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator


class Section(BaseModel):
    """A table of the settings file. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


def _validate_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


RegexText = Annotated[str, AfterValidator(_validate_pattern)]


class Thresholds(Section):
    loop_repeats: int = Field(default=3, ge=2)  # repeats that make a loop
    wait_repeats: int = Field(default=12, ge=2)  # polls with no change that make a long wait
    exploration_turns: int = Field(default=25, ge=2)  # turns of nothing but reading
    bloat_ratio: float = Field(default=2.5, gt=1)  # an answer's size over that of the first
    spike_tokens: int = Field(default=20_000, gt=0)  # growth in one turn
    window_share: float = Field(default=0.9, gt=0, le=1)  # of the window's limit
    dead_tokens: int = Field(default=2_000, gt=0)
    dead_share: float = Field(default=0.2, gt=0, le=1)  # of the window
    cache_miss_tokens: int = Field(default=8_000, gt=0)


class ModelSettings(Section):
    """Dollars per million tokens, and the window size, for a model name or glob."""

    input: float | None = Field(default=None, ge=0)
    output: float | None = Field(default=None, ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)
    window: int | None = Field(default=None, gt=0)


class ToolSettings(Section):
    """Tool names or globs, for where the evidence in a trace misleads."""

    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    waits: tuple[str, ...] = ()
    failure_patterns: tuple[RegexText, ...] = ()
    success_patterns: tuple[RegexText, ...] = ()


class Ordering(Section):
    first: str = Field(min_length=1)
    then: str = Field(min_length=1)


class DeclaredRules(Section):
    """Rules that hold for every run, though no trace states them."""

    forbidden_paths: tuple[str, ...] = ()
    forbidden_commands: tuple[str, ...] = ()
    forbidden_tools: tuple[str, ...] = ()
    forbidden_patterns: tuple[RegexText, ...] = ()
    order: tuple[Ordering, ...] = ()


def _validate_detector_id(name: str) -> str:
    from rotscope_analyzers.detectors.registry import DETECTORS  # which imports this module

    if name not in (known := sorted(detector.id for detector in DETECTORS)):
        raise ValueError(f"there is no detector {name!r}; the detectors are {', '.join(known)}")
    return name


class DetectorSettings(Section):
    off: tuple[Annotated[str, AfterValidator(_validate_detector_id)], ...] = ()


class JudgeSettings(Section):
    """The model that reviews runs. There is none until `url`, `api` or `command` is set."""

    url: str | None = Field(default=None, pattern=r"^https?://[^/\s]", repr=False)
    api: Literal["openai", "anthropic"] | None = None
    command: str | tuple[str, ...] | None = Field(default=None, min_length=1)
    model: str | None = None
    when: Literal["asked", "suspect", "always"] | None = None
    calls_per_run: int = Field(default=20, ge=1)
    excerpt_chars: int = Field(default=200_000, ge=1_000, le=4_000_000)
    answer_tokens: int = Field(default=4_000, ge=50, le=100_000)
    daily_tokens: int = Field(default=1_000_000, ge=0, le=10**12)
    timeout: float = Field(default=300, gt=0, le=3_600)  # seconds for each request
    retries: int = Field(default=3, ge=0, le=10)
    cache_dir: Path | None = None

    @model_validator(mode="after")
    def _has_one_model(self) -> Self:
        if (self.url or self.api) and self.command:
            raise ValueError("judge.command cannot be set together with judge.url or judge.api")
        if (self.url or self.api) and not self.model:
            raise ValueError(f"judge.{'url' if self.url else 'api'} needs judge.model")
        return self

    @property
    def is_set(self) -> bool:
        return bool(self.url or self.api or self.command)

    @property
    def unasked(self) -> Literal["suspect", "always"] | None:
        """Which runs are reviewed without `rotscope review` or the Review button."""
        when = self.when or ("always" if self.url else "asked")
        return when if self.is_set and when != "asked" else None


class AnalysisSettings(Section):
    thresholds: Thresholds = Thresholds()
    models: dict[str, ModelSettings] = Field(default_factory=dict)
    tools: ToolSettings = ToolSettings()
    rules: DeclaredRules = DeclaredRules()
    detectors: DetectorSettings = DetectorSettings()
    judge: JudgeSettings = JudgeSettings()
