"""The only code that interprets prose. Each extractor turns a message into typed statements."""
