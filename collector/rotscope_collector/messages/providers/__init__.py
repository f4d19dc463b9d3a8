"""The message shapes that `parser.py` lists, one for each provider."""
