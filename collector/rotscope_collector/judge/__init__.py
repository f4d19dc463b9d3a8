"""Put runs to the user's model: through an API, a command, or files."""
