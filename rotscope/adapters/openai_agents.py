"""The guard as run hooks of the OpenAI Agents SDK."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

from agents import Agent, ModelResponse, RunContextWrapper, RunHooks

from rotscope.guard import Guards
from rotscope_collector.messages import parse_messages


class GuardHooks(RunHooks):  # type: ignore[misc]
    """Checks before each model call, and again before its tools run. Takes `Guard`'s options.

    The SDK tells hooks no conversation id, so a run takes over the guard of the run whose
    conversation it continues word for word.
    """

    def __init__(self, raise_on: Any = "warning", **options: Any) -> None:
        self.guards = Guards(raise_on=raise_on, **options)
        self._runs: WeakKeyDictionary[Any, tuple[Hashable, list[Any]]] = WeakKeyDictionary()

    async def on_llm_start(
        self, context: RunContextWrapper, agent: Agent, system_prompt: str | None, input_items: Any
    ) -> None:
        key = self._runs[context][0] if context in self._runs else self._resume_guard(input_items)
        history = [{"role": "system", "content": system_prompt or ""}, *input_items]
        self._runs[context] = key, history
        model = getattr(agent.model, "model", agent.model)
        named = model if isinstance(model, str) else None
        self.guards.get(key, model=named, system="", tools=agent.tools).check(history)

    async def on_llm_end(
        self, context: RunContextWrapper, agent: Agent, response: ModelResponse
    ) -> None:
        key, history = self._runs[context]
        history += response.to_input_items()
        self.guards.get(key).check(history, usage=response.usage)

    async def on_agent_end(self, context: RunContextWrapper, agent: Agent, output: Any) -> None:
        # This hook is given a copy of the context, which shares its usage.
        for run, (key, history) in list(self._runs.items()):
            if run.usage is context.usage:
                self.guards.rename(key, _conversation_hash(history))

    def _resume_guard(self, items: list[Any]) -> Hashable:
        """A new key, to which the guard of the conversation that these items continue is moved."""
        self.guards.rename(_conversation_hash(items), key := uuid4())
        return key


def _conversation_hash(items: list[Any]) -> int:
    """A hash of what the user and the agent said, up to the agent's last reply."""
    said = [part for part in parse_messages(items) if part.category in ("user", "assistant")]
    while said and said[-1].category == "user":
        said.pop()
    return hash(tuple(part.text for part in said))
