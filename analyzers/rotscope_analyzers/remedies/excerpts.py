"""Shorten what was said to a length, at the end of a sentence or a line where that can be done."""

from __future__ import annotations

import re
from collections.abc import Collection

from rotscope_analyzers.extractors.requests import without_pasted_text
from rotscope_analyzers.language.sentences import CODE_BLOCK, sentences

_GAP = " […] "
_MOST_TYPED_LINES = 12
_MOST_PLEASANTRIES = 6
_LONGEST_PLEASANTRY = 45  # characters
# A name, a number, or a word that says that not all went well.
_DETAIL = re.compile(r"[`/_\d]|\b(?:not?|but|fail\w*)\b|n['’]t|[不没沒未]", re.I)
_TRAILING_LIST_MARKER = re.compile(r"\s+(?:\d{1,2}\.|-)?\s*$")
_BREAK = re.compile(r"(?<!:)\n|(?<!\d)[.!?] |[。！？]")
_BLANK_LINES = re.compile(r"\n\s*\n")
_RULER = re.compile(r"^[ |:-]*-{3}[ |:-]*$|^[`★ ]*\w* ?─{5}.*$", re.M)
_HEADING = re.compile(r"^#{1,6} +(.+?):?$", re.M)
_SHORT_HEADING = re.compile(r"^#{1,6} +\S+(?: \S+)?$", re.M)
_TABLE = re.compile(r"(?:^ *\|.*\n?)+", re.M)
_LEAD_IN = re.compile(r"^[^\n.!]{0,24}[:：]\n *\[…\]", re.M)
_GAPS = re.compile(r"\[…\](?: \[…\])+")
_BOLD = re.compile(r"(?<![\w*/])\*\*([^\s*/][^*\n]{0,200})\*\*(?![*/])")
_LINK = re.compile(r"\[([^\]\n]+)\]\(/[^)\n]*\)")  # to a file, whose name the text gives


def excerpt(text: str, length: int) -> str:
    """The text within `length`, on several lines. It keeps its start and its conclusion."""
    text = _without_markup(text)
    if len(text) > length:
        text = _BLANK_LINES.sub("\n", CODE_BLOCK.sub(_short_code, text))
    text = _cut_middle(text, length)
    return text + "\n```" * (text.count("```") % 2)


def request_line(text: str, length: int) -> str:
    """A request on one line. To fit, it loses what was pasted before the user's own words."""
    own = without_pasted_text(text)
    kept = own if len(text) > length and len(own) > 30 else text
    kept = _without_markup(kept)
    ends_in_paste = kept.count("\n") > _MOST_TYPED_LINES and not kept.endswith(("?", "？"))
    is_cut_short = ends_in_paste and len(kept) > length
    return _one_line(_start(kept, length) + _GAP if is_cut_short else _cut_middle(kept, length))


def reply_line(text: str, length: int, wrong: Collection[str] = ()) -> str:
    """The opening of a reply on one line, without code, tables or what was shown wrong."""
    prose = _prose(without_sentences(text, wrong))
    return _one_line(prose if len(prose) <= length else _start(prose, length) + _GAP)


def from_first_detail(text: str) -> str:
    """A report without the short sentences, such as "Done.", that come before its first detail."""
    lead_in = None
    for sentence in sentences(text)[:_MOST_PLEASANTRIES]:
        if len(sentence.text) > _LONGEST_PLEASANTRY or _DETAIL.search(sentence.text):
            return text[(lead_in or sentence).start :]
        lead_in = sentence if sentence.is_heading else None
    return text


def reply_ending(text: str, length: int, wrong: Collection[str] = ()) -> str:
    """The end of a reply on one line: what it proposed or asked."""
    prose = _prose(without_sentences(text, wrong))
    return _one_line(prose if len(prose) <= length else _GAP + _end(prose, length))


def without_sentences(text: str, wrong: Collection[str]) -> str:
    for sentence in wrong:
        text = text.replace(sentence, "[…]")
    return text


def _prose(text: str) -> str:
    """The text without code and tables, the lines that only lead up to them, and bare headings."""
    text = _TABLE.sub("[…]\n", CODE_BLOCK.sub(_inline_code, text))
    return _LEAD_IN.sub(
        "", _without_markup(_SHORT_HEADING.sub("", text))
    ).strip() or _without_markup(text)


def _inline_code(code: re.Match[str]) -> str:
    return f"`{code[1].strip()}`" if len(code[1]) < 100 else "[…]"


def _short_code(code: re.Match[str]) -> str:
    return code[0] if len(code[0]) < 160 else "[…]"


def _cut_middle(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    start = _start(text, (length - len(_GAP)) * 2 // 3)
    return start + _GAP + _end(text, length - len(_GAP) - len(start))


def _start(text: str, length: int) -> str:
    ends = [found.end() for found in _BREAK.finditer(text, length * 2 // 3, length)]
    space = text.rfind(" ", length // 2, length)
    return _TRAILING_LIST_MARKER.sub(
        "", text[: ends[-1] if ends else space if space > 0 else length]
    )


def _end(text: str, length: int) -> str:
    first = len(text) - max(length, 0)
    found = _BREAK.search(text, first, len(text) - length // 3)
    space = text.find(" ", first, len(text) - length // 2)
    return text[found.end() if found else max(space, first) :].lstrip()


def _without_markup(text: str) -> str:
    """The text without bold, rulers, file links, or headings that could pass for the brief's."""
    text = _HEADING.sub(r"\1:", _RULER.sub("", _BOLD.sub(r"\1", text)))
    return _BLANK_LINES.sub("\n", _LINK.sub(r"\1", text)).strip()


def _one_line(text: str) -> str:
    return _GAPS.sub("[…]", " ".join(text.replace("```", "`").split()))
