"""LiteLLM: a span for the call, and under it one with the provider's raw request and response."""

from __future__ import annotations

from msgspec.structs import replace

from rotscope_collector.dialects import flattened
from rotscope_collector.dialects.common import model_call
from rotscope_collector.dialects.facts import AgentScope, Fact, ModelCall, best_of
from rotscope_collector.dialects.libraries import genai, openllmetry
from rotscope_collector.dialects.parsing import Parser
from rotscope_collector.dialects.payloads import read_exchange
from rotscope_collector.dialects.python_repr import literal
from rotscope_collector.telemetry.records import Span

CONTENT_SWITCH = "Set litellm.turn_off_message_logging = False."
OVERWRITTEN_WARNING = (
    "LiteLLM wrote each call over the caller's span, so the calls were read from its raw request "
    "spans. Set USE_OTEL_LITELLM_REQUEST_SPAN=true."
)
_REQUEST_KEYS = ("messages", "input", "contents", "system", "instructions", "tools")
_RESPONSE_KEYS = ("id", "model", "role", "content", "choices", "candidates", "output", "usage")
_TEXT_KEYS = ("id", "model", "role", "previous_response_id")


def read_span(span: Span, parser: Parser) -> Fact | None:
    if span.name == "raw_gen_ai_request":
        return _raw_call(span, parser)
    attributes = span.attributes
    if "litellm.call_id" not in attributes or "gen_ai.request.model" not in attributes:
        return None
    if "embedding" in str(attributes.get("llm.request.type")):
        return AgentScope()
    call, lists = genai.read_call(span, parser), flattened.lists(attributes.items())
    own_span = span.name == "litellm_request" or "litellm" in span.scope
    # Calls are left out of the output messages, and listed without their ids. On the caller's
    # span, such keys may be left over from an earlier call.
    may_call_tools = own_span or "tool" in str(attributes.get("gen_ai.response.finish_reasons"))
    has_calls = any(part.category == "tool_calls" for part in call.output)
    listed = openllmetry.completions(lists, parser) if may_call_tools and not has_calls else ()
    return replace(
        call,
        output=call.output + tuple(part for part in listed if part not in call.output),
        tools=call.tools or openllmetry.definitions(lists, parser),
        unreliable_ids=True,
        how_to_record_text=CONTENT_SWITCH,
        warnings=call.warnings + (() if own_span else (OVERWRITTEN_WARNING,)),
    )


def _raw_call(span: Span, parser: Parser) -> ModelCall:
    """The call in a raw span, whose keys are `llm.<provider>.<request or response field>`."""
    keys = [key.split(".") for key in span.attributes if key.startswith("llm.")]
    raw = {key[2]: span.attributes[".".join(key)] for key in keys if len(key) == 3}
    values = {
        name: value if name in _TEXT_KEYS else literal(value)
        for name, value in raw.items()
        if name in (*_REQUEST_KEYS, *_RESPONSE_KEYS, *_TEXT_KEYS, "usageMetadata")
    }
    if isinstance(raw.get("system"), str) and raw["system"][:1] != "[":
        values["system"] = raw["system"]
    request = {name: values[name] for name in _REQUEST_KEYS if values.get(name)}
    response = {
        name: value for name, value in values.items() if value and name not in _REQUEST_KEYS
    }
    call = model_call(span, CONTENT_SWITCH, provider=keys[0][1] if keys else None)
    return best_of([call, read_exchange(request, response, parser)])
