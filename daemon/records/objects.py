"""JSON: one value a line, an array, or objects back to back, on one line or on many."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from motifd.daemon.limits import RECORD_BYTES, RECORD_LINES
from motifd.daemon.records.lines import LineParser, needs_checks
from motifd.daemon.records.model import TOO_LARGE, Batch
from motifd.daemon.records.storable import TOO_DEEP, all_admissible
from motifd.daemon.settings import Settings

_decode_value = json.JSONDecoder().raw_decode
_decode_object = msgspec.json.Decoder(dict[str, Any]).decode
_decode_objects = msgspec.json.Decoder(list[dict[str, Any]]).decode
# U+001E parts the values of `journalctl -o json-seq`.
_GAP = re.compile(r"[\s\x1e]*")
_GAP_IN_ARRAY = re.compile(r"[\s,]*")
_MAYBE_JSON = re.compile(r"\n[^\S\n]*+(?:\{|\[\s*+(?:\{|\Z))")
_ARRAY_OF_OBJECTS = re.compile(r'\[\s*+(?:\{\s*+(?:"|(\Z))|(\Z))')
_FIRST_MEMBER = re.compile(r'\s*+\[(?=\s*+\{\s*+")')
_UP_TO_LAST_MEMBER = re.compile(r".*\}(?=\s*+,\s*+\{)", re.DOTALL)
_AFTER_VALUE = re.compile(r"[^\S\n]*+(.?)", re.DOTALL)
_LANDMARK = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[\[\]{},]|\n\s*+')


class _IncompleteError(Exception):
    """The text so far does not settle what comes next."""


class _BrokenError(Exception):
    """The value that starts here is not valid."""


class JsonParser(LineParser):
    mixed: bool = False
    """Whether a line that is not made of JSON objects is text, rather than a mistake."""
    in_array: bool = False

    def parse(self, text: str, settings: Settings, out: Batch, *, final: bool) -> int:
        if self.mixed and not self.in_array and not _MAYBE_JSON.search("\n" + text):
            return super().parse(text, settings, out, final=final)
        used = 0 if needs_checks(text) else self._members(text, out) or self._lines(text, out)
        self.line += text.count("\n", 0, used)
        used = _Scan(self, text, out, final).run(used)
        if final and self.in_array:
            self.in_array = False
            self.reject("", "the JSON array has no closing ']'; the input was cut short", out)
        return used

    def _lines(self, text: str, out: Batch) -> int:
        """A short cut for the usual case, in which every complete line is a sound object."""
        if self.in_array:
            return 0
        *lines, rest = text.split("\n")
        return len(text) - len(rest) if _take_all(lambda: map(_decode_object, lines), out) else 0

    def _members(self, text: str, out: Batch) -> int:
        """The same for an array. A wrong guess at where an object ends cannot parse."""
        opening = (_GAP_IN_ARRAY if self.in_array else _FIRST_MEMBER).match(text)
        members = opening and _UP_TO_LAST_MEMBER.match(text, opening.end())
        if not (members and _take_all(lambda: _decode_objects(f"[{members[0]}]"), out)):
            return 0
        self.in_array = True
        return members.end()


def _take_all(decode: Callable[[], Iterable[dict[str, Any]]], out: Batch) -> bool:
    """Add all the records, or none if one fails to decode or needs a closer look."""
    try:
        records = [record for value in decode() for record in unbatched(value)]
    except (ValueError, RecursionError, msgspec.DecodeError):
        return False
    if sound := all_admissible(records):
        out.records.extend(records)
    return sound


def unbatched(value: Any) -> list[Any]:
    """The records in a value: itself, unless it is one of Telegraf's batches."""
    if isinstance(value, dict) and len(value) == 1:
        metrics = value.get("metrics")
        if isinstance(metrics, list) and all(isinstance(metric, dict) for metric in metrics):
            return metrics
    return [value]


class _Scan:
    """One pass over the text that a JsonParser has, value by value."""

    def __init__(self, parser: JsonParser, text: str, out: Batch, final: bool) -> None:
        self.parser = parser
        self.text = text
        self.out = out
        self.final = final
        self.doubtful = 0
        """How far a broken value reached. One that starts before here must keep to its line,
        or each of many lines could cost a scan of all the rest."""

    def run(self, position: int) -> int:
        parser, text = self.parser, self.text
        while True:
            gap = (_GAP_IN_ARRAY if parser.in_array else _GAP).match(text, position)
            assert gap
            start = gap.end()
            # The indentation stays unread until its value is: it is part of a line of text.
            margin = max(position, text.rfind("\n", position, start) + 1)
            parser.line += text.count("\n", position, margin)
            if start == len(text):
                return margin
            try:
                position = self._step(margin, start)
            except _IncompleteError:
                return margin
            parser.steps += 1
            parser.line += text.count("\n", margin, position)

    def _step(self, margin: int, start: int) -> int:
        """Deal with what is at `start`, and return where that ends."""
        parser, first = self.parser, self.text[start]
        if parser.in_array and first == "]":
            parser.in_array = False
            return start + 1
        if not parser.in_array and first == "[" and self._opens_array(start):
            parser.in_array = True
            return start + 1
        if parser.mixed and first not in ('{["' if parser.in_array else "{"):
            return self._text_line(margin)
        try:
            value, end = self._value(start)
        except _BrokenError as error:
            if parser.mixed and not parser.in_array and str(error) not in (TOO_DEEP, TOO_LARGE):
                return self._text_line(margin)
            end = self._end_of_broken(start, indent=start - margin)
            parser.reject(self.text[start:end], error, self.out)
        else:
            for record in unbatched(value):
                parser.accept(record, self.text[start:end], self.out)
        return end

    def _opens_array(self, start: int) -> bool:
        if not self.parser.mixed:
            return True
        match = _ARRAY_OF_OBJECTS.match(self.text, start)
        if match and match.lastindex:
            self._wait(start)
            return False
        return bool(match)

    def _text_line(self, margin: int) -> int:
        end = self.text.find("\n", margin)
        if end < 0:
            raise _IncompleteError
        line = self.text[margin:end]
        self.parser.in_array = False
        self.parser.accept(line, line, self.out)
        return end

    def _value(self, start: int) -> tuple[Any, int]:
        value, end = self._decode(start)
        if isinstance(value, dict) and (self.parser.in_array or not self.parser.mixed):
            return value, end
        after = _AFTER_VALUE.match(self.text, end)
        assert after
        if not after[1]:
            raise _IncompleteError
        if after[1] not in ("\n,]" if self.parser.in_array else "\n{"):
            raise _BrokenError(_not_json("something follows the value"))
        return value, end

    def _decode(self, start: int) -> tuple[Any, int]:
        """Works on a growing slice, because an error costs as much as the text before it."""
        size = 1024
        while True:
            window = self.text[start : start + size]
            if one_line := start < self.doubtful and "\n" in window:
                window = window[: window.index("\n") + 1]
            try:
                value, length = _decode_value(window)
            except RecursionError:
                raise _BrokenError(TOO_DEEP) from None
            except json.JSONDecodeError as error:
                # No token spans lines, so only an error on an unfinished line can go away.
                if one_line or "\n" in window[error.pos :] or _is_final(error, window):
                    self.doubtful = max(self.doubtful, start + error.pos)
                    raise _BrokenError(_not_json(error.msg)) from None
            except ValueError:
                raise _BrokenError(_not_json("a number has thousands of digits")) from None
            else:
                return value, start + length
            if start + size >= len(self.text):
                self._wait(start)
                self.doubtful = len(self.text)
                cut = not self._too_large(start)
                raise _BrokenError(_not_json("the value is cut short") if cut else TOO_LARGE)
            size *= 8

    def _end_of_broken(self, start: int, indent: int) -> int:
        """Where its brackets balance, or before the next line that is not indented under it."""
        depth = 0
        for landmark in _LANDMARK.finditer(self.text, start):
            mark, end = landmark[0], landmark.end()
            if mark[0] == "\n":
                if depth and end == len(self.text):
                    self._wait(start)
                deeper = len(mark) - mark.rindex("\n") - 1 > indent
                if not depth or not (deeper or self.text.startswith(("}", "]"), end)):
                    return landmark.start()
            elif mark in "[{":
                depth += 1
            elif depth and mark in "]}":
                depth -= 1
                if not depth and self.text[start] in "[{":
                    return end
            elif not depth and mark in ",]" and self.parser.in_array:
                return landmark.start()
        self._wait(start)
        if (end := self.text.rfind("\n", start)) < 0:
            raise _IncompleteError
        return end

    def _wait(self, start: int) -> None:
        """Stop for more text, unless none can come or the record is already too large."""
        if not (self.final or self._too_large(start)):
            raise _IncompleteError

    def _too_large(self, start: int) -> bool:
        return len(self.text) - start > RECORD_BYTES or self.text.count("\n", start) > RECORD_LINES


def _is_final(error: json.JSONDecodeError, window: str) -> bool:
    """Whether the error is too far from the end of the window to be due to the cut."""
    return len(window) - error.pos > len("-Infinity") + 3 and not error.msg.startswith("Unterm")


def _not_json(detail: str) -> str:
    detail = detail.removesuffix(" at").removesuffix(" starting")
    return f"not valid JSON ({detail[0].lower()}{detail[1:]}); correct it, or use --format text"
