"""The files named on a command line. `-`, or none at all, is stdin."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from motifd.clients.cli.display import progress_bar

if TYPE_CHECKING:
    from motifd.daemon.records import Batch
    from motifd.daemon.settings import Settings


def _paths(context: click.Context, _: object, names: tuple[str, ...]) -> list[Path | None]:
    if not names and sys.stdin.isatty() and not context.resilient_parsing:
        raise click.UsageError("name a file, or pipe records in", context)
    return [None if name == "-" else Path(name) for name in names or ("-",)]


files = click.argument("files", nargs=-1, type=click.Path(readable=False), callback=_paths)


def read_all(
    sources: "list[tuple[Path | None, Settings]]", encoding: str | None
) -> "Iterator[Batch]":
    """Each file's records in turn, behind one progress bar."""
    from motifd.clients.files import read_batches

    sizes = [path.stat().st_size if path and path.is_file() else 0 for path, _ in sources]
    with progress_bar(sum(sizes)) as move:
        before = 0
        for (path, settings), size in zip(sources, sizes, strict=True):
            yield from read_batches(
                path,
                settings,
                encoding=encoding,
                on_progress=lambda done: move(before + done),  # noqa: B023
                check_first=path is None,
            )
            before += size
