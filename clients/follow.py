"""Follows a growing file through rotations and restarts, with no line lost or doubled."""

import gzip
import io
import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from motifd.clients.files import PIECE_BYTES, named_faults, refuse_other_kinds
from motifd.clients.rotation import Place, find_holder, find_successor, open_log, survey
from motifd.daemon.records import Batch, Decoder
from motifd.daemon.records.decoder import GZIP
from motifd.daemon.settings import Settings
from motifd.kernels.errors import MotifdError


class _Cursor(msgspec.Struct):
    place: Place
    decoder: str
    """Holds a half-written line and a CSV's header."""
    copied: bool


class Follower:
    """Reads a log's generations in order, each to its end, and then waits at the newest."""

    def __init__(
        self,
        path: Path,
        settings: Settings,
        *,
        encoding: str | None = None,
        cursor: bytes | None = None,
        settle_seconds: float = 1.0,
    ) -> None:
        """Starts at the top of the file, or at a cursor that `poll` gave.

        A renamed log is left once it has been quiet for `settle_seconds`, since some of its
        writers may be late to move to the new file.
        """
        self._path = path
        self._encoding = encoding
        self._settle_seconds = settle_seconds
        self._decoder = Decoder(settings, path.name, encoding)
        self._file: io.FileIO | gzip.GzipFile | None = None
        self._place: Place | None = None
        # Whether the log was copied and truncated, so that its writer goes on mid-line.
        self._copied = False
        # How the folder looked when it last held no next generation: a search may have to unzip.
        self._fruitless: object = None
        if cursor is not None:
            try:
                saved = msgspec.msgpack.decode(cursor, type=_Cursor)
                self._decoder.restore(saved.decoder)
            except (ValueError, msgspec.DecodeError):
                raise MotifdError(
                    f"{path}: the saved position cannot be read; feed a new stream"
                ) from None
            self._place, self._copied = saved.place, saved.copied

    def poll(self) -> tuple[Batch, bytes] | None:
        """The next records and the cursor just after them, or None for now. Never waits."""
        batch = Batch([], [])
        with named_faults(self._path):
            while self._step(batch):
                if batch.records or batch.rejections:
                    assert self._place
                    cursor = _Cursor(self._place, self._decoder.save(), self._copied)
                    return batch, msgspec.msgpack.encode(cursor)
        return None

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _step(self, batch: Batch) -> bool:
        """Read a piece or change files. False if there is nothing to do."""
        try:
            if self._place is None:
                return self._enter(self._open_newest())
            if self._file is None:
                return self._resume(self._place) or self._move_on(self._place, batch)
            # Asked before the read, so that all that came before the new file has been read.
            superseded = self._is_superseded(self._file)
            return self._read(self._file, self._place, batch) or (
                superseded and self._move_on(self._place, batch)
            )
        except FileNotFoundError:  # not there yet, or in the middle of a rotation
            return False

    def _read(self, file: io.FileIO | gzip.GzipFile, place: Place, batch: Batch) -> bool:
        modified = os.fstat(file.fileno()).st_mtime_ns
        data = file.read(PIECE_BYTES)
        if isinstance(file, io.FileIO):
            # Checked after the read: the file may have been truncated and have grown again.
            if not place.is_in(file):
                self.close()
                return True
            file.seek(len(data), os.SEEK_CUR)
            if self._is_newest(file):
                place.modified = modified
        if not data:
            return False
        if not place.offset:
            if data.startswith(GZIP):
                raise MotifdError("a compressed file cannot be followed; feed it without --follow")
            refuse_other_kinds(data, self._encoding)
        self._decoder.feed(data, batch)
        place.advance(data)
        return True

    def _resume(self, place: Place) -> bool:
        """Open whichever file has our place."""
        holder = find_holder(self._path, place)
        if holder is None:
            return False
        file = open_log(holder)
        if not place.is_in(file):  # rotated again just now
            file.close()
            return True
        self._file = file
        self._copied |= holder != self._path and self._newest_inode() == place.inode
        place.inode = os.fstat(file.fileno()).st_ino
        return True

    def _move_on(self, place: Place, batch: Batch) -> bool:
        """Go to the start of the next generation, if there is one yet."""
        files = survey(self._path)
        if self._file and files == self._fruitless:
            return False
        # Opened first: should it be rotated during the search, the search finds it.
        file: io.FileIO | gzip.GzipFile | None = None
        with suppress(FileNotFoundError):  # its writer may make it only for the next line
            file = self._open_newest()
        if successor := find_successor(self._path, place):
            if file:
                file.close()
            file = open_log(successor)
        elif file is None:
            self._fruitless = files
            return False
        elif self._file and not os.fstat(file.fileno()).st_size:
            # The writer may not have moved yet. Besides, an empty file has nothing to be known by.
            file.close()
            self._fruitless = files
            return False
        self._enter(file)
        if not self._copied:
            self._decoder.end_file(batch)
        self._copied &= successor is not None
        return True

    def _enter(self, file: io.FileIO | gzip.GzipFile) -> bool:
        self.close()
        self._file = file
        modified = self._place.modified if self._place else 0
        self._place = Place(inode=os.fstat(file.fileno()).st_ino, modified=modified)
        return True

    def _open_newest(self) -> io.FileIO:
        if self._path.exists() and not (self._path.is_file() or self._path.is_dir()):
            raise MotifdError("only a regular file can be followed; feed it without --follow")
        return io.FileIO(self._path)

    def _newest_inode(self) -> int | None:
        try:
            return self._path.stat().st_ino
        except FileNotFoundError:
            return None

    def _is_newest(self, file: io.FileIO | gzip.GzipFile) -> bool:
        return self._newest_inode() == os.fstat(file.fileno()).st_ino

    def _is_superseded(self, file: io.FileIO | gzip.GzipFile) -> bool:
        """Whether this file has been rotated, and its writers have had time to leave it."""
        if self._is_newest(file):
            return False
        quiet = abs(time.time() - os.fstat(file.fileno()).st_mtime)
        return self._copied or isinstance(file, gzip.GzipFile) or quiet >= self._settle_seconds
