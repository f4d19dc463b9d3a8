"""What one line of a transcript put in the window. Most `user` lines are not from a person."""

from __future__ import annotations

import re

from msgspec.structs import replace

from rotscope_analyzers.model import Part
from rotscope_collector.messages import parse_content, parse_tools
from rotscope_collector.messages.parts import as_injected, flatten, is_from_person
from rotscope_collector.messages.values import (
    Json,
    as_dict,
    as_dicts,
    as_flag,
    as_name,
    as_text,
    dig,
    first,
)

_COMMAND = re.compile(r"<command-name>/?([^<]{1,200})</command-name>")
_TYPED_COMMAND = re.compile(r"/[\w:-]+(?=\s|$)")
_PLAN_OPENING = "Implement the following plan:"
# Attachments that reach the model as a note, and the field that holds it. Only newer
# versions store the wording around that field, and the text of the kinds that are not listed.
_NOTE_FIELDS = {
    "hook_additional_context": "content",
    "hook_blocking_error": "blockingError",
    "diagnostics": "files",
    "edited_text_file": "snippet",
    "task_reminder": "content",
    "todo_reminder": "content",
    "deferred_tools_delta": "addedLines",
    "agent_listing_delta": "addedLines",
    "read_truncation_notice": "banner",
}


def user_parts(line: Json, command: str | None) -> list[Part]:
    """The parts of a `user` line. `command` is the slash command or skill invoked just before."""
    content = dig(line, "message", "content")
    if as_flag(line.get("isCompactSummary")):
        return [Part("summary", flatten(content)[0])]
    if not _is_from_harness(line):
        return prompt_parts(content)
    parts = parse_content(content, "user")
    skill = next((part.name for part in parts if part.category == "skills"), None)
    if as_flag(line.get("isMeta")) and (skill or (command and any(map(is_from_person, parts)))):
        caller = as_name(line.get("sourceToolUseID"))
        return [Part("skills", flatten(content)[0], skill or command, caller)]
    return as_injected(parts)


def prompt_parts(content: object) -> list[Part]:
    """A prompt, in which the arguments of a slash command are all that a person typed."""
    parts = []
    for part in parse_content(content, "user"):
        text = part.text.strip()
        if is_from_person(part) and text.startswith("<command-args>"):
            arguments = text.removeprefix("<command-args>").removesuffix("</command-args>")
            parts += parse_content(arguments, "user")
        elif is_plan(part):
            parts.append(replace(part, injected=True))
        else:
            parts.append(part)
    return parts


def queued_parts(content: object) -> list[Part]:
    """Text typed while the agent worked, in which a slash command is still as it was typed."""
    if isinstance(content, str) and (command := _TYPED_COMMAND.match(content)):
        arguments = content[command.end() :].strip()
        return [Part("user", command[0], injected=True), *prompt_parts(arguments)]
    return prompt_parts(content)


def preamble_parts(line: Json) -> list[Part]:
    """The tools and the system prompt of the calls that follow, if the line states them."""
    if shape := as_dict(line.get("shape")):
        texts = [as_text(block.get("text")) for block in as_dicts(shape.get("system"))]
    elif dig(line, "attachment", "type") == "prompt_snapshot":
        texts = [_joined(dig(line, "attachment", "systemPrompt"))]
    else:
        return []
    return [*parse_tools(as_dicts(shape.get("tools"))), *(Part("system", t) for t in texts if t)]


def attachment_parts(line: Json) -> list[Part]:
    attachment = as_dict(line.get("attachment"))
    kind = as_text(attachment.get("type"))
    content = attachment.get("content")
    name = as_name(first(attachment, "displayPath", "path", "filename"))
    match kind:
        case "queued_command":
            parts = queued_parts(attachment.get("prompt"))
            if attachment.get("commandMode", "prompt") != "prompt" or _is_from_harness(attachment):
                parts = as_injected(parts)
        case "skill_listing":
            parts = [Part("skills", as_text(content))]
        case "invoked_skills":
            skills = as_dicts(attachment.get("skills"))
            parts = [
                Part("skills", as_text(s.get("content")), as_name(s.get("name"))) for s in skills
            ]
        case "nested_memory":
            parts = [Part("memory", as_text(as_dict(content).get("content", content)), name)]
        case "relevant_memories" | "instructions":
            files = as_dicts(first(attachment, "memories", "files"))
            parts = [
                Part("memory", as_text(f.get("content")), as_name(f.get("path"))) for f in files
            ]
        case "file":
            parts = [Part("retrieved", as_text(dig(content, "file", "content")), name)]
        case "mcp_instructions_delta":
            parts = [Part("system", _joined(attachment.get("addedBlocks")))]
        case _:
            rendered = (flatten(each.get("content"))[0] for each in as_dicts(line.get("rendered")))
            note = "\n".join(rendered) or _joined(attachment.get(_NOTE_FIELDS.get(kind, "")))
            parts = [Part("user", note, kind, injected=True)]
    return [part for part in parts if part.text]


def invoked_command(parts: list[Part]) -> str | None:
    notes = (_COMMAND.match(part.text) for part in parts if part.injected)
    return next((match[1] for match in notes if match), None)


def is_plan(part: Part) -> bool:
    """True for the agent's own plan, handed to it again once the user has approved it."""
    return part.category == "user" and part.text.startswith(_PLAN_OPENING)


def _is_from_harness(line: Json) -> bool:
    return bool(as_flag(line.get("isMeta"))) or dig(line, "origin", "kind") not in (None, "human")


def _joined(value: object) -> str:
    return "\n".join(map(as_text, value)) if isinstance(value, list) else as_text(value or None)
