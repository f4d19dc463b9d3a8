"""The bodies of requests to a provider and of its responses, which many dialects record as is."""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from rotscope_analyzers.model import Usage
from rotscope_collector.dialects import advice
from rotscope_collector.dialects.common import is_stateful
from rotscope_collector.dialects.facts import UNSEEN, ModelCall, Parts, RecordedWindow, best_of
from rotscope_collector.dialects.parsing import Parser, decode, split_list
from rotscope_collector.messages.usage import parse_usage_with_tier
from rotscope_collector.messages.values import Json, as_dict, as_dicts, as_list, as_name, dig, first

_MESSAGE_KEYS = ("messages", "input", "contents", "prompt")
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
_REPLY_KEYS = {"role", "content", "tool_calls", "call_id", "lc"}
_split_object = msgspec.json.Decoder(dict[str, Raw]).decode


def read_exchange(request: Any, response: Any, parser: Parser) -> ModelCall:
    return best_of([read_request(request, parser), read_response(response, parser)])


def read_request(value: Any, parser: Parser) -> ModelCall:
    """A request body, or just its messages."""
    fields, cut = _fields(value)
    key = next((key for key in _MESSAGE_KEYS if key in fields), None)
    if key is None:
        window = parser.window(value) if value and (not fields or "role" in fields) else UNSEEN
        return ModelCall(window, warnings=(advice.CUT_VALUES,) if cut else ())
    window = _window(fields[key], cut and key == next(reversed(fields)), parser)
    settings = {name: decode(item)[0] for name, item in fields.items() if name not in _MESSAGE_KEYS}
    settings |= as_dict(settings.get("config"))
    if system := parser.system(first(settings, *_SYSTEM_KEYS)):
        window = replace(window, system=system + window.system)
    previous = as_name(settings.get("previous_response_id"))
    return ModelCall(
        window,
        other_model_name=as_name(settings.get("model")),
        tools=() if cut else parser.tools(first(settings, "tools", "functions")),
        model=as_name(settings.get("model")),
        previous_response_id=previous,
        stateful=bool(previous or settings.get("conversation")),
        warnings=(advice.CUT_VALUES,) if cut else (),
    )


def read_response(value: Any, parser: Parser) -> ModelCall:
    """A response body, or just the reply in it."""
    decoded, cut = decode(value)
    body = as_dict(decoded)
    reply = _reply(decoded)
    inner = as_dict(dig(reply, "kwargs"))  # LangChain's
    details = body | as_dict(body.get("llm_output"))
    usage = first(inner | details, "usage_metadata", "usageMetadata", "usage", "token_usage")
    counted = parse_usage_with_tier(usage, details)
    system = parser.system(body.get("instructions"))
    is_response = usage or reply is not decoded or cut  # a bare reply has an id of its own
    response_id = (
        as_name(first(details, "id", "responseId", "response_id")) if is_response else None
    )
    return ModelCall(
        RecordedWindow(system, lost="end"),
        output=_output(reply, parser),
        usage=Usage() if cut else counted,  # a count may have lost its last digits
        model=as_name(first(details, "model", "model_name", "model_version", "modelVersion")),
        response_id=response_id,
        stateful=is_stateful(response_id),
        previous_response_id=as_name(body.get("previous_response_id")),
        warnings=(advice.CUT_VALUES,) if cut else (),
    )


def _fields(value: Any) -> tuple[Json, bool]:
    """An object's fields, left undecoded where possible, and whether it was cut short."""
    if isinstance(value, str):
        try:
            return _split_object(value), False
        except msgspec.ValidationError:
            if value.endswith("]"):
                return {}, False
        except (ValueError, RecursionError):
            pass
    decoded, cut = decode(value)
    return as_dict(decoded), cut


def _window(messages: Any, cut: bool, parser: Parser) -> RecordedWindow:
    items, _ = split_list(messages)
    if len(items) == 1 and isinstance(batch := decode(items[0])[0], list):
        items = batch  # LangChain sends a batch of one
    return parser.window(items, cut)


def _reply(response: Any) -> Any:
    """The first choice: only one goes into the history."""
    if not isinstance(response, dict):
        return response
    choices = as_list(first(response, "choices", "candidates", "generations"))
    if choices:
        choice = (as_dicts(choices[0]) or as_dicts(choices) or [{}])[0]
        return first(choice, "message", "content", "delta", "text")
    if "output" in response:
        return dig(response, "output", "message") or response["output"]
    if "role" in as_dict(response.get("content")):
        return response["content"]
    return response if _REPLY_KEYS & response.keys() else response.get("text")  # a completion


def _output(reply: Any, parser: Parser) -> Parts:
    if isinstance(reply, str):
        return parser.message(reply, output=True)
    return parser.output(reply) if reply else ()
