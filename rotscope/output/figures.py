"""The terminal writes numbers as the dashboard does."""

from rotscope_analyzers.views.figures import counted, dollars, spend, tokens

__all__ = ["counted", "dollars", "spend", "tokens"]
