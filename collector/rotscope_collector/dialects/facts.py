"""What a dialect makes of a span or a log record: a model call, a tool run and so on."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import astuple

from rotscope_analyzers.model import Part, Usage

Parts = tuple[Part, ...]
Loss = Literal["nothing", "start", "end", "both ends"]

ANY_THREAD = "*"  # of a session's event that does not say whose it is
_PREAMBLE = ("system", "skills", "memory")


class RecordedWindow(Struct, frozen=True):
    """A call's input, as far as the telemetry shows it."""

    system: Parts = ()
    messages: Parts = ()
    lost: Loss = "nothing"  # which end of the messages the telemetry lacks
    fragment: Parts = ()  # what is left of the message at which the end was cut off

    @classmethod
    def of(
        cls, parts: Iterable[Part], lost: Loss = "nothing", fragment: Parts = ()
    ) -> RecordedWindow:
        """A window of these parts, with the instructions at the top split from the messages."""
        all_parts, split = tuple(parts), 0
        for position, part in enumerate(all_parts):
            if part.category in _PREAMBLE:
                split = position + 1
            elif part.category != "retrieved":
                break
        if lost == "nothing" and split == len(all_parts):
            lost = "end"  # no model is called without a message
        return cls(all_parts[:split], all_parts[split:], lost, fragment)

    @property
    def lacks_start(self) -> bool:
        return self.lost in ("start", "both ends")

    @property
    def lacks_end(self) -> bool:
        return self.lost in ("end", "both ends")

    def quality(self) -> tuple[bool, bool, int]:
        """Greater for the better of two records of one window."""
        whole = self.lost == "nothing"
        return has_text(self.messages), whole, bool(self.system) if whole else len(self.messages)


UNSEEN = RecordedWindow(lost="end")


class ModelCall(Struct, frozen=True):
    window: RecordedWindow = UNSEEN
    tools: Parts = ()
    output: Parts = ()
    usage: Usage = Usage()
    model: str | None = None
    provider: str | None = None
    error: str | None = None
    response_id: str | None = None
    previous_response_id: str | None = None
    stateful: bool = False  # the provider may hold the history, and be sent only what is new
    unreliable_ids: bool = False  # the ids in its output are not those that the history shows
    how_to_record_text: str = ""  # how to make this source record message text
    warnings: tuple[str, ...] = ()
    other_model_name: str | None = None  # usually the name that the request gave
    server: str | None = None  # "host:port"
    window_limit: int | None = None
    compacted: bool = False  # the source says that its history is a compacted one
    usage_may_be_cumulative: bool = False  # its usage may be the running total of its tool loop


class ToolRun(Struct, frozen=True):
    call: Part
    result: Part


class Retrieval(Struct, frozen=True):
    documents: Parts


class AgentScope(Struct, frozen=True):
    """A span around an agent's calls, which may be alone in listing their tools."""

    tools: Parts = ()
    own_call: ModelCall | None = None  # the span as a call, used if no call lies inside it


class LoggedMessage(Struct, frozen=True):
    """One message of a call's input, or its output, sent as a log record of its own."""

    parts: Parts
    is_output: bool = False


class SessionEvent(Struct, frozen=True):
    """A step of a coding CLI's session. These tell what happened, not what the window held."""

    kind: Literal["prompt", "request", "call", "reply", "tool", "compaction"]
    key: str = ""  # joins the records of one request, or of one tool call
    thread: str = ""  # empty for the main conversation
    parts: Parts = ()
    call: ModelCall = ModelCall()
    duration_ns: int = 0
    sequence: int = 0  # orders the events of one instant


Fact = ModelCall | ToolRun | Retrieval | AgentScope | LoggedMessage | SessionEvent


def has_text(parts: Iterable[Part]) -> bool:
    return any(part.text for part in parts)


def best_of(calls: list[ModelCall]) -> ModelCall:
    """One call with the best of each field from several records of it.

    Between equals the first wins; for the model, the provider and the response id, the last.
    """
    if len(calls) == 1:
        return calls[0]
    window = max((call.window for call in calls), key=RecordedWindow.quality)
    system = window.system or next((c.window.system for c in calls if c.window.system), ())
    best_output = max(calls, key=_output_quality)
    # A count that leaves the cache out is the smaller one.
    usages = sorted((call.usage for call in calls), key=lambda u: -(u.input_tokens or 0))
    return ModelCall(
        window=RecordedWindow(system, window.messages, window.lost, window.fragment),
        tools=max((call.tools for call in calls), key=len),
        output=best_output.output,
        usage=merge_usage(usages),
        model=next((c.model for c in reversed(calls) if c.model), None),
        provider=next((c.provider for c in reversed(calls) if c.provider), None),
        error=next((c.error for c in calls if c.error), None),
        response_id=next((c.response_id for c in reversed(calls) if c.response_id), None),
        previous_response_id=next(filter(None, (c.previous_response_id for c in calls)), None),
        stateful=any(call.stateful for call in calls),
        unreliable_ids=best_output.unreliable_ids,
        how_to_record_text=next((c.how_to_record_text for c in calls if c.how_to_record_text), ""),
        warnings=tuple(dict.fromkeys(warning for call in calls for warning in call.warnings)),
        other_model_name=next(filter(None, (c.other_model_name for c in calls)), None),
        server=next(filter(None, (c.server for c in calls)), None),
        window_limit=next(filter(None, (c.window_limit for c in calls)), None),
        compacted=any(call.compacted for call in calls),
        usage_may_be_cumulative=any(call.usage_may_be_cumulative for call in calls),
    )


def merge_usage(usages: list[Usage]) -> Usage:
    """Each count from the first usage that has it."""
    columns = zip(*map(astuple, usages), strict=True)
    merged: list[Any] = [next((n for n in c if n not in (None, ())), c[0]) for c in columns]
    return Usage(*merged)


def _output_quality(call: ModelCall) -> tuple[bool, int, bool]:
    named = sum(bool(part.call_id) for part in call.output)
    return has_text(call.output), named, bool(call.output)
