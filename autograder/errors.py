"""The errors that a user is meant to read."""


class GradeworkError(Exception):
    """Ends a command with its message and no traceback."""
