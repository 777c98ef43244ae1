"""The user's own masks for log lines."""

import re
from collections.abc import Sequence

from motifd.kernels.errors import MotifdError
from motifd.kernels.expressions import compile_expression

MASK_SECONDS = 1.0


class Masks:
    """Replaces each match of `NAME=REGEX` with `<NAME>`. Earlier masks go first."""

    def __init__(self, masks: Sequence[str]) -> None:
        self._masks = []
        for mask in masks:
            name, _, expression = mask.partition("=")
            if not expression or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
                raise MotifdError(
                    rf"the mask {mask!r} is not NAME=REGEX: write it like order=ORD-\d+"
                )
            try:
                pattern = compile_expression(expression)
            except ValueError as error:
                raise MotifdError(
                    f"cannot use the mask {name}: {error}; correct its regular expression"
                ) from None
            self._masks.append((f"<{name}>", pattern))
        self.placeholders = [placeholder for placeholder, _ in self._masks]

    def apply(self, line: str) -> str:
        # Each mask sees the whole line, so that anchors and lookarounds mean what they say.
        taken: list[tuple[int, int, str]] = []
        covered = bytearray(len(line))
        for placeholder, pattern in self._masks:
            try:
                spans = [match.span() for match in pattern.finditer(line, timeout=MASK_SECONDS)]
            except TimeoutError:
                raise MotifdError(
                    f"the mask {placeholder[1:-1]} took over {MASK_SECONDS:g} s on one line: "
                    "simplify its regular expression"
                ) from None
            for start, end in spans:
                if start < end and covered.find(1, start, end) < 0:
                    covered[start:end] = b"\1" * (end - start)
                    taken.append((start, end, placeholder))
        pieces: list[str] = []
        done = 0
        for start, end, placeholder in sorted(taken):
            pieces += line[done:start], placeholder
            done = end
        return "".join(pieces) + line[done:]
