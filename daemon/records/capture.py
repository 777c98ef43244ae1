"""A user's regular expression, run under a time limit."""

from time import monotonic

from motifd.daemon.limits import REGEX_SECONDS
from motifd.daemon.records.model import UnreadableError, quoted
from motifd.kernels.errors import MotifdError
from motifd.kernels.expressions import compile_expression

_SECONDS_PER_RECORD = 100e-6
_SECONDS_PER_CHARACTER = 5e-6  # enough for a careless expression, such as `.*id=(\d+)`
_SECONDS_PER_CHARACTER_AFTER_TIMEOUT = 50e-9  # enough for a sound one
_LONG_TEXT = 10_000  # worth releasing the GIL for


class TooSlowError(UnreadableError):
    """A search was given up."""


class Capture:
    """Finds the one group of an expression in each record's text.

    The searches of a batch share REGEX_SECONDS. Once those are spent, each search gets only an
    allowance for its length, so that a runaway expression costs little more for a large batch.
    """

    def __init__(self, setting: str, pattern: str) -> None:
        self._label = f"the regular expression {quoted(pattern)} for --{setting}"
        try:
            compiled = compile_expression(pattern)
        except ValueError as error:
            raise MotifdError(f"{self._label} is not valid: {error}; correct it") from None
        if compiled.groups != 1:
            raise MotifdError(
                f"{self._label} has {compiled.groups} groups; "
                "put one (...) around the value, and write any others as (?:...)"
            )
        self._search = compiled.search
        self.start_batch(timed=True)

    def start_batch(self, *, timed: bool) -> None:
        self._deadline = monotonic() + REGEX_SECONDS if timed else None
        self._per_character = _SECONDS_PER_CHARACTER

    def find(self, text: str) -> str | None:
        seconds = self._deadline and self._deadline - monotonic()
        if seconds is not None and seconds < REGEX_SECONDS / 2:
            allowance = _SECONDS_PER_RECORD + self._per_character * len(text)
            seconds = min(max(seconds, allowance), REGEX_SECONDS)
        try:
            # By position, since keywords cost as much as a typical search does.
            match = self._search(text, None, None, len(text) > _LONG_TEXT, False, seconds)
        except (TimeoutError, MemoryError):
            self._per_character = _SECONDS_PER_CHARACTER_AFTER_TIMEOUT
            raise TooSlowError(f"{self._label} took too long; simplify it") from None
        return (match[1] or None) if match else None
