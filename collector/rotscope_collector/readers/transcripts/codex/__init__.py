"""Codex CLI's rollout files."""

from rotscope_collector.readers.transcripts.codex.sessions import read, recognises

__all__ = ["read", "recognises"]
