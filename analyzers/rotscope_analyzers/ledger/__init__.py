"""What the agent believed, and what the run showed of it. It compares; it knows no phrase."""
