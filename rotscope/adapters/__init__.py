"""A guard for each conversation, in one line, for agent frameworks. Each needs its framework."""
