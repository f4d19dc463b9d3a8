"""The dialects that `registry.py` lists: one for each library or program that sends telemetry."""
