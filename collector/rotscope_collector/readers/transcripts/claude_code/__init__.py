"""Claude Code's transcripts."""

from rotscope_collector.readers.transcripts.claude_code.transcript import read, recognises

__all__ = ["read", "recognises"]
