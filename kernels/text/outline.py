"""Reads a masked log line as fields, and judges how likely each is to vary.

A line gets its template at once and keeps it, so the judgement cannot wait for statistics. It
rests on what a field looks like and where it stands.
"""

import functools
import re
from typing import NamedTuple

from motifd.kernels.text import lexicon

# A field's role.
FIRM = 0  # wording: lines that differ here are different events
NAME = 1  # not a word we know
CUED_WORD = 2  # a word, but where names often stand, as after "user"
CUED_NAME = 3
VALUE = 4  # a placeholder, a host name, anything quoted or assigned

MAX_FIELDS = 128
LONGEST_FIELD = 120
LONGEST_GAP = 40
LONGEST_LIST = 3
WILDCARD = "<*>"

_ATOM = r"(?:[0-9A-Za-z_\xb5\xc0-\u1fff]++|<\w++>)++"
_NOT_MESSAGE = "".join(f'(?<!{key}=")' for key in sorted(lexicon.MESSAGE_KEYS))
_FIELDS = re.compile(
    rf"""(
        (?<=")(?: (?<==") {_NOT_MESSAGE} | (?=\w++/<num>) ) [^"]++ (?=")  # key="a b", user agent
      | {_ATOM} (?: (?: (?!\.\.\.)[-./\\@$+%~\#']++ | (?<=>):(?=<) ) {_ATOM} )*+
      | [^\W\x00-\u1fff]++                                                # Chinese and the like
    )""",
    re.VERBOSE,
)
_LEADING_STAMP = re.compile(r"(<<num>>(<num> )?|[\[( ]*+)<time>[])|,: -]*+(?=.)")  # or syslog's
_NO_VALUE = re.compile(r"""=(?=[ ,;])|=["'<(\[](?=["'>)\]])""")
_VALUE_LIKE = re.compile(
    r"[<@\\ ]|/.*[/.]|\..*/|^[a-f]{8,}$"  # placeholders, paths, hexadecimal
    r"|^[a-z_-]+(\.[a-z_-]+){2,}$|\.[a-z]{2,3}$"  # host and file names
)
_CODE_LIKE = re.compile(r"[a-z][A-Z]|[A-Z]{2}|^[A-Z]$|[^\x00-\u1fff]")
_QUOTES = ("'", '"', "`", "‘", "’", "“", "”", "«", "»")


class Outline(NamedTuple):
    """A line, or a template, as fields with the punctuation and spaces around them."""

    gaps: list[str]
    """One before each field, and one after the last."""
    fields: list[str]
    roles: bytes

    def text(self) -> str:
        parts = [""] * (2 * len(self.fields) + 1)
        parts[::2], parts[1::2] = self.gaps, self.fields
        return "".join(parts).strip()

    def frame(self) -> list[str]:
        """The firm fields, which all the lines of a template share."""
        return [field for field, role in zip(self.fields, self.roles, strict=True) if not role]


def outline_of(line: str, stop_words: frozenset[str]) -> Outline:
    line = " ".join(line.split())
    stamp = _LEADING_STAMP.match(line)
    parts = _FIELDS.split(line[stamp.end() :] if stamp else line, MAX_FIELDS)
    if len(parts) > 2 * MAX_FIELDS:
        parts[-1] = " …"
    gaps, fields = _tidy(parts, stop_words)
    roles = bytearray(map(_role, ["", *fields], gaps, fields, gaps[1:]))
    if stamp and _starts_with_host(gaps, fields):
        roles[0] = VALUE
    if bytes((NAME, NAME)) in roles:
        _firm_up_phrases(roles)
    return Outline(gaps, fields, bytes(roles))


def _tidy(parts: list[str], stop_words: frozenset[str]) -> tuple[list[str], list[str]]:
    """Drop stop words, shorten what is long, and give a key with no value an empty one."""
    gaps = [parts[0][:LONGEST_GAP]]
    fields: list[str] = []
    repeats = 0
    for field, gap in zip(parts[1::2], parts[2::2], strict=True):
        gap = gap[:LONGEST_GAP]
        repeats = repeats + 1 if "<" in field and fields and field == fields[-1] else 0
        if repeats >= LONGEST_LIST:
            gaps[-1] = " …" + gap
        elif stop_words and field.lower() in stop_words:
            gaps[-1] = (gaps[-1] + gap.lstrip())[:LONGEST_GAP]
        else:
            fields.append(field if len(field) <= LONGEST_FIELD else WILDCARD)
            if empty := gap.startswith("=") and _NO_VALUE.match(gap):
                fields.append("")
                gaps += empty[0], gap[empty.end() :]
            else:
                gaps.append(gap)
    if gaps[-1].endswith("="):
        fields.append("")
        gaps.append("")
    return gaps, fields


@functools.lru_cache(1 << 13)
def _role(previous: str, before: str, field: str, after: str) -> int:
    word, previous = field.lower(), previous.lower()
    if after.startswith(("=", " =", '":', "':")) and "<" not in field:
        return FIRM  # a key
    if not field or _VALUE_LIKE.search(field) or word in lexicon.NOTHING:
        return VALUE
    if word in lexicon.UNITS and previous.endswith("<num>") and before == " ":
        return VALUE
    if word in lexicon.OUTCOMES:
        return FIRM
    if before.rstrip(" [({'\"").endswith("=") or (
        before.endswith(_QUOTES) and after.startswith(_QUOTES)
    ):
        return (
            FIRM if previous in lexicon.MESSAGE_KEYS and before.startswith(("=", '":')) else VALUE
        )
    if word in lexicon.FUNCTION_WORDS:
        return FIRM
    wording = _is_wording(field)
    if _is_cued(previous, before, after):
        return CUED_WORD if wording else CUED_NAME
    labels_something = after.startswith((":", "(", "["))
    return FIRM if wording or labels_something else NAME


def _is_cued(previous: str, before: str, after: str) -> bool:
    return (
        (previous in lexicon.PREPOSITION_CUES and before == " ")
        or (previous in lexicon.NOUN_CUES and before in (" ", ":", ": "))
        or before[-1:] + after[:1] in ("[]", "()")
    )


def _is_wording(field: str) -> bool:
    """English, or a programmer's word such as onCreate or EAGAIN."""
    if field.count(".") > 1:  # a qualified name counts only if it is an error or a constant
        return field.endswith(("Exception", "Error")) or field.rpartition(".")[2].isupper()
    if _CODE_LIKE.search(field):
        return True
    return any(map(lexicon.is_english, re.split(r"[-_./]", field.lower())))


def _starts_with_host(gaps: list[str], fields: list[str]) -> bool:
    """Syslog follows its timestamp with `host program:` or `host program[pid]:`."""
    return (
        len(fields) > 2
        and gaps[:2] == ["", " "]
        and gaps[2].startswith((":", "[", "("))
        and fields[0].lower() not in lexicon.OUTCOMES
    )


def _firm_up_phrases(roles: bytearray) -> None:
    """Unknown words side by side are jargon, and so wording.

    If unknown words outnumber known ones, the line is in another language, and all are wording.
    """
    shortest = 1 if roles.count(NAME) > roles.count(FIRM) + 1 else 2
    for run in re.finditer(b"%c{%d,}" % (NAME, shortest), bytes(roles)):
        roles[run.start() : run.end()] = bytes(len(run[0]))
