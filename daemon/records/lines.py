"""What the parsers of text share, and the formats with one record a line."""

import msgspec

from motifd.daemon.limits import RECORD_BYTES
from motifd.daemon.records.model import TOO_LARGE, Batch, Rejection, UnreadableError
from motifd.daemon.records.storable import admit_one
from motifd.daemon.settings import Settings

DAMAGE = "\udfff"
"""Stands in decoded text for bytes that were not valid. Valid text cannot hold it."""

DAMAGED = (
    "the bytes are not valid in this encoding; send UTF-8, or name the encoding with --encoding"
)


class TextParser(msgspec.Struct, tag=True):
    """Gives the same records however its text is cut into pieces.

    Its fields are its whole state, so a parser can be saved and resumed. Lines end in "\\n".
    """

    pending: str = ""
    """The start of a record whose end has not come."""
    line: int = 1
    """The number of the line on which `pending` starts."""
    skipping: bool = False
    """Whether the rest of this line belongs to a record that was refused as too large."""
    steps: int = 0
    """How many things, blank ones too, have been looked at one by one."""

    def feed(self, text: str, settings: Settings, out: Batch, *, final: bool) -> None:
        if self.skipping:
            _, newline, text = text.partition("\n")
            self.skipping = not newline
            self.line += len(newline)
        text = self.pending + text
        if final and not text.endswith("\n"):
            text += "\n"
        self.pending = text[self.parse(text, settings, out, final=final) :]
        if len(self.pending) > RECORD_BYTES and "\n" not in self.pending:
            self.reject(self.pending, TOO_LARGE, out)
            self.pending, self.skipping = "", True

    def parse(self, text: str, settings: Settings, out: Batch, *, final: bool) -> int:
        """Read the complete records, advance `line`, and return how much text was used.

        What is left may span lines only while it is within the limit of a record.
        """
        raise NotImplementedError

    def accept(self, value: object, source: str, out: Batch) -> None:
        """Add a record, which was parsed from `source` at this line, with every check."""
        if DAMAGE in source:
            self.reject(source, DAMAGED, out)
        else:
            admit_one(value, out, f"line {self.line}")

    def reject(self, source: str, reason: object, out: Batch) -> None:
        out.rejections.append(Rejection.of(source.rstrip("\n"), reason, f"line {self.line}"))


def needs_checks(text: str) -> bool:
    """Whether a part of this text could be damaged, or too large once encoded."""
    return DAMAGE in text or 8 * len(text) > RECORD_BYTES


class LineParser(TextParser):
    """Plain text."""

    def parse(self, text: str, settings: Settings, out: Batch, *, final: bool) -> int:
        *lines, rest = text.split("\n")
        if needs_checks(text):
            self.steps += len(lines)
            for line in lines:
                self.accept(line, line, out)
                self.line += 1
        else:
            out.records.extend([line for line in lines if line and not line.isspace()])
            self.line += len(lines)
        return len(text) - len(rest)


class SpmfParser(TextParser):
    """SPMF's sequences of single items: `7 -1 12 -1 -2`."""

    def parse(self, text: str, settings: Settings, out: Batch, *, final: bool) -> int:
        *lines, rest = text.split("\n")
        careful = needs_checks(text)
        self.steps += len(lines)
        for line in lines:
            try:
                items = _items(line.split())
            except UnreadableError as error:
                self.reject(line, error, out)
            else:
                if careful:
                    self.accept(items, line, out)
                elif items:
                    out.records.append(items)
            self.line += 1
        return len(text) - len(rest)


def _items(words: list[str]) -> list[str]:
    if not words or words[0][0] in "#%@":  # SPMF's comments and metadata
        return []
    if words[-1] == "-2":
        words.pop()
    items, separators = words[::2], words[1::2]
    if separators.count("-1") != len(separators) or "-1" in items or "-2" in items:
        raise UnreadableError(
            "not a sequence of single items such as '7 -1 12 -1 -2'; "
            "for sets of items use --format text --tokens split"
        )
    return items
