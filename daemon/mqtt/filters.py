"""Topic filters. Some brokers send a message once for each match, so ours never overlap."""

import re
from collections.abc import Iterable
from itertools import zip_longest

from motifd.daemon.limits import TOPIC_CHARACTERS
from motifd.kernels.errors import MotifdError

FILTER = re.compile(r"(([^+#/\0]*|\+)/)*([^+#/\0]*|\+|#)")


def check_filter(text: object) -> str:
    if not (isinstance(text, str) and text and FILTER.fullmatch(text)):
        raise MotifdError(f"topics cannot hold {text!r}: give filters such as logs/+/syslog")
    return text


def is_answerable(topic: str) -> bool:
    """Whether a topic made from this one can be published. Not every broker makes sure."""
    return len(topic) <= TOPIC_CHARACTERS and topic.isprintable() and not set(topic) & set("+#")


def disjoint(filters: Iterable[str]) -> list[str]:
    """Filters that match all that these do, and of which no two match the same topic."""
    result: list[str] = []
    for candidate in filters:
        while met := next((other for other in result if _cover(candidate, other)), None):
            result.remove(met)
            candidate = _cover(candidate, met) or candidate
        result.append(candidate)
    return result


def _cover(one: str, other: str) -> str | None:
    """The narrowest filter that takes in both, or None if no topic matches both."""
    levels: list[str] = []
    for left, right in zip_longest(one.split("/"), other.split("/")):
        if "#" in (left, right):
            return "/".join([*levels, "#"])
        if left is None or right is None or (left != right and "+" not in (left, right)):
            return None
        levels.append(left if left == right else "+")
    return "/".join(levels)
