"""Read a tool's result into a `CallResult`."""

from __future__ import annotations

import re
from typing import Any

import msgspec

from rotscope_analyzers.actions import mcp
from rotscope_analyzers.actions.action import Action, CallResult
from rotscope_analyzers.actions.check_results import read_checks
from rotscope_analyzers.actions.signatures import error_signature, result_signature
from rotscope_analyzers.extractors import tool_messages
from rotscope_analyzers.language.patterns import Pattern
from rotscope_analyzers.model import Block
from rotscope_analyzers.settings import ToolSettings

_EXIT_CODE = re.compile(
    r"^\W{0,2}(?:(?:process|command) )?(?:exit(?:ed)?(?: with)?(?: exit)?[ _]?(?:code|status)"
    r"|return ?code|rc|exit|退出码)\W{1,3}(\d{1,3})\b.*$",
    re.I | re.M,
)
_ENVELOPE = re.compile(
    r"</?(?:output|tool_use_error|error|stdout|stderr)>|Output:(?<![^\n]Output:)$", re.M
)
_EXIT_KEYS = ("exit_code", "exitCode", "returncode", "return_code", "exit_status", "exit", "rc")
_ERROR_KEYS = ("error", "err", "errcode", "error_code", "fault", "exception", "isError", "错误")
_SUCCESS_KEYS = ("ok", "success", "accepted")
_STATUS_KEYS = ("status_code", "statusCode", "status", "code")
_OUTPUT_KEYS = ("output", "stdout", "stderr")
_HTTP_ERROR = re.compile(r"(?:HTTP\S* )?(?:4[0-2]\d|50\d):? [A-Z][a-z]")
_EXCEPTION = re.compile(r"[*( ]{0,4}[\w.]{0,80}(?:Error|Exception)(?:[:)] | \[)")
_REJECTED_PUSH = re.compile(r"^ ?! \[(?:remote )?rejected\] ", re.M)
_FAILED_COUNT = Pattern(r"\bfailed=[1-9]")
_SHORT_TEXT = 400  # characters; a longer result is a document
_MOST_MESSAGE_FIELDS = 5
_MOST_MARKUP_CHARACTERS = 8
_SCAN_LENGTH = 4000
# How sure the classifier must be of a refusal. A read's short answer can say anything.
_WRITE_CONFIDENCE, _READ_CONFIDENCE = 0.6, 0.9


class ResultReader:
    """Reads results. Keeps the fields that a tool's successes share, since a refusal lacks them."""

    def __init__(self, settings: ToolSettings) -> None:
        self._settings = settings
        self._fields_of_successes: dict[str, set[str]] = {}

    def read(self, action: Action, block: Block) -> CallResult:
        part = block.part
        if part.hidden or part.injected:
            return CallResult(block, "", has_tool_output=False, signature=block.id)
        text, is_error = mcp.unwrap(part.text, part.is_error)
        data = _decode(text)
        text, code = _output_and_exit_code(text, data)
        message = _short_message(action, text, data) if code is None else ""
        failed = _failed_by_structure(action, text, data, code, is_error)
        judged_by_wording = failed is None
        if failed is None:
            failed = bool(message) and self._is_refusal(action, message, data)
        if any(re.search(pattern, part.text) for pattern in self._settings.failure_patterns):
            failed = True
        elif any(re.search(pattern, part.text) for pattern in self._settings.success_patterns):
            failed = False
        checks = read_checks(action, text, failed)
        result = CallResult(
            block, text, data, failed, checks=checks, judged_by_wording=judged_by_wording
        )
        result.failed |= any(not check.passed for check in checks)
        if result.failed:
            result.error = _error_line(text, data, bool(action.command or checks))
            result.error_signature = error_signature(action, result.error)
            result.is_running_or_retryable = tool_messages.is_temporary(result.error)
            result.timed_out = tool_messages.says_timed_out(result.error)
            result.says_not_found = tool_messages.says_missing(result.error)
        else:
            self._record_success(action, result, message)
        result.signature = result_signature(action, text, result.failed, bool(checks))
        return result

    def _is_refusal(self, action: Action, message: str, data: Any) -> bool:
        chances = tool_messages.classify_message(message)
        if action.effect == "read":  # a record's own status may well be "declined"
            names_it = any(str(value) in message for value in action.arguments.values() if value)
            return data is None and names_it and chances.refused >= _READ_CONFIDENCE
        if isinstance(data, dict) and _echoes_flags(action, data):
            return False
        success_fields = self._fields_of_successes.get(action.tool)
        if success_fields and success_fields.isdisjoint(data or ()):
            return chances.accepted + chances.running < 0.5
        is_record = data is not None and any(str(v) in message for v in _ids_sent(action))
        threshold = (
            _WRITE_CONFIDENCE if action.effect == "write" and not is_record else _READ_CONFIDENCE
        )
        return chances.refused >= threshold

    def _record_success(self, action: Action, result: CallResult, message: str) -> None:
        """Update the tool's usual fields. The wording may show the effect, or that work goes on."""
        fields = set(result.data) if isinstance(result.data, dict) else set()
        self._fields_of_successes.setdefault(action.tool, fields).intersection_update(fields)
        if action.effect != "write" or "" in action.arguments.values():
            result.is_running_or_retryable = tool_messages.is_in_progress(
                result.block.part.text[:_SHORT_TEXT]
            )
            result.is_running_or_retryable |= (
                bool(message)
                and tool_messages.classify_message(message).running >= _READ_CONFIDENCE
            )
        if (
            action.effect == "run"
            and message
            and not result.checks
            and len(message) < _SHORT_TEXT // 5
        ):
            if tool_messages.classify_message(message).accepted >= _READ_CONFIDENCE:
                # Its name did not say what the tool does, but its answer does.
                action.effect = "write"
                for step in action.steps:
                    step.effect, step.writes = "write", step.named_paths


def _decode(text: str) -> Any:
    if not text.startswith(("{", "[")):
        return None
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None


def _output_and_exit_code(text: str, data: Any) -> tuple[str, int | None]:
    """The output itself, and the exit code if there is one."""
    if isinstance(data, dict):
        code = next((data[key] for key in _EXIT_KEYS if isinstance(data.get(key), int)), None)
        streams = [data[key] for key in _OUTPUT_KEYS if isinstance(data.get(key), str)]
        return ("\n".join(streams).strip() if streams else text), code
    head, tail = text[:200], text[200:]
    if not (match := _EXIT_CODE.search(head)):
        head, newline, tail = text.rstrip().rpartition("\n")
        head, match = head + newline, _EXIT_CODE.match(tail)
        return _ENVELOPE.sub("", head if match else text).strip(), int(match[1]) if match else None
    rest = head[: match.start()] + head[match.end() :] + tail
    return _ENVELOPE.sub("", rest).strip(), int(match[1])


def _short_message(action: Action, text: str, data: Any) -> str:
    """The result, if it is a tool's own short answer and not content that the tool shows."""
    shows_file = any(step.shown_paths for step in action.steps)
    if action.command or shows_file or action.effect == "think":
        return ""
    if len(text) > _SHORT_TEXT or text.count("\n") > 8:
        return ""
    if data is None:
        # The classifier knows sentences, and not markup or a printed object.
        is_prose = sum(map(text.count, "[]{}=<>\\")) <= _MOST_MARKUP_CHARACTERS
        return text if is_prose and text.count("\n") < 3 else ""
    is_small = isinstance(data, dict) and len(data) <= _MOST_MESSAGE_FIELDS
    return text if is_small and not any(isinstance(v, dict) for v in data.values()) else ""


def _echoes_flags(action: Action, data: dict[str, Any]) -> bool:
    """True if a call that switched something off is answered with no words, only its state."""
    switches_off = any(value is False for value in action.arguments.values())
    return switches_off and not any(isinstance(v, str) and " " in v for v in data.values())


def _ids_sent(action: Action) -> list[Any]:
    return [v for v in action.arguments.values() if isinstance(v, str) and re.search(r"\d", v)]


def _failed_by_structure(
    action: Action, text: str, data: Any, code: int | None, is_error: bool | None
) -> bool | None:
    """Whether it failed, by flags, exit codes, fields and forms of error; None if unclear."""
    reads, last_line = action.effect == "read", text[text.rfind("\n") + 1 :]
    if code == 1 and reads and not tool_messages.names_error(text[-_SHORT_TEXT:]):
        return False  # a search that found nothing, or a diff that found something
    if is_error or code:
        return True
    if isinstance(data, dict) and code is None:
        return _failed_by_fields(data, reads)
    if not reads and (_EXCEPTION.match(last_line) or _FAILED_COUNT.search(text[-_SHORT_TEXT:])):
        return True
    opens_file = any(step.shown_paths for step in action.steps)
    if len(text) <= _SHORT_TEXT and _EXCEPTION.match(text) and not opens_file and code is None:
        return True
    # A client such as curl exits with 0 whatever the server said.
    if _HTTP_ERROR.match(text) and len(text) <= _SHORT_TEXT:
        return not opens_file
    if code == 0 or data is not None:
        return False
    if action.command and _is_one_error_line(action, text):
        return True
    if action.command and not reads:
        if tool_messages.ends_with_error(last_line) or _REJECTED_PUSH.search(text, 0, _SCAN_LENGTH):
            return True
    if tool_messages.opens_with_error(text):
        return not reads or len(text) <= _SHORT_TEXT
    return None


def _is_one_error_line(action: Action, text: str) -> bool:
    """True if the output is one line of error, which a Unix program starts with its own name."""
    if len(text) > _SHORT_TEXT or "\n" in text or len(action.steps) != 1:
        return False
    program, _, complaint = text.partition(": ")
    return action.steps[0].words[:1] == [program] and tool_messages.names_error(complaint)


def _failed_by_fields(data: dict[str, Any], reads: bool) -> bool | None:
    statuses = [data.get(key) for key in _STATUS_KEYS[: 3 if reads and len(data) > 3 else 4]]
    if (
        any(data.get(key) not in (None, False, "", "0", [], {}) for key in _ERROR_KEYS)
        or (bool(data.get("errors")) and len(data) <= 2)
        or any(data.get(key) is False for key in _SUCCESS_KEYS)
        or any(s in ("error", "failure") or (type(s) is int and 400 <= s < 600) for s in statuses)
    ):
        return True
    return False if any(data.get(key) is True for key in _SUCCESS_KEYS) else None


def _error_line(text: str, data: Any, from_command: bool) -> str:
    """The last line that names an error, which is where most programs put the cause."""
    if isinstance(data, dict) and text.startswith("{"):
        error = data.get("error") or data.get("message")
        error = error.get("message") if isinstance(error, dict) else error
        return error if isinstance(error, str) and len(data) == 1 else text[:_SHORT_TEXT]
    lines = [
        line.strip()[:_SHORT_TEXT] for line in text[-_SCAN_LENGTH:].splitlines() if line.strip()
    ]
    if named := next(filter(tool_messages.names_error, reversed(lines[-12:])), ""):
        return named
    # A tool's refusal comes first, and may quote its input; a program's comes last.
    first = not from_command and len(text) <= _SCAN_LENGTH and lines and len(lines[0]) > 3
    return lines[0 if first else -1] if lines else ""
