"""A pydantic-ai agent under the guard, which keeps to each conversation."""

from guard_story import PROMPT, SCRIPTS, attempt, deploy, drop_table
from mock_model import mock_model
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from rotscope.adapters.pydantic_ai import GuardCapability

histories = {}

with mock_model(SCRIPTS) as url:
    agent = Agent(
        OpenAIChatModel("gpt-4o", provider=OpenAIProvider(base_url=url, api_key="none")),
        instructions=PROMPT,
        tools=[deploy, drop_table],
        capabilities=[GuardCapability(max_tokens=2_000)],
    )

    def say(conversation: str, text: str) -> str:
        result = agent.run_sync(text, message_history=histories.get(conversation))
        histories[conversation] = result.all_messages()
        return result.output

    attempt(say)
