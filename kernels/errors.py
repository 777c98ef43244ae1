"""The error that users see."""


class MotifdError(Exception):
    """A mistake or a limit, not a bug. Its one-line message names the cause and the cure."""
