"""The extractors that `registry.py` lists, by whose message they read."""
