"""For people who work with a coding agent: its logs, its status line and its hooks."""
