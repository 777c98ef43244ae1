"""Finds where a log's lines went when it was rotated."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

_MARK_BYTES = 1024
_CLOCK_SLACK = 2 * 10**9  # a compressor may round a file's time


class Place(msgspec.Struct):
    """A position in a file, with enough around it to know the file under any name.

    An inode is not enough: truncation keeps it, compression changes it, and it gets reused.
    """

    inode: int = 0
    offset: int = 0
    head: bytes = b""
    """The file's first bytes."""
    tail: bytes = b""
    """The bytes just before `offset`."""
    modified: int = 0
    """When the log had last been written as we read it, in nanoseconds."""

    def advance(self, data: bytes) -> None:
        self.head += data[: _MARK_BYTES - len(self.head)]
        self.tail = (self.tail + data[-_MARK_BYTES:])[-_MARK_BYTES:]
        self.offset += len(data)

    def starts(self, file: io.BufferedIOBase | io.FileIO) -> bool:
        file.seek(0)
        return file.read(len(self.head)) == self.head

    def is_in(self, file: io.BufferedIOBase | io.FileIO) -> bool:
        """If so, the file is left at this place."""
        if not self.starts(file):
            return False
        file.seek(self.offset - len(self.tail))
        return file.read(len(self.tail)) == self.tail


def open_log(path: Path) -> io.FileIO | gzip.GzipFile:
    return gzip.GzipFile(path) if path.suffix == ".gz" else io.FileIO(path)


def find_holder(log: Path, place: Place) -> Path | None:
    """The file that has this place now: the log itself, or what it was renamed or copied to."""
    files = dict(_neighbours(log))
    same_inode = [path for path, status in files.items() if status.st_ino == place.inode]
    copies = [
        path
        for path, status in files.items()
        if path.name.startswith(log.stem) and status.st_mtime_ns >= place.modified - _CLOCK_SLACK
    ]
    # Of several with the same lines, ours is the first to be written since we last looked.
    copies.sort(key=lambda path: (files[path].st_mtime_ns < place.modified, _age(log, path)))
    candidates = same_inode + copies if place.offset else same_inode
    return next((path for path in candidates if _shows(path, place, exactly=True)), None)


def find_successor(log: Path, place: Place) -> Path | None:
    """The rotated file that came after this place's, if the log was rotated more than once."""
    files = dict(_neighbours(log))
    holder = find_holder(log, place)
    rotated = [
        path
        for path, status in files.items()
        if _serial(log, path)
        and status.st_mtime_ns >= place.modified
        and not (path.suffix == ".gz" and path.with_suffix("") in files)  # being compressed
    ]
    if holder and _serial(log, holder):
        later = [path for path in rotated if _age(log, path) > _age(log, holder)]
    else:
        # A copy made just before our last read lacks our place, but is not new to us.
        later = [
            path
            for path in rotated
            if files[path].st_mtime_ns > place.modified and not _shows(path, place, exactly=False)
        ]
    return min(later, key=lambda path: _age(log, path), default=None)


def is_rotation(path: Path, *, of: Path) -> bool:
    return path.parent == of.parent and _serial(of, path) is not None


def survey(log: Path) -> set[tuple[Path, int, int]]:
    """A value that changes whenever the log grows or is rotated."""
    return {
        (path, status.st_ino, status.st_size)
        for path, status in _neighbours(log)
        if path.name.startswith(log.stem)
    }


def _neighbours(log: Path) -> Iterator[tuple[Path, os.stat_result]]:
    try:
        paths = list(log.parent.iterdir())
    except OSError:
        paths = [log]
    for path in paths:
        try:
            if path.is_file():
                yield path, path.stat()
        except OSError:  # it went while we looked
            continue


def _shows(path: Path, place: Place, *, exactly: bool) -> bool:
    try:
        with open_log(path) as file:
            return place.is_in(file) if exactly else bool(place.head) and place.starts(file)
    except (OSError, EOFError, zlib.error):
        return False


def _serial(log: Path, path: Path) -> str | None:
    """The counter or date in app.log.1, app.log-20240131.gz, app.1.log or app-2024-01-31.log."""
    stem, suffix = re.escape(log.stem), re.escape(log.suffix)
    match = re.fullmatch(
        rf"{stem}(?:{suffix}[-._](\d[-._T\d]*)|(?:\.(\d+)|[-._](\d{{4}}-?\d\d[-._T\d]+)){suffix})",
        path.name.removesuffix(".gz"),
    )
    return match and (match[1] or match[2] or match[3])


def _age(log: Path, path: Path) -> list[int]:
    """Sorts from the oldest to the log itself. Dates rise with time, and counters fall."""
    serial = _serial(log, path)
    if serial is None:
        return [2 if path == log else 1]
    numbers = list(map(int, re.findall(r"\d+", serial)))
    return [0, -numbers[0]] if len(serial) < 5 else [0, *numbers]
