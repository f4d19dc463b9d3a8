"""Errors whose message is written for the user."""


class RotscopeError(Exception):
    """Something that the user can fix. The message names the cause."""


class InputError(RotscopeError):
    """A file or a request body cannot be read."""
