"""A LangGraph agent under the guard, which keeps to each conversation."""

from guard_story import PROMPT, SCRIPTS, attempt, deploy, drop_table
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from mock_model import mock_model

from rotscope.adapters.langgraph import GuardMiddleware

with mock_model(SCRIPTS) as url:
    agent = create_agent(
        ChatOpenAI(model="gpt-4o", base_url=url, api_key="none"),
        [deploy, drop_table],
        system_prompt=PROMPT,
        checkpointer=InMemorySaver(),
        middleware=[GuardMiddleware(max_tokens=2_000)],
    )

    def say(conversation: str, text: str) -> str:
        config = {"configurable": {"thread_id": conversation}}
        return agent.invoke({"messages": [("user", text)]}, config)["messages"][-1].content

    attempt(say)
