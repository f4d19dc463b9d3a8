"""Tell when a call starts from a summary that an earlier call wrote. No trace marks that."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from rotscope_analyzers.model import Part
from rotscope_collector.assembly.calls import Key, LinkedCall
from rotscope_collector.dialects.facts import Parts

SUMMARY_WORDS = re.compile(
    r"summar|compact|condens|recap|摘要|总结|總結|概括|概要|压缩|壓縮", re.IGNORECASE
)
ASSISTANT_LABEL = re.compile(
    r"\W{0,4}(assistant|ai|model|agent|助手|助理)\W{0,4}[:：]", re.IGNORECASE
)
MIN_SNIPPET_BYTES = 30
MIN_LINE_PAIR_BYTES = 80
MIN_PARTS_TO_SUMMARISE = 6  # shorter conversations are many, and often end alike
_OPENING_PARTS = 4  # a summary stands near the top of the window
_EDGE_CHARS = 400  # at each end of a message, where its purpose is stated


def search_snippet(text: str) -> str:
    """The end of the longest line, which survives a summary's tags and headings; "" if short."""
    lines = text.splitlines()
    plain = [line for line in lines if not SUMMARY_WORDS.search(line[:_EDGE_CHARS])]
    tail = max(plain or lines or [""], key=len).strip()[-40:]
    return tail if len(tail.encode()) >= MIN_SNIPPET_BYTES else ""


def answer_text(call: LinkedCall) -> str:
    """The text of the call's reply; empty if it calls tools, and so is no summary."""
    if call.calls_tools:
        return ""
    return "".join(part.text for part in call.facts.output if part.category != "reasoning").strip()


def part_with_summary(call: LinkedCall, summariser: LinkedCall) -> Part | None:
    """The part of the call's window that holds the other call's reply."""
    snippet = search_snippet(answer_text(summariser))
    opening = (*call.facts.window.system, *call.messages[:_OPENING_PARTS])
    holders = (part for part in opening if part.category != "tool_results" and snippet in part.text)
    found = next(holders, None) if snippet else None
    seen = (*summariser.facts.window.system, *summariser.messages)
    return None if found in seen else found


def inserted_summary(new_system: Parts, messages: Parts, history: Parts) -> Part | None:
    """The summary in an edited history, when no span shows who wrote it."""
    opening = [part for part in messages[:_OPENING_PARTS] if part not in history]
    if announced := [part for part in (*new_system, *opening) if part.category == "summary"]:
        return announced[0]
    # What people say goes at the end. This stands in the place of older messages.
    if len(messages) > 1 and opening[:1] == [messages[0]] and messages[1] in history[3:]:
        first = messages[0]
        reworded = first.text[:40] == history[0].text[:40]
        if first.category in ("user", "assistant") and search_snippet(first.text) and not reworded:
            return first
    return None


def is_asked_to_summarise(call: LinkedCall) -> bool:
    asking = (*call.facts.window.system[:1], *call.messages[-1:])
    return any(part.category != "tool_results" and _mentions_summary(part.text) for part in asking)


def quotes_chat(call: LinkedCall, earlier: LinkedCall) -> bool:
    """Whether the call was shown the earlier call's conversation, in any form."""
    shown = (*call.facts.window.system, *call.messages[:2], *call.messages[-2:])
    quoted = (*earlier.messages[:2], *earlier.messages[-6:], *earlier.facts.output)
    snippets = {part.text.strip().partition("\n")[0][:40] for part in quoted}
    return any(len(p.encode()) >= 12 and p in part.text for p in snippets for part in shown)


def keys(call: LinkedCall) -> Iterator[Key]:
    """The keys that link a summariser to the calls before and after it, when no id does."""
    reply, messages = answer_text(call), call.messages
    if reply and len(messages) >= MIN_PARTS_TO_SUMMARISE:
        yield from _line_pair_keys(messages[-1].text.rstrip().rpartition("\n")[2], reply)
    if reply and is_asked_to_summarise(call):
        if snippet := search_snippet(reply):
            yield "summary", snippet
        lines = [line for part in messages[-2:] for line in part.text.splitlines() if line.strip()]
        labelled = [pair for pair in pairwise(lines) if ASSISTANT_LABEL.match(pair[1])]
        yield from (key for pair in labelled[-8:] for key in _line_pair_keys(*pair))
    for part in (*call.facts.window.system[1:], *messages[:2]):
        announced = part.category == "summary" or SUMMARY_WORDS.search(part.text, 0, 80)
        if announced and part.category != "tool_results" and (snippet := search_snippet(part.text)):
            yield "summary", snippet


def _mentions_summary(text: str) -> bool:
    return bool(
        SUMMARY_WORDS.search(text, 0, _EDGE_CHARS) or SUMMARY_WORDS.search(text[-_EDGE_CHARS:])
    )


def _line_pair_keys(before: str, reply: str) -> Iterator[Key]:
    """A key for two adjacent lines, if long enough; the same with and without speakers' labels."""
    lines = [
        line.replace("：", ":").rpartition(":")[2].strip()
        for line in (before, reply.partition("\n")[0])
    ]
    sizes = [len(line.encode()) for line in lines]
    if min(sizes) >= MIN_SNIPPET_BYTES // 2 and sum(sizes) >= MIN_LINE_PAIR_BYTES:
        yield "exchange", *lines
