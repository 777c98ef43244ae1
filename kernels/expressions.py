"""Compiles the regular expressions that users supply."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

MOST_UNROLLED = 100_000

# An escape, a set, a counted repeat with its least count, or any other character.
_ELEMENTS = r"\\.|\[\^?\]?(?:\\.|[^]\\\[])*+\]|\{[\s0]*+(\d++)[\s\d,]*+\}|."


def compile_expression(pattern: str) -> "regex.Pattern[str]":
    """Raises ValueError with the reason. Unlike `re`, the result can give up on a slow match."""
    import regex  # slow to import

    if len(pattern) > MOST_UNROLLED or _unrolled_size(pattern) > MOST_UNROLLED:
        raise ValueError("it is too long, or its repeat counts are too large")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError, KeyError) as error:
        raise ValueError(str(error)) from None


def _unrolled_size(pattern: str) -> int:
    """The compiler has no time limit, and writes `(a{999}){999}` out in full."""
    open_groups = [0]
    last = 0  # the size of what a repeat here would repeat
    for element in re.finditer(_ELEMENTS, pattern, re.DOTALL):
        if element[1]:
            added = last * (int(element[1][:9]) - 1)
            last += max(added, 0)
            open_groups[-1] += max(added, 0)
        elif element[0] == "(":
            open_groups.append(0)
        elif not element[0].isspace():  # which a verbose pattern ignores
            last = open_groups.pop() if element[0] == ")" and len(open_groups) > 1 else 1
            open_groups[-1] += last
        if open_groups[-1] > MOST_UNROLLED:
            break
    return sum(open_groups)
