"""Text as data: normalizing, splitting, comparing and quoting it. Nothing here interprets it."""
