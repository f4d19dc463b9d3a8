"""Mark the text in a message that came from elsewhere: a summary, a retriever, another agent."""

from __future__ import annotations

import re

from msgspec.structs import replace

from rotscope_analyzers.model import Part
from rotscope_collector.assembly import summaries
from rotscope_collector.assembly.recovery import Exchange
from rotscope_collector.dialects.facts import Parts

MIN_DOCUMENT_LENGTH = 12
LABEL_LENGTH = 80  # text this short between two documents is the second one's label
HEADING_LENGTH = 300  # and text this short before a summary announces it
# Google's ADK shows an agent what another one did as messages from the user.
_RELAYED = re.compile(
    r"For context:(?:$| below is a transcript)"
    r"|\[[\w-]{1,80}\] (?:said:|thought:|called tool `|`[^`]{1,200}` tool returned)"
)


def split_by_origin(part: Part, exchange: Exchange) -> Parts:
    """The part, with a summary or documents split out, or as injected if another agent wrote it."""
    call = exchange.call
    if part == exchange.summary:
        return _split_summary(
            part, summaries.answer_text(call.summariser) if call.summariser else part.text
        )
    if part.category == "user" and _RELAYED.match(part.text):
        return (replace(part, injected=True),)
    if call.documents and part.category in ("user", "system"):
        return _split_documents(part, call.documents)
    return (part,)


def _split_summary(part: Part, summary: str) -> Parts:
    before, found, after = part.text.partition(summary)
    if not found or part.category == "summary":
        return (part,) if part.category == "system" else (Part("summary", part.text),)
    if len(before) <= HEADING_LENGTH and part.category != "system":
        before, found = "", before + found
    pieces = (replace(part, text=before), Part("summary", found), replace(part, text=after))
    return tuple(piece for piece in pieces if piece.text.strip())


def _split_documents(part: Part, documents: Parts) -> Parts:
    places = sorted(
        (start, start + len(text), document.name or "", document.category)
        for document in documents
        if len(text := document.text.strip()) >= MIN_DOCUMENT_LENGTH
        and (start := part.text.find(text)) >= 0
    )
    pieces, done = [], 0
    for start, end, name, category in places:
        if start < done:
            continue
        # What stands before the first document is the user's own, unless it is a mere label.
        gap = part.text[done:start]
        if len(gap) > (LABEL_LENGTH if done else LABEL_LENGTH // 3) or not (done or _is_label(gap)):
            pieces.append(replace(part, text=gap))
            done = start
        pieces.append(Part(category, part.text[done:end].strip(), name or None))
        done = end
    if not pieces:
        return (part,)
    pieces.append(replace(part, text=part.text[done:].strip()))
    return tuple(piece for piece in pieces if piece.text.strip())


def _is_label(text: str) -> bool:
    return not any(stop in text for stop in "?!？！。") and not text.rstrip().endswith(".")
