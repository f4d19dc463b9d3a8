"""The guard as a middleware of LangChain's and LangGraph's agents."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langgraph.config import get_config

from rotscope.guard import Guard, Guards


class GuardMiddleware(AgentMiddleware):  # type: ignore[misc]
    """Checks before each model call, and again before its tools run. Takes `Guard`'s options."""

    def __init__(self, raise_on: Any = "warning", **options: Any) -> None:
        super().__init__()
        self.guards = Guards(raise_on=raise_on, **options)

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        guard, history = self._check_request(request)
        response = handler(request)
        guard.check([*history, *response.result])
        return response

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        guard, history = self._check_request(request)
        response = await handler(request)
        guard.check([*history, *response.result])
        return response

    def _check_request(self, request: ModelRequest) -> tuple[Guard, list[Any]]:
        config = get_config().get("configurable", {})
        thread = config.get("thread_id") or next((each.id for each in request.messages), None)
        caller = config.get("checkpoint_ns", "").rpartition("|")[0]  # a sub-agent shares the thread
        model = getattr(request.model, "model_name", None) or getattr(request.model, "model", None)
        guard = self.guards.get((thread, caller), model=model, system="", tools=request.tools)
        history = [*filter(None, [request.system_message]), *request.messages]
        guard.check(history)
        return guard, history
