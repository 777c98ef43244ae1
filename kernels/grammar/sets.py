"""Which of a bias's sets a token belongs to."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from motifd.kernels.arrays import UInt64s
from motifd.kernels.errors import MotifdError
from motifd.kernels.grammar import limits
from motifd.kernels.grammar.bias import Bias, TokenSet

_MOST_UNROLLED = 1_000_000


def compile_regex(pattern: str) -> Any:
    """Raises ValueError. `regex` is used because, unlike `re`, it can give up on a slow match."""
    import regex

    # Compiling unrolls counted repeats, so nested ones could take all the memory there is.
    counts = [int(count[:9]) or 1 for count in re.findall(r"(?<!\\)\{[\s0]*(\d+)", pattern)]
    nested = re.search(r"\)\s*\{", pattern) or "(?" in pattern
    if (math.prod(counts) if nested else sum(counts)) > _MOST_UNROLLED:
        raise ValueError("the repeat counts are too large")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(str(error)) from None


def membership(bias: Bias, tokens: Sequence[str]) -> UInt64s:
    """For each token, the `Bias.set_bits` of the sets that hold it."""
    masks = np.zeros(len(tokens), np.uint64)
    for token_set in bias.sets if tokens else ():
        listed = np.array(_listed(bias, token_set, tokens), bool)
        masks[listed != token_set.negated] |= np.uint64(bias.set_bits[token_set.name])
    return masks


def _listed(bias: Bias, token_set: TokenSet, tokens: Sequence[str]) -> list[bool]:
    if token_set.regex is None:
        return list(map(token_set.tokens.__contains__, tokens))
    matches = compile_regex(token_set.regex).fullmatch
    try:
        return [bool(matches(token, timeout=limits.REGEX_SECONDS)) for token in tokens]
    except TimeoutError:
        raise MotifdError(
            f"bias {bias.name}: the regular expression of set {token_set.name} took more than "
            f"{limits.REGEX_SECONDS:g} s on one token; avoid nested repeats such as (a+)+"
        ) from None
