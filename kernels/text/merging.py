"""Decides whether a line belongs to a template with the same frame, and widens the template."""

from typing import NamedTuple

from motifd.kernels.text.outline import CUED_WORD, FIRM, NAME, VALUE, WILDCARD, Outline

# Each field that differs raises a doubt, and each word that agrees settles one.
DOUBT_OF_CUE = 1
DOUBT_OF_GUESS = 2  # two unknown words, with nothing to say that they are names
MAX_GUESSES = 1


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


_IS_SOFT = bytes(role != FIRM for role in range(256))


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
    ours: list[tuple[str, int]] = []
    theirs: list[tuple[str, int]] = []
    for (our_gaps, our_part), (their_gaps, their_part) in zip(
        _stretches(template), _stretches(line), strict=True
    ):
        if len(our_part) != len(their_part):
            if _sketch(our_part) != _sketch(their_part):
                return None
            if len(our_part) < len(their_part):
                our_gaps, our_part, their_part = their_gaps, their_part, our_part
            their_part = [item if item in their_part else (WILDCARD, VALUE) for item in our_part]
        gaps += our_gaps
        ours += our_part
        theirs += their_part
    return _assemble(gaps, ours), _assemble(gaps, theirs)


def _stretches(outline: Outline) -> list[tuple[list[str], list[tuple[str, int]]]]:
    """The gaps and fields up to and including each firm field, then those after the last."""
    items = list(zip(outline.fields, outline.roles, strict=True))
    ends = [index + 1 for index, role in enumerate(outline.roles) if role == FIRM]
    bounds = zip([0, *ends], [*ends, len(outline.gaps)], strict=True)
    return [(outline.gaps[start:end], items[start:end]) for start, end in bounds]


def _sketch(stretch: list[tuple[str, int]]) -> list[str]:
    """A stretch's names, with one wildcard for each run of values."""
    sketch: list[str] = []
    for field, role in stretch:
        if role not in (FIRM, VALUE):
            sketch.append(field)
        elif role == VALUE and sketch[-1:] != [WILDCARD]:
            sketch.append(WILDCARD)
    return sketch


def _assemble(gaps: list[str], items: list[tuple[str, int]]) -> Outline:
    return Outline(gaps, [field for field, _ in items], bytes(role for _, role in items))
