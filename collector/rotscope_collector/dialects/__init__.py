"""From one span or log record to what it says, whichever library wrote it."""
