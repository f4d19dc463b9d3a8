"""smolagents plans in calls with a prompt of their own, and puts each plan in its history."""

from __future__ import annotations

from itertools import pairwise

from msgspec.structs import replace

from rotscope_collector.assembly import reply_keys
from rotscope_collector.assembly.calls import LinkedCall


def join_plans(calls: list[LinkedCall]) -> None:
    """Give each planning call the history that its plan joins, so that it is a turn of that run.

    Its own window is that history, reworded. Shown as it is, it would look like an eviction.
    """
    ours = sorted((c for c in calls if "smolagents" in c.parsed.emitter), key=LinkedCall.sort_key)
    for planner, later in pairwise(ours):
        plan = "".join(p.text for p in planner.facts.output if p.category == "assistant").strip()
        position, reply = next(reply_keys.replies(later.messages), (0, ()))
        is_quoted = bool(plan and reply) and plan != reply[-1].text and plan in reply[-1].text
        if (
            is_quoted
            and planner.parent_tools == later.parent_tools
            and not later.is_same_agent(planner)
        ):
            history = later.messages[: position + len(reply) - 1]
            window = replace(later.facts.window, messages=history)
            planner.facts = replace(
                planner.facts, window=window, tools=later.facts.tools, output=reply[-1:]
            )
