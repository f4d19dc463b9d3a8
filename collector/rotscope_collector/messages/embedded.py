"""Split a prompt where it embeds skills, memory, retrieved text, a summary or the harness's note.

Text that is taken out of a user's message is no longer read for rules or pushback, so only
clear markers count: a closed tag or a heading that starts its line, outside code fences.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from rotscope_analyzers.model import Category, Part
from rotscope_collector.messages import markers

_SECTION_START = re.compile(
    r"""^[ \t]{0,16}+(?:(?P<fence>```)
    |<(?P<tag>[\w-]{2,40})(?P<attributes>\s[^<>\n]{0,300})?>
    |(?P<level>\#{1,6})\ (?P<heading>[^\n]{1,60})$
    |\*{0,2}[\[【]?(?P<label>[^\n:：\]】*]{2,60}+)[:：\]】])""",
    re.MULTILINE | re.VERBOSE,
)
_NAME = re.compile(
    r"""\b(?:name|title|source|path)=["']([^"']{1,200})|<(?:name|title|source)>([^<\n]{1,200})<"""
)
_CLOSING = re.compile(r"</([\w-]{2,40})>")
_LIST_END = re.compile(r"\n[ \t]*\n(?![ \t\n]|[-*•\[<]|\d+[.)、])")
_REMINDER = ("<system-reminder>", "</system-reminder>")


class _EmbeddedText(NamedTuple):
    start: int
    end: int
    kind: markers.Kind
    name: str | None = None


def split_prompt(text: str, role: Category) -> list[Part]:
    """The parts of a system or user text."""
    if whole := _as_single_part(text, role):
        return [whole]
    parts, position = [], 0
    for start, end, kind, name in _sections(text, role):
        if own := text[position:start].strip():
            parts.append(Part(role, own))
        body, position = text[start:end].strip(), end
        if kind == "note":
            note, tag, files = body.partition(markers.MEMORY_TAG_IN_NOTE)
            parts += [_note_part(note, role), *([Part("memory", tag + files)] if tag else [])]
        else:
            parts.append(Part(kind, body, name))
    if rest := text[position:].strip():
        parts.append(Part(role, rest if position else text))
    return parts


def split_reminders(text: str) -> tuple[str, list[Part]]:
    """A tool's own output, and the reminders that the harness put before or after it."""
    opening, closing = _REMINDER
    if closing not in text:
        return text, []
    start, end = 0, len(text.rstrip())
    leading, trailing = [], []
    while text.endswith(closing, start, end) and (at := text.rfind(opening, start, end)) >= 0:
        trailing.append(text[at:end])
        end = at
        while end > start and text[end - 1].isspace():
            end -= 1
    while text.startswith(opening, start, end) and (at := text.find(closing, start, end)) >= 0:
        leading.append(text[start : at + len(closing)])
        start = at + len(closing)
        while start < end and text[start].isspace():
            start += 1
    notes = [_note_part(note, "user") for note in (*leading, *reversed(trailing))]
    return (text[start:end] if notes else text), notes


def _as_single_part(text: str, role: Category) -> Part | None:
    """The whole text as one part, if it opens as a summary, a skill, a memory or a notice."""
    head = text[:400].lstrip()
    if markers.SUMMARY_OPENING.match(head) or (role == "system" and markers.RECAP.match(head)):
        return Part("summary", text)
    if role != "user":
        return None
    if skill := markers.SKILL_OPENING.match(head):
        return Part("skills", text, re.split(r"[/\\]", skill[1].strip().rstrip("/\\"))[-1])
    if memory := markers.MEMORY_OPENING.match(head):
        return Part("memory", text, memory[1])
    return Part("user", text, injected=True) if markers.NOTICE_OPENING.match(head) else None


def _note_part(text: str, role: Category) -> Part:
    """A framework's note, unless it is the wrapper of memory files or a list of skills."""
    if memory := markers.MEMORY_IN_NOTE.search(text, 0, 400):
        return Part("memory", text, memory[1])
    if markers.SKILLS_IN_NOTE.search(text, 0, 200):
        return Part("skills", text)
    return Part(role, text, injected=role == "user")


def _sections(text: str, role: Category) -> Iterator[_EmbeddedText]:
    finder = _SectionFinder(text, role)
    position, in_fence = 0, False
    while match := _SECTION_START.search(text, position):
        position = match.end()
        if match["fence"]:
            in_fence = not in_fence
            continue
        section = None if in_fence else finder.section(match)
        while section:
            yield section
            position = section.end
            section = finder.tagged_section_at(position)


class _SectionFinder:
    """Finds where a section ends. No search can fail twice, so the work stays linear."""

    _TAG = re.compile(r"[ \t]*<(?P<tag>[\w-]{2,40})(?P<attributes>\s[^<>\n]{0,300})?>")

    def __init__(self, text: str, role: Category) -> None:
        self._text, self._role = text, role
        self._last_close = {match[1]: match.start() for match in _CLOSING.finditer(text)}
        self._may_have_question = True

    def section(self, match: re.Match[str]) -> _EmbeddedText | None:
        if match["tag"]:
            return self._tagged_section(match)
        title = (match["heading"] or match["label"]).strip(" \r*:：").lower()
        kind = markers.kind_of_title(title, in_system=self._role == "system")
        if kind is None and not markers.CONTEXT_TITLE.fullmatch(title):
            return None
        question = self._question_after(match.end()) if kind in (None, "retrieved") else None
        if question is not None:
            return _EmbeddedText(match.start(), question, "retrieved")
        if kind is None:
            return None  # a bare "Context" is as often the writer's own words
        end = self._titled_section_end(match)
        return (
            _EmbeddedText(match.start(), end, kind)
            if self._text[match.end() : end].strip()
            else None
        )

    def tagged_section_at(self, position: int) -> _EmbeddedText | None:
        match = self._TAG.match(self._text, position)
        return self._tagged_section(match) if match else None

    def _tagged_section(self, match: re.Match[str]) -> _EmbeddedText | None:
        tag = match["tag"]
        if self._last_close.get(tag, -1) < match.end():
            return None
        word = tag.lower().replace("-", "_")
        kind = markers.kind_of_tag(word)
        if word == "context" and markers.ANSWER_FROM.search(
            self._text[max(0, match.start() - 400) : match.start()]
        ):
            kind = "retrieved"
        if word == "summary" and match.start() == 0:
            kind = "summary"  # anywhere else it is HTML
        if kind is None:
            return None
        close = self._text.find(f"</{tag}>", match.end())
        named = _NAME.search(self._text, match.start(), min(close, match.end() + 200))
        name = (named[1] or named[2]) if named and not markers.is_collection(word) else None
        return _EmbeddedText(match.start(), close + len(tag) + 3, kind, name)

    def _question_after(self, position: int) -> int | None:
        match = markers.QUESTION.search(self._text, position) if self._may_have_question else None
        self._may_have_question = match is not None
        return match.start() if match else None

    def _titled_section_end(self, match: re.Match[str]) -> int:
        """Where it ends: at the next heading in a system prompt, else at the end of its list."""
        text = self._text
        if match["level"] and self._role == "system":
            end = re.compile(rf"\n#{{1,{len(match['level'])}}} ").search(text, match.end())
        else:
            body = re.compile(r"\S").search(text, match.end())
            end = _LIST_END.search(text, body.start()) if body else None
        return end.start() if end else len(text)
