"""The analysis inside a running agent, as a circuit breaker."""

from rotscope.guard.breaker import BudgetExceeded, Check, Guard, RotDetected
from rotscope.guard.conversations import Guards

__all__ = ["BudgetExceeded", "Check", "Guard", "Guards", "RotDetected"]
