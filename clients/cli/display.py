"""Results for people, and for the programs that people pass them to."""

import csv
import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import msgspec

from motifd.clients.cli.options import Output
from motifd.clients.cli.terminal import safe, write_json

if TYPE_CHECKING:
    from rich.console import Console

    from motifd.kernels.patterns import Patterns

TABLE_ROWS = 20
CELL_CHARACTERS = 600
FORMULA = re.compile(r'(^|;)(?=[\s"]*[-=+@＝＋－＠])')


def wanted_rows(output: Output) -> int | None:
    return TABLE_ROWS if output.top is None and not (output.json or output.csv) else output.top


def show_patterns(patterns: "Patterns", total: int, output: Output) -> None:
    patterns = patterns.top(wanted_rows(output))
    if output.json:
        write_json(patterns.json_lines())
    elif output.csv:
        rows = ((p.id, p.support, len(p.pattern), _inert(str(p))) for p in patterns)
        write_csv(("id", "support", "length", "pattern"), rows)
    elif not total:
        print("No patterns. A lower --min-support may find some.")
    else:
        lines = [
            (p.support, [f"{p}{' …' if p.capped else ''}", *(p.productions or ())])
            for p in patterns
        ]
        table(("support", "pattern"), lines)
        left_out = total - len(patterns)
        more = f", {left_out:,} more not shown: see --top, --json or --csv" if left_out else ""
        print(f"{counted(total, 'pattern')}{more}")


def write_csv(header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    text = io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="")
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    csv.writer(text).writerow(header)
    writer.writerows(rows)
    text.detach().flush()


def table(header: tuple[str, ...], rows: Iterable[tuple[Any, ...]]) -> None:
    """Numbers go to the right. A list makes a cell of several lines."""
    from rich.table import Table
    from rich.text import Text

    def cell(value: Any) -> Text:
        if isinstance(value, int):
            return Text(f"{value:,}", "cyan")
        return Text("\n".join(map(shortened, value if isinstance(value, list) else [value])))

    rows = list(rows)
    grid = Table(box=None, pad_edge=False, header_style="bold", show_header=any(header))
    for place, title in enumerate(header):
        numeric = all(isinstance(row[place], int) for row in rows)
        grid.add_column(title, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(cell, row))
    with (console := terminal()).capture() as captured:
        console.print(grid)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def terminal() -> "Console":
    from rich.console import Console

    width = None if sys.stdout.isatty() else 2 * CELL_CHARACTERS
    return Console(width=width, markup=False, emoji=False, highlight=False)


@contextmanager
def progress_bar(total_bytes: int | None) -> Iterator[Callable[[int], object]]:
    """Yields the function that moves it. Nothing shows unless stderr is a terminal."""
    if not sys.stderr.isatty() or total_bytes is None or total_bytes < 1 << 20:
        yield lambda _: None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn()
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=total_bytes)
        yield lambda done: bar.update(task, completed=done)


def record_text(record: object) -> str:
    return record if isinstance(record, str) else msgspec.json.encode(record).decode()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shortened(value: object) -> str:
    text = str(value)
    return safe(text if len(text) <= CELL_CHARACTERS else f"{text[:CELL_CHARACTERS]}…")


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, and some split cells at `;`."""
    return FORMULA.sub(r"\1'", safe(text))
