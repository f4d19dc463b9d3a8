"""Files of every supported format, sniffed by their content."""

from rotscope_collector.readers.base import NotATrace, Reading
from rotscope_collector.readers.read_input import read, read_bytes
from rotscope_collector.readers.sources import Source, discover

__all__ = ["NotATrace", "Reading", "Source", "discover", "read", "read_bytes"]
