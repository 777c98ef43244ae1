"""CSV, with any of the usual separators, and with whatever stands above its header."""

import csv
from collections.abc import Iterable
from typing import TYPE_CHECKING

from motifd.daemon.limits import COLUMNS, MESSAGE_BYTES, RECORD_BYTES, RECORD_LINES, TITLE_LINES
from motifd.daemon.records.extractor import LEADING, split_order
from motifd.daemon.records.lines import DAMAGE, DAMAGED, TextParser, needs_checks
from motifd.daemon.records.model import TOO_LARGE, Batch, UnreadableError, quoted
from motifd.daemon.records.names import TEXT_FIELDS, fold, no_field, spelling
from motifd.daemon.settings import Settings
from motifd.kernels.errors import MotifdError

if TYPE_CHECKING:
    from _csv import Reader

_SEPARATORS = ",\t;|"
csv.field_size_limit(max(csv.field_size_limit(), MESSAGE_BYTES))  # RECORD_BYTES is our limit


class CsvParser(TextParser):
    names: list[str] = []  # noqa: RUF012 (msgspec copies it)
    """Empty until the header is found."""
    separator: str = ","
    ragged: bool = False
    """Whether rows may differ in width, as they may when the user names the columns."""
    widest_title: list[str] = []  # noqa: RUF012
    titles: int = 0
    inherited: list[str] = []  # noqa: RUF012
    """The names in the file before this one."""

    def successor(self) -> "CsvParser":
        """For the file that follows a rotation, whose writer may not repeat the header."""
        return CsvParser(inherited=self.names or self.inherited, separator=self.separator)

    def parse(self, text: str, settings: Settings, out: Batch, *, final: bool) -> int:
        *complete, rest = text.split("\n")
        lines = [line + "\n" for line in complete]
        start = 0
        while start < len(lines) and not self.names and self._is_heading(lines[start], settings):
            start += 1
            self.line += 1
            self.steps += 1
        if self.names:
            patient = not final and len(text) <= RECORD_BYTES
            start = _Rows(self, lines, settings, out, needs_checks(text)).read(start, patient)
        elif final and self.titles:
            raise self._no_header(settings)
        return len(text) - len(rest) - sum(map(len, lines[start:]))

    def _is_heading(self, line: str, settings: Settings) -> bool:
        """Learn the layout from a first line, and say whether it is a title or the header."""
        if not line.strip().strip(_SEPARATORS + ' "'):
            return True
        readings = {separator: _cells(line, separator) for separator in _SEPARATORS}
        if settings.columns:
            return self._use_columns(readings, settings)
        if DAMAGE in line:
            raise MotifdError(f"line {self.line}: {DAMAGED}")
        headers = {mark: cells for mark, cells in readings.items() if not _lacks(cells, settings)}
        if headers:
            self._use_header(*max(headers.items(), key=lambda item: len(item[1])), settings)
            return True
        if self.inherited and 2 * len(readings[self.separator]) > len(self.inherited):
            self.names = self.inherited
            return False
        self.widest_title = max(self.widest_title, *readings.values(), key=_filled)
        self.titles += 1
        if self.titles > TITLE_LINES:
            raise self._no_header(settings)
        return True

    def _use_columns(self, readings: dict[str, list[str]], settings: Settings) -> bool:
        columns = list(settings.columns)
        if lacking := _lacks(columns, settings):
            raise MotifdError(no_field(lacking[0], dict.fromkeys(columns)))
        self.separator = max(readings, key=lambda mark: min(len(readings[mark]), len(columns)))
        cells = readings[self.separator]
        if set(map(fold, columns)) <= set(map(fold, cells)):
            self._use_header(self.separator, cells, settings)
            return True
        self.names, self.ragged = columns, True
        return False

    def _use_header(self, separator: str, cells: list[str], settings: Settings) -> None:
        if _filled(self.widest_title) >= max(2, _filled(cells)):
            # What is above is no title, so this may be a row that happens to hold the names.
            raise self._no_header(settings)
        if len(cells) > COLUMNS:
            raise MotifdError(f"the header has more than {COLUMNS:,} columns; drop some")
        try:
            used = {spelling(name, set(cells)) for name in _named(settings) or TEXT_FIELDS}
        except UnreadableError as error:
            raise MotifdError(str(error)) from None
        names: dict[str, None] = {}
        for number, name in enumerate(cells, 1):
            if name in names and name in used:
                raise MotifdError(f"two columns are named {quoted(name)}; rename one")
            while not name or name in names:
                name += f"#{number}"
            names[name] = None
        self.names, self.separator = list(names), separator

    def _no_header(self, settings: Settings) -> MotifdError:
        cells = self.widest_title
        problem = no_field(_lacks(cells, settings)[0], dict.fromkeys(filter(None, cells)))
        return MotifdError(f"{problem} (if that is not the header, name the --columns)")


class _Rows:
    """One pass over the complete lines that a CsvParser has."""

    def __init__(
        self, parser: CsvParser, lines: list[str], settings: Settings, out: Batch, careful: bool
    ) -> None:
        self.parser = parser
        self.lines = lines
        self.out = out
        self.careful = careful
        # Surplus cells after free text are most likely a part of it that lacks quotes.
        texts = () if settings.symbols else [settings.text] if settings.text else TEXT_FIELDS
        self.open_ended = parser.ragged and fold(parser.names[-1]) not in map(fold, texts)

    def read(self, start: int, patient: bool) -> int:
        """Returns the first line not used. If `patient`, an open quote may yet be closed."""
        while start < len(self.lines):
            start, reached, error = self._read_until_error(start, len(self.lines))
            unclosed = "end of data" in str(error) and reached - start <= RECORD_LINES
            if error is None or (patient and unclosed):
                break
            # A stray quote swallowed these lines, so give each a chance by itself.
            for index in range(start, reached):
                if self._read_until_error(index, index + 1)[2]:
                    self._misquoted(self.lines[index])
            start = reached
        return start

    def _read_until_error(self, start: int, stop: int) -> tuple[int, int, csv.Error | None]:
        """Returns the first line not used, the first line not looked at, and the error."""
        parser, lines, append = self.parser, self.lines, self.out.records.append
        names, line_zero = parser.names, parser.line - start
        width = -1 if self.careful else len(names)
        reader = _reader(map(lines.__getitem__, range(start, stop)), parser.separator, strict=True)
        done, failure = 0, None
        try:
            for row in reader:
                if len(row) == width and row[0].strip() not in ("", names[0]):
                    append(dict(zip(names, row)))  # noqa: B905 (the keyword costs a third)
                else:
                    parser.line = line_zero + start + done
                    self._unusual(row, "".join(lines[start + done : start + reader.line_num]))
                done = reader.line_num
        except csv.Error as error:
            failure = error
        parser.line = line_zero + start + done
        return start + done, start + reader.line_num, failure

    def _unusual(self, row: list[str], source: str) -> None:
        parser, names = self.parser, self.parser.names
        parser.steps += 1
        cells = _trimmed(row)
        if not cells or (len(names) > 1 and cells == names):  # files put end to end
            return
        if len(cells) > COLUMNS:
            parser.reject(source, f"the row has more than {COLUMNS:,} columns; drop some", self.out)
        elif len(cells) > len(names) and self.open_ended:
            surplus = [f"#{number + 1}" for number in range(len(names), len(cells))]
            self._add(names + surplus, row, source)
        elif len(cells) > len(names) or (len(row) < len(names) and not parser.ragged):
            reason = (
                f"the row has {len(row)} columns, not {len(names)}; "
                f"complete it, or quote values that hold {parser.separator!r}"
            )
            parser.reject(source, reason, self.out)
        else:
            self._add(names, row, source)

    def _add(self, names: list[str], row: list[str], source: str) -> None:
        record = dict(zip(names, row, strict=False))
        if self.careful:
            self.parser.accept(record, source, self.out)
        else:
            self.out.records.append(record)

    def _misquoted(self, line: str) -> None:
        if self.parser.separator == "\t":  # where quotes are often just text
            self._unusual(line[:-1].split("\t"), line)
        else:
            reason = 'a quote is out of place; close it, and write a quote inside quotes as ""'
            self.parser.reject(line, TOO_LARGE if len(line) > RECORD_BYTES else reason, self.out)
        self.parser.line += 1


def _reader(lines: Iterable[str], separator: str, *, strict: bool) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _cells(line: str, separator: str) -> list[str]:
    return _trimmed(next(_reader([line], separator, strict=False), []))


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _named(settings: Settings) -> list[str]:
    """The columns that the settings name."""
    sources = (settings.key, split_order(settings.time or "")[0])
    names = [name for name in sources if name and "(" not in name and name != LEADING]
    return [*(settings.symbols or filter(None, [settings.text])), *names]


def _lacks(cells: list[str], settings: Settings) -> list[str | None]:
    """What these cells lack to be the header. None stands for a default text field."""
    present = set(map(fold, cells))
    lacking: list[str | None] = [name for name in _named(settings) if fold(name) not in present]
    if not (settings.symbols or settings.text) and present.isdisjoint(map(fold, TEXT_FIELDS)):
        lacking.append(None)
    return lacking
