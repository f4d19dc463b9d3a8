"""Write checks of your own: functions over a tool call and what the agent had seen by then."""

from rotscope_analyzers.user_checks import Call, Seen, check

__all__ = ["Call", "Seen", "check"]
