"""Where the money went, and what a change of habit would have saved."""
