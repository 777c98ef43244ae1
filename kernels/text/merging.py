"""Decides whether a line belongs to a template with the same frame, and widens the template."""

from typing import NamedTuple

from motifd.kernels.text.outline import CUED_WORD, FIRM, NAME, VALUE, WILDCARD, Outline

# Each field that differs raises a doubt, and each word that agrees settles one.
DOUBT_OF_CUE = 1
DOUBT_OF_GUESS = 2  # two unknown words, with nothing to say that they are names
MAX_GUESSES = 2

_IS_SOFT = bytes(role != FIRM for role in range(256))

Item = tuple[str, int]  # a field and its role


class Stretch(NamedTuple):
    """The fields between two firm ones."""

    gaps: list[str]
    soft: list[Item]
    firm: list[Item]
    """The one that ends the stretch, unless the line does."""


class Merger(NamedTuple):
    doubt: int
    outline: Outline


def merge(template: Outline, line: Outline) -> Merger | None:
    """The template widened to take in the line, or None if they seem to be different events."""
    if _slots(template.roles) == _slots(line.roles):
        return _merge_aligned(template, line)
    aligned = _align(template, line)
    merger = _merge_aligned(*aligned) if aligned else None
    return merger._replace(doubt=merger.doubt + 1) if merger else None


def _slots(roles: bytes) -> bytes:
    return roles.translate(_IS_SOFT)


def _merge_aligned(template: Outline, line: Outline) -> Merger | None:
    fields, roles = list(template.fields), bytearray(template.roles)
    doubt = guesses = agreeing = 0
    for index, (ours, theirs) in enumerate(zip(fields, line.fields, strict=True)):
        our_role, their_role = roles[index], line.roles[index]
        if ours == theirs or our_role == FIRM:
            agreeing += our_role != VALUE
            continue
        if our_role == their_role == CUED_WORD:
            return None
        if our_role == their_role == NAME:
            guesses += 1
            doubt += DOUBT_OF_GUESS
        elif our_role != their_role or our_role != VALUE:
            doubt += DOUBT_OF_CUE
        fields[index], roles[index] = WILDCARD, VALUE
    if doubt > agreeing or guesses > MAX_GUESSES:
        return None
    return Merger(doubt, Outline(template.gaps, fields, bytes(roles)))


def _align(template: Outline, line: Outline) -> tuple[Outline, Outline] | None:
    """Pad both with wildcards to one length, where a stretch differs only in how many values.

    That is how lists and optional details look. The padded template takes the longer stretch's
    punctuation.
    """
    gaps: list[str] = []
    ours: list[Item] = []
    theirs: list[Item] = []
    for our, their in zip(_stretches(template), _stretches(line), strict=True):
        longer, shorter = (their, our) if len(their.soft) > len(our.soft) else (our, their)
        padded = shorter.soft
        if len(padded) < len(longer.soft):
            if _sketch(padded) != _sketch(longer.soft):
                return None
            padded = [item if item in padded else (WILDCARD, VALUE) for item in longer.soft]
        gaps += longer.gaps
        ours += longer.soft + our.firm
        theirs += padded + our.firm
    return _assemble(gaps, ours), _assemble(gaps, theirs)


def _stretches(outline: Outline) -> list[Stretch]:
    items = list(zip(outline.fields, outline.roles, strict=True))
    stretches = []
    start = 0
    for end in [index for index, role in enumerate(outline.roles) if role == FIRM] + [len(items)]:
        stretches.append(
            Stretch(outline.gaps[start : end + 1], items[start:end], items[end : end + 1])
        )
        start = end + 1
    return stretches


def _sketch(stretch: list[Item]) -> list[str]:
    """A stretch's names, with one wildcard for each run of values."""
    sketch: list[str] = []
    for field, role in stretch:
        if role != VALUE:
            sketch.append(field)
        elif sketch[-1:] != [WILDCARD]:
            sketch.append(WILDCARD)
    return sketch


def _assemble(gaps: list[str], items: list[Item]) -> Outline:
    return Outline(gaps, [field for field, _ in items], bytes(role for _, role in items))
