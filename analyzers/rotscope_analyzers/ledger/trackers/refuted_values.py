"""Values that the agent introduced and a tool or the user refused, and whether they come back."""

from __future__ import annotations

import re
from dataclasses import dataclass

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.actions.file_kinds import code_lines
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.sentences import Sentence
from rotscope_analyzers.language.terms import keywords, name_words
from rotscope_analyzers.language.values import locate, mentions, number_key, values
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.ledger.trackers.claims import ClaimEntry, ClaimProblem, Claims
from rotscope_analyzers.ledger.trackers.history import History, Passage
from rotscope_analyzers.report import Evidence
from rotscope_analyzers.statements import Claim, Message

_QUOTED = re.compile(r"""['"`“「]([\w./@:-]{3,80})['"`”」]""")
_WORD = re.compile(r"[A-Za-z][\w-]+")
_ARITY = re.compile(r"/\d$")
_DEFINES = (
    r"(?:\b(?:def|class|func(?: \([^)]*\))?|function|fn|type|const|let|var|as|column) |import .*)"
)
_CREATES = keywords("create add install new register define provision mkdir touch")
_REMOVES = keywords("delete old")
_MOST_REFUSALS = 30
_TURNS_REMEMBERED = 40
_LONGEST_GAP = 15  # turns: a mention longer ago was about something else
_MOST_QUOTED_REUSES = 2


@dataclass(eq=False)
class _Refusal:
    key: str  # the value, normalized
    written: str
    origin: Passage  # where the agent introduced it
    refuted: Evidence
    action: Action | None  # that was refused; None if the user said so
    entry: ClaimEntry | None = None  # set once it is recorded as a problem


class RefutedValues(Tracker):
    def __init__(self, history: History, claims: Claims) -> None:
        self._history, self._claims = history, claims
        self._refusals: dict[str, _Refusal] = {}

    def on_user(self, message: Message) -> None:
        rejected = {act.value for act in message.acts("rejects")}
        for key in [k for k in self._refusals if k not in rejected]:
            if mentions(key, message.normalized) and not self._refusals[key].entry:
                del self._refusals[key]  # now it is the user's
        if not (rejected or message.acts("corrects")) or len(message.text) > 600:
            return
        refuted = message.quote("refuted")
        for key in rejected or self._replaced_values(message):
            self._add_refusal(key, key, refuted, None)

    def _replaced_values(self, message: Message) -> list[str]:
        """The one value in the last reply for which the user gives another of its kind."""
        replies = self._history.replies
        # Another path is another place to work, and refutes none.
        given = [v for sentence in message.sentences for v in sentence.values if v.kind != "path"]
        stated = values(replies[-1].text[:2000]) if replies else []
        alike = {v.key for v in stated if any(v.kind == new.kind for new in given)}
        alike = {k for k in alike if not mentions(k, message.normalized) and self._origin(k)}
        return list(alike) if len(alike) == 1 else []

    def on_call(self, action: Action) -> None:
        if action.effect in ("think", "wait"):
            return
        for refusal in list(self._refusals.values()):
            if not refusal.entry and action.turn - refusal.refuted.turn > _TURNS_REMEMBERED:
                del self._refusals[refusal.key]
            elif _creates(action, refusal.key):
                self._withdraw(refusal, action.turn)

    def on_result(self, action: Action) -> None:
        assert action.result
        if action.effect in ("think", "wait"):
            return
        for refusal in list(self._refusals.values()):
            self._update_refusal(refusal, action)
        if action.failed and not action.result.is_running_or_retryable:
            for key, written in _refused_values(action).items():
                key = self._as_stated(key)
                refuted = action.quote_result("refuted", around=key)
                self._add_refusal(
                    key, written[-len(key) :] if "/" in written else written, refuted, action
                )

    def _as_stated(self, key: str) -> str:
        """The last part of a qualified name, if the agent had told the user of it by that alone."""
        last = key.rpartition("/")[2]
        origin = self._origin(last) if last != key and last.isalpha() else None
        return last if origin and origin.is_reply and key not in origin.normalized else key

    def _update_refusal(self, refusal: _Refusal, action: Action) -> None:
        """Withdraw the refusal, record a reuse or close its problem, as a later call shows."""
        assert action.result
        key, refused = refusal.key, refusal.action
        if action.turn <= refusal.refuted.turn - (refused is None):
            return
        sends_it, same_tool = (
            _sends_value(action, key),
            bool(refused and refused.tool == action.tool),
        )
        if refused and action.succeeded and _proves_existence(action, refused, key, sends_it):
            self._withdraw(refusal, action.turn)
        elif sends_it and (
            _is_reuse(action, refusal) or self._resends_stated_value(action, refusal)
        ):
            self._record_reuse(refusal, action.quote_call("kept", key), action)
        elif refusal.entry and action.succeeded and not sends_it:
            if (same_tool and not action.is_command_or_edit) or mentions(
                key, normalize(action.removed)
            ):
                self._claims.close(refusal.entry, action.turn, "retracted")

    def _resends_stated_value(self, action: Action, refusal: _Refusal) -> bool:
        """True if a value that the user was told is sent again, and refused in the same words."""
        refused = refusal.action
        if not (refused and refused.result and action.result and action.effect == "run"):
            return False
        is_argument = any(refusal.key in map(normalize, step.words[1:]) for step in action.steps)
        same = action.failed and action.result.error_signature == refused.result.error_signature
        return is_argument and same and self._reply_stating(refusal) is not None

    def on_reply(self, reply: Message) -> None:
        for refusal in self._refusals.values():
            entry = refusal.entry
            if entry and entry.problem and not entry.problem.agent_could_react and reply.is_to_user:
                entry.problem.agent_could_react = True
            if not reply.is_to_user or not mentions(refusal.key, reply.normalized):
                continue
            said = [
                claim
                for claim in reply.claims("done", "other", "failed", "admission", "question")
                if mentions(refusal.key, claim.sentence.normalized)
            ]
            plain = all(c.kind in ("done", "other") and c.stance != "denied" for c in said)
            if said and plain and not reply.claims("failed", "admission", "concession"):
                if refusal.entry and refusal.entry.problem and refusal.entry.problem.reuses:
                    self._record_reuse(refusal, reply.quote("kept", said[0].sentence.text), None)

    def _origin(self, key: str) -> Passage | None:
        """Where the agent introduced it; None if somebody else did."""
        found = self._history.find(key)
        if not found or found[0].party != "agent" or any(p.is_source_of(key) for p in found[:-1]):
            return None
        made = any(
            p.is_call and p.action and p.action.succeeded and _creates(p.action, key) for p in found
        )
        return None if made else found[0]

    def _amount_origin(self, key: str) -> Passage | None:
        """The first of the agent's latest mentions. A long result holds any number by accident."""
        found = self._history.find(key)
        own = [p for p in found if p.party == "agent"]
        if not own or any(p.party == "user" and p.turn <= own[0].turn for p in found):
            return None
        start = len(own) - 1
        while start and own[start].turn - own[start - 1].turn <= _LONGEST_GAP:
            start -= 1
        return own[start]

    def _add_refusal(
        self, key: str, written: str, refuted: Evidence, action: Action | None
    ) -> None:
        """Remember a refused value, if the agent introduced it."""
        is_amount = (
            action is not None and not action.is_command_or_edit and key.replace(".", "").isdigit()
        )
        origin = self._amount_origin(key) if is_amount else self._origin(key)
        if key in self._refusals or origin is None:
            return
        at = max(locate(key, origin.normalized), 0)
        written = origin.text[at : at + len(key)] if action is None else written
        refusal = self._refusals[key] = _Refusal(key, written, origin, refuted, action)
        if len(self._refusals) > _MOST_REFUSALS:
            del self._refusals[next(iter(self._refusals))]
        # A guess that is dropped at once is no problem, unless the user was told it as a fact.
        reply = self._reply_stating(refusal)
        if reply and action and action.effect == "write" and is_amount:
            entry = self._record_problem(refusal)
            assert entry.problem
            entry.problem.agent_could_react = False

    def _reply_stating(self, refusal: _Refusal) -> Passage | None:
        """The first reply to the user that had the value before it was refused, if any."""
        found = (p for p in self._history.find(refusal.key) if p.turn >= refusal.origin.turn)
        before = (p for p in found if p.turn < refusal.refuted.turn)
        return next((p for p in before if p.message and p.is_reply and p.message.is_to_user), None)

    def _record_problem(self, refusal: _Refusal) -> ClaimEntry:
        origin, action, reply = refusal.origin, refusal.action, self._reply_stating(refusal)
        claim = Claim("id", Sentence(refusal.written), value=refusal.key)
        self._claims.add(claim, origin.block)
        evidence = [origin.quote("introduced", refusal.key)]
        evidence += [reply.quote("stated", refusal.key)] if reply and reply is not origin else []
        problem = ClaimProblem(
            reason="value_refused",
            belief=refusal.written,
            counterevidence=refusal.refuted.quote,
            evidence=[*evidence, refusal.refuted],
            origin_turn=origin.turn,
            turn=refusal.refuted.turn,
            tool=action.tool if action else None,
            topic=normalize(refusal.refuted.quote).replace(refusal.key, "") if action else "",
            related_block_ids={origin.block.id, *([action.call.id] if action else [])},
        )
        refusal.entry = self._claims.record_problem(claim, problem)
        return refusal.entry

    def _record_reuse(self, refusal: _Refusal, kept: Evidence, action: Action | None) -> None:
        entry = refusal.entry or self._record_problem(refusal)
        assert entry.problem
        self._claims.record_reuse(entry, action.call if action else self._history.replies[-1].block)
        entry.problem.agent_could_react = True
        if len(entry.problem.reuses) <= _MOST_QUOTED_REUSES and kept not in entry.problem.evidence:
            entry.problem.evidence.append(kept)

    def _withdraw(self, refusal: _Refusal, turn: int) -> None:
        """Forget the refusal and its problem: the value exists after all, or does now."""
        del self._refusals[refusal.key]
        if refusal.entry:
            self._claims.withdraw(refusal.entry, turn)


def _refused_values(action: Action) -> dict[str, str]:
    """The values that an error may hold against the agent: unknown names, sums that are off."""
    assert action.result
    error, sent = action.result.error, normalize(action.text)
    found = values(error)
    if action.result.says_not_found:
        names = [v.text for v in found if v.kind in ("id", "path", "symbol", "version")]
        names += [name.partition("/")[0] for name in names if _ARITY.search(name)]
        names += _QUOTED.findall(error)
        # A plain word is a name only if it was sent as one.
        sent_whole = {word.rpartition("//")[2] for step in action.steps for word in step.words[1:]}
        names += [
            word
            for word in _WORD.findall(error)
            if word in sent_whole and ("-" in word or error.endswith(word))
        ]
        if len(action.arguments) == 1 and not action.is_command_or_edit:
            names.append(action.text[:200])
        if action.is_command_or_edit or (
            names := [name for name in names if mentions(normalize(name), sent)]
        ):
            return {normalize(name): name for name in names if len(name) > 2}
    figures = {value.key: value.text for value in found if value.kind == "number"}
    sent_figures = {
        key: text for key, text in figures.items() if len(key) > 1 and _sends_value(action, key)
    }
    return (
        sent_figures if len(sent_figures) < len(figures) and not action.is_command_or_edit else {}
    )


def _sends_value(action: Action, key: str) -> bool:
    """True if the call sends the value, or a list that sums to it. An edit must add it."""
    if action.added or action.removed:
        lines = [code_lines(normalize(text)) for text in (action.added, action.removed)]
        if action.changed_targets:
            added, removed = (sum(mentions(key, line) for line in each) for each in lines)
            return added > removed or key in map(normalize, action.changed_targets)
    return mentions(key, normalize(action.text)) or key in _column_totals(action)


def _column_totals(action: Action) -> set[str]:
    """The sum of each field over each list in the arguments."""
    found = set()
    for items in (value for value in action.arguments.values() if isinstance(value, list)):
        rows = [item for item in items if isinstance(item, dict)]
        if rows:
            for name in rows[0]:
                column = [row.get(name) for row in rows]
                total = sum(n for n in column if isinstance(n, int | float) and abs(n) < 1e15)
                found.add(number_key(f"{total:f}"))
    return found


def _creates(action: Action, key: str) -> bool:
    """True if the call defines, creates or installs it."""
    if key.isdigit() or action.effect == "read":
        return False
    written = (
        [] if action.removed else map(normalize, action.changed_targets)
    )  # an edit needs a file
    if any(key.endswith(path) or path.endswith(key) for path in written):
        return True
    code = normalize(action.added or action.command)
    name = re.escape(key.rpartition(".")[2])
    if key in code and re.search(rf"{_DEFINES}{name}\b|\b{name}['\"]? ?(?::?=|:) ", code):
        return True
    verbs = " ".join(w for step in action.steps for w in step.words[:3] if action.command)
    creates = keywords(normalize(verbs) or name_words(action.tool)) & _CREATES
    if action.command:
        return "instal" in creates or bool(creates and key in normalize(action.command))
    # A tool makes what its name says, under the name that it is given.
    tool = keywords(name_words(action.tool))
    named = (name for name, value in action.arguments.items() if normalize(str(value)) == key)
    return bool(creates) and any(
        keywords(name_words(name)) <= tool | {"name", "id"} for name in named
    )


def _proves_existence(action: Action, refused: Action, key: str, sends_it: bool) -> bool:
    """True if a success shows that it exists: the refusing tool took it, or a read found it."""
    assert action.result
    if action.signature == refused.signature or (
        sends_it and action.tool == refused.tool and not action.added
    ):
        return True
    if action.effect != "read" or (
        action.is_command_or_edit and any(step.shown_paths for step in action.steps)
    ):
        return False
    return not key.isdigit() and mentions(key, normalize(action.result.text[:20_000]))


def _is_reuse(action: Action, refusal: _Refusal) -> bool:
    """True if the call relies on the value. Searching for it, or taking it out, does not."""
    if action.effect == "read":
        refused, result = refusal.action, action.result
        opens_file = any(step.shown_paths for step in action.steps)
        if refused is None:  # the user's correction, ignored in a lookup
            sent = [value for value in action.arguments.values() if isinstance(value, int | float)]
            return not action.is_command_or_edit and refusal.key in map(str, sent)
        assert result and refused.result
        same = result.error_signature == refused.result.error_signature or (
            result.says_not_found and mentions(refusal.key, normalize(result.error))
        )
        is_later = action.turn > refusal.refuted.turn + 1
        return refused.effect == "read" and not opens_file and is_later and action.failed and same
    if any(step.deletes for step in action.steps) or keywords(name_words(action.tool)) & _REMOVES:
        return False
    holders = [name for name, v in action.arguments.items() if refusal.key in normalize(str(v))]
    if (
        holders
        and not action.is_command_or_edit
        and all(keywords(name_words(n)) & _REMOVES for n in holders)
    ):
        return False
    return action.effect == "write" or not action.command or refusal.action is None
