"""A record as the page shows it: plain pieces of text, of which some are the match."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby, islice
from typing import Any, TypeAlias

import msgspec

from motifd.daemon.records import Extractor, Record
from motifd.daemon.records.model import excerpt
from motifd.daemon.settings import Settings

Span: TypeAlias = tuple[int, int]

BEFORE, CHARACTERS = 120, 900  # shown before the match, and in all
FIELDS, FIELD_CHARACTERS = 8, 60
REACH = 2000  # how far ahead a token is looked for
PLACEHOLDER = re.compile(r"<[\w*]+>")
VALUE = re.compile(r"\w(?:[\w.@/-]*\w)?")


def shown(
    record: Record, tokens: Sequence[str], marked: Sequence[int], settings: Settings
) -> dict[str, Any]:
    """`pieces` take turns: plain, marked, plain. `fields` is what else the record holds."""
    reader = Extractor(Settings(text=settings.text, symbols=settings.symbols))
    content = next(iter(reader.extract([record], timed=False).content), "")
    wanted = tokens[: max(marked, default=-1) + 1]
    if isinstance(content, list):
        text = " ".join(content)
        spans = _spans(text, wanted)
    elif settings.tokens == "template":
        # The one token is the whole line, so mark its wording and leave its values plain.
        words = re.findall(rf"{PLACEHOLDER.pattern}|[^\s<]+|<", "".join(wanted))
        marked = [at for at, word in enumerate(words) if not PLACEHOLDER.fullmatch(word)]
        text, spans = content, _spans(content, words, masks=True)
    elif settings.tokens in ("words", "log"):
        text = unicodedata.normalize("NFC", content)
        lowered = text.replace("İ", "i").lower()  # the one letter that lower() lengthens
        spans = _spans(lowered, tokens[: len(wanted) + 20], masks=True, whole_words=True)
    else:
        text, spans = content, _spans(content, wanted)
    return {
        "pieces": _pieces(text, _joined(spans, marked)),
        "fields": _rest(record, text, settings),
    }


def _spans(
    text: str, tokens: Sequence[str], *, masks: bool = False, whole_words: bool = False
) -> list[Span]:
    """Where each token came from. Placeholders share the values between their neighbours."""
    spans: list[Span] = []
    at = missing = 0
    for token in tokens:
        masked = masks and PLACEHOLDER.fullmatch(token)
        start = -1 if masked else _find(text, token, at, whole_words=whole_words)
        if start < 0:
            missing += 1
            continue
        spans += _values(text, at, start, missing, leading=not spans)
        at, missing = start + len(token), 0
        spans.append((start, at))
    return spans + _values(text, at, min(at + REACH, len(text)), missing, leading=False)


def _find(text: str, token: str, at: int, *, whole_words: bool) -> int:
    """A word must not be found inside a longer one, such as a stop word."""
    stop = at + REACH + len(token)
    while (at := text.find(token, at, stop)) >= 0 and whole_words and token.isascii():
        around = text[max(at - 1, 0) : at], text[at + len(token) : at + len(token) + 1]
        if not any("a" <= letter <= "z" for letter in around):
            break
        at += 1
    return at


def _values(text: str, start: int, stop: int, count: int, *, leading: bool) -> list[Span]:
    """At the start of a line they are the last in the gap, since a timestamp gives no token."""
    if not count:
        return []
    values = [found.span() for found in VALUE.finditer(text, start, stop)] or [(start, start)]
    values = values[-count:] if leading else values[:count]
    return values + values[-1:] * (count - len(values))


def _joined(spans: list[Span], marked: Sequence[int]) -> list[Span]:
    """One span for each run of marked tokens."""
    runs = groupby(enumerate(marked), lambda pair: pair[1] - pair[0])
    ends = ([place for _, place in run] for _, run in runs)
    return [(spans[places[0]][0], spans[places[-1]][1]) for places in ends]


def _pieces(text: str, spans: list[Span]) -> list[str]:
    start = max(0, spans[0][0] - BEFORE) if spans and len(text) > 2 * BEFORE else 0
    stop = min(len(text), start + CHARACTERS, spans[-1][1] + 2 * BEFORE if spans else len(text))
    cuts = [start]
    for cut in (edge for span in spans if span[0] < stop for edge in span):
        cuts.append(min(max(cut, cuts[-1]), stop))
    pieces = [text[a:b] for a, b in zip(cuts, [*cuts[1:], stop], strict=True)]
    pieces[0] = "…" * (start > 0) + pieces[0]
    pieces[-1] += "…" * (stop < len(text))
    return pieces


def _rest(record: Record, text: str, settings: Settings) -> list[tuple[str, str]]:
    if not isinstance(record, dict):
        return []
    others = (
        (n, v) for n, v in record.items() if n not in settings.symbols and v not in (text, "")
    )
    return [(_brief(name), _brief(value)) for name, value in islice(others, FIELDS)]


def _brief(value: object) -> str:
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    return excerpt(text, FIELD_CHARACTERS)
