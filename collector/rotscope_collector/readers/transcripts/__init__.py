"""The readers that `registry.py` lists for files of whole conversations."""
