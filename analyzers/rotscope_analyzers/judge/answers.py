"""Read a model's answer, and keep the findings whose quotes are in the run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from rotscope_analyzers.judge.passages import find_quote
from rotscope_analyzers.judge.review import Citation, Judgement
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.ledger.trackers.history import Passage

_MOST_FINDINGS = 20
_LONGEST_BELIEF = 300
_THINKING_ENDS = "</think>"


class UnusableAnswer(Exception):
    """An answer that cannot be read. Its message completes "the judge's answer ..."."""


class _Answer(msgspec.Struct):
    findings: list[Any]


def schema() -> dict[str, Any]:
    """The JSON schema of an answer, in the strict form that structured output needs."""
    _, shapes = msgspec.json.schema_components([Judgement], ref_template="#/$defs/{name}")
    findings = {"type": "array", "items": {"$ref": "#/$defs/Judgement"}}
    answer = {"type": "object", "properties": {"findings": findings}}
    for shape in (answer, *shapes.values()):
        shape |= {"required": list(shape["properties"]), "additionalProperties": False}
        shape.pop("description", None)
    fields = shapes["Judgement"]["properties"]
    fields["kind"]["type"] = "string"
    for field in fields.values():
        field.pop("default", None)
    return answer | {"$defs": shapes}


def read_answer(text: str, passages: Sequence[Passage]) -> tuple[list[Judgement], int]:
    """The findings that check out, and how many did not. Raises UnusableAnswer."""
    given = _decode(text).findings
    checked = (_verified_finding(item, passages) for item in given[:_MOST_FINDINGS])
    findings = list(dict.fromkeys(filter(None, checked)))
    if given and not findings:
        raise UnusableAnswer("has no finding in the form asked for whose quotes are in the run")
    return findings, len(given) - len(findings)


def _decode(text: str) -> _Answer:
    """The answer's JSON, out of the thoughts, fences and remarks that models put around it."""
    if not text.lstrip().startswith("{"):
        text = text.split(_THINKING_ENDS, 1)[-1]
    if not text.strip():
        raise UnusableAnswer("is empty")
    body = text[text.find("{") : text.rfind("}") + 1]
    try:
        return msgspec.json.decode(body.encode("utf-8", "replace"), type=_Answer)
    except msgspec.ValidationError:
        raise UnusableAnswer('has no list of "findings"') from None
    except (msgspec.DecodeError, RecursionError):
        is_cut = text.count("{") > text.count("}")
        raise UnusableAnswer("is cut off" if is_cut else "is not JSON") from None


def _verified_finding(item: object, passages: Sequence[Passage]) -> Judgement | None:
    try:
        finding = msgspec.convert(item, Judgement, strict=False)
    except msgspec.ValidationError:
        return None
    origin, evidence = _locate(finding.origin, passages), _locate(finding.evidence, passages)
    # Words do not refute themselves, though weak models like to say so.
    if not (origin and evidence and finding.belief.strip()) or origin == evidence:
        return None
    resolved = (
        finding.resolved if finding.resolved and _locate(finding.resolved, passages) else None
    )
    return replace(finding, belief=shorten(finding.belief, _LONGEST_BELIEF), resolved=resolved)


def _locate(citation: Citation, passages: Sequence[Passage]) -> tuple[Passage, str] | None:
    """The passage of the cited turn that holds the quote, and its own words for it."""
    in_turn = (passage for passage in passages if passage.turn == citation.turn)
    return next(((p, words) for p in in_turn if (words := find_quote(citation.quote, p))), None)
