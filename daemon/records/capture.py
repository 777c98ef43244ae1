"""A user's regular expression, run under a time limit."""

import re
from time import monotonic

from motifd.daemon.limits import REGEX_CHARACTERS, REGEX_SECONDS
from motifd.daemon.records.model import UnreadableError, quoted
from motifd.kernels.errors import MotifdError

# Far more than a sound expression needs, and far less than a runaway one.
_SECONDS_PER_RECORD = 100e-6
_SECONDS_PER_CHARACTER = 50e-9
_UNROLLED = 100_000
_PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{\s*(\d+)[\d,\s]*\}|.", re.DOTALL)


class Capture:
    """Finds the one group of an expression in each record's text.

    The searches of a batch share REGEX_SECONDS. Once those are spent, each search gets only a
    small allowance: sound searches still finish, and runaways cost little.
    """

    def __init__(self, setting: str, pattern: str) -> None:
        import regex

        self._label = f"the regular expression {quoted(pattern)} for --{setting}"
        if len(pattern) > REGEX_CHARACTERS or _unrolled_size(pattern) > _UNROLLED:
            raise MotifdError(f"{self._label} is too large; shorten it or lower its repeat counts")
        try:
            compiled = regex.compile(pattern)
        except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
            raise MotifdError(f"{self._label} is not valid: {error}; correct it") from None
        if compiled.groups != 1:
            raise MotifdError(
                f"{self._label} has {compiled.groups} groups; "
                "put one (...) around the value, and write any others as (?:...)"
            )
        self._search = compiled.search
        self._deadline: float | None = None

    def start_batch(self, *, timed: bool) -> None:
        self._deadline = monotonic() + REGEX_SECONDS if timed else None

    def find(self, text: str) -> str | None:
        seconds = self._deadline and self._deadline - monotonic()
        if seconds is not None and seconds < REGEX_SECONDS / 2:
            seconds = max(seconds, _SECONDS_PER_RECORD + _SECONDS_PER_CHARACTER * len(text))
        try:
            # By position, since keywords cost more than a typical search does.
            match = self._search(text, None, None, len(text) > 10_000 or None, False, seconds)
        except (TimeoutError, MemoryError):
            raise UnreadableError(f"{self._label} took too long; simplify it") from None
        return (match[1] or None) if match else None


def _unrolled_size(pattern: str) -> int:
    """Roughly what the compiler, which has no time limit, makes of `((a{999}){999}){999}`."""
    groups = [0]
    last = 0
    for piece in _PIECE.finditer(pattern):
        if piece[0] == "(":
            groups.append(0)
        elif piece[1]:
            groups[-1] += last * int(piece[1])
        else:
            last = groups.pop() if piece[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)
