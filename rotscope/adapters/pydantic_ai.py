"""The guard as a capability of pydantic-ai's agents."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestContext

from rotscope.guard import Guards

_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class GuardCapability(AbstractCapability):  # type: ignore[misc]
    """Checks before each model call, and again before its tools run. Takes `Guard`'s options."""

    def __init__(self, raise_on: Any = "warning", **options: Any) -> None:
        super().__init__()
        self.guards = Guards(raise_on=raise_on, **options)

    async def before_model_request(
        self, ctx: RunContext, request_context: ModelRequestContext
    ) -> ModelRequestContext:
        self._check(ctx, request_context, [])
        return request_context

    async def after_model_request(
        self, ctx: RunContext, *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        self._check(ctx, request_context, [response])
        return response

    def _check(
        self, ctx: RunContext, request: ModelRequestContext, new: list[ModelResponse]
    ) -> None:
        guard = self.guards.get(
            (ctx.conversation_id, id(ctx.agent)),  # an agent that is called as a tool may share it
            model=request.model.model_name,
            system="",
            tools=request.model_request_parameters.function_tools,
        )
        instructions = (getattr(each, "instructions", None) for each in reversed(request.messages))
        system = {"role": "system", "content": next(filter(None, instructions), "")}
        guard.check([system, *(m for each in (*request.messages, *new) for m in _as_chat(each))])


def _as_chat(message: ModelMessage) -> Iterator[dict[str, Any]]:
    if isinstance(message, ModelResponse):
        yield {
            "role": "assistant",
            "content": message.text,
            "tool_calls": [
                {"id": c.tool_call_id, "function": {"name": c.tool_name, "arguments": c.args}}
                for c in message.tool_calls
            ],
            "model": message.model_name,
            "usage": {name: getattr(message.usage, name) for name in _COUNTS},
        }
        return
    for part in message.parts:
        if getattr(part, "tool_name", None) and hasattr(part, "tool_call_id"):
            is_retry = part.part_kind == "retry-prompt"
            failed = (
                is_retry or getattr(part, "retry", None) or getattr(part, "outcome", "") == "failed"
            )
            text = part.model_response() if is_retry else part.model_response_str()
            yield {
                "role": "tool",
                "tool_call_id": part.tool_call_id,
                "content": text,
                "is_error": bool(failed) or None,
            }
        elif part.part_kind in ("system-prompt", "user-prompt"):
            pieces = [part.content] if isinstance(part.content, str) else part.content
            content = [each if isinstance(each, str) else {"type": "image"} for each in pieces]
            yield {"role": part.part_kind.removesuffix("-prompt"), "content": content}
