"""Tell when a call starts from a summary that an earlier call wrote. No trace marks that."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from rotscope_analyzers.model import Part
from rotscope_collector.assembly.calls import Key, LinkedCall
from rotscope_collector.dialects.facts import Parts

CUES = re.compile(r"summar|compact|condens|recap|摘要|总结|總結|概括|概要|压缩|壓縮", re.IGNORECASE)
ASSISTANT_LABEL = re.compile(
    r"\W{0,4}(assistant|ai|model|agent|助手|助理)\W{0,4}[:：]", re.IGNORECASE
)
MIN_PASSAGE_BYTES = 30
MIN_EXCHANGE_BYTES = 80
WORTH_SUMMARISING = 6  # parts; shorter conversations are many, and often end alike
_OPENING_PARTS = 4  # a summary stands near the top of the window
_EDGE = 400  # characters at each end of a message in which its purpose is stated


def passage(text: str) -> str:
    """The end of the longest line: it survives the tags and headings around a summary."""
    lines = text.splitlines()
    plain = [line for line in lines if not CUES.search(line[:_EDGE])]
    tail = max(plain or lines or [""], key=len).strip()[-40:]
    return tail if len(tail.encode()) >= MIN_PASSAGE_BYTES else ""


def written_by(call: LinkedCall) -> str:
    """The call's reply, if it could be a summary."""
    if call.calls_tools:
        return ""
    return "".join(part.text for part in call.facts.output if part.category != "reasoning").strip()


def holder(call: LinkedCall, summariser: LinkedCall) -> Part | None:
    """The part of the call's window that holds the other call's reply."""
    probe = passage(written_by(summariser))
    opening = (*call.facts.window.system, *call.messages[:_OPENING_PARTS])
    held = (part for part in opening if part.category != "tool_results" and probe in part.text)
    found = next(held, None) if probe else None
    seen = (*summariser.facts.window.system, *summariser.messages)
    return None if found in seen else found


def inserted(new_system: Parts, messages: Parts, history: Parts) -> Part | None:
    """The summary in an edited history, when no span shows who wrote it."""
    opening = [part for part in messages[:_OPENING_PARTS] if part not in history]
    if announced := [part for part in (*new_system, *opening) if part.category == "summary"]:
        return announced[0]
    # What people say goes at the end. This stands in the place of older messages.
    if len(messages) > 1 and opening[:1] == [messages[0]] and messages[1] in history[3:]:
        first = messages[0]
        reworded = first.text[:40] == history[0].text[:40]
        if first.category in ("user", "assistant") and passage(first.text) and not reworded:
            return first
    return None


def is_asked_to_summarise(call: LinkedCall) -> bool:
    asking = (*call.facts.window.system[:1], *call.messages[-1:])
    return any(part.category != "tool_results" and _has_cue(part.text) for part in asking)


def quotes(call: LinkedCall, earlier: LinkedCall) -> bool:
    """Whether the call was shown the earlier call's conversation, in any form."""
    shown = (*call.facts.window.system, *call.messages[:2], *call.messages[-2:])
    quoted = (*earlier.messages[:2], *earlier.messages[-6:], *earlier.facts.output)
    probes = {part.text.strip().partition("\n")[0][:40] for part in quoted}
    return any(len(p.encode()) >= 12 and p in part.text for p in probes for part in shown)


def keys(call: LinkedCall) -> Iterator[Key]:
    """What ties a summariser to the calls before and after it, when no id does."""
    reply, messages = written_by(call), call.messages
    if reply and len(messages) >= WORTH_SUMMARISING:
        yield from _exchange(messages[-1].text.rstrip().rpartition("\n")[2], reply)
    if reply and is_asked_to_summarise(call):
        if probe := passage(reply):
            yield "summary", probe
        lines = [line for part in messages[-2:] for line in part.text.splitlines() if line.strip()]
        labelled = [pair for pair in pairwise(lines) if ASSISTANT_LABEL.match(pair[1])]
        yield from (key for pair in labelled[-8:] for key in _exchange(*pair))
    for part in (*call.facts.window.system[1:], *messages[:2]):
        announced = part.category == "summary" or CUES.search(part.text, 0, 80)
        if announced and part.category != "tool_results" and (probe := passage(part.text)):
            yield "summary", probe


def _has_cue(text: str) -> bool:
    return bool(CUES.search(text, 0, _EDGE) or CUES.search(text[-_EDGE:]))


def _exchange(before: str, reply: str) -> Iterator[Key]:
    """Two adjacent lines of a conversation, the same with and without a speaker's label."""
    lines = [
        line.replace("：", ":").rpartition(":")[2].strip()
        for line in (before, reply.partition("\n")[0])
    ]
    sizes = [len(line.encode()) for line in lines]
    if min(sizes) >= MIN_PASSAGE_BYTES // 2 and sum(sizes) >= MIN_EXCHANGE_BYTES:
        yield "exchange", *lines
