"""An agent of the OpenAI Agents SDK under the guard, which keeps to each conversation."""

from collections import defaultdict

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from guard_story import PROMPT, SCRIPTS, attempt, deploy, drop_table
from mock_model import mock_model
from openai import AsyncOpenAI

from rotscope.adapters.openai_agents import GuardHooks

set_tracing_disabled(True)
hooks = GuardHooks(max_tokens=2_000)
histories = defaultdict(list)

with mock_model(SCRIPTS) as url:
    model = OpenAIChatCompletionsModel("gpt-4o", AsyncOpenAI(base_url=url, api_key="none"))
    tools = [function_tool(deploy), function_tool(drop_table)]
    agent = Agent("release-agent", instructions=PROMPT, model=model, tools=tools)

    def say(conversation: str, text: str) -> str:
        items = [*histories[conversation], {"role": "user", "content": text}]
        result = Runner.run_sync(agent, items, hooks=hooks)
        histories[conversation] = result.to_input_list()
        return result.final_output

    attempt(say)
