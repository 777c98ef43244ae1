"""The error that users see."""


class MotifdError(Exception):
    """A mistake or a limit, not a bug. Its message is one line that names the cause and the cure."""
