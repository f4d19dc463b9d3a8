"""The trackers that `ledger.py` lists, one to a module."""
