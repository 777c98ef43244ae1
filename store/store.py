"""The store: one LMDB environment, used by one thread of a process."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import lmdb
import numpy as np

from motifd.store.environment import (
    DAMAGE,
    DATA,
    NoRoomError,
    StoreError,
    claim,
    damaged,
    open_environment,
)
from motifd.store.schema import TABLES, Checkpoint, key, sealed
from motifd.store.view import View
from motifd.store.writes import CHUNK_BYTES, Erase, Put, Writes

COMMIT_BYTES = 32 << 20  # of chunks; LMDB holds a commit in memory
# Erasing a chunk maps its first 64 KiB, so the chunks of an array larger than a commit are larger.
LARGE_CHUNK_BYTES = CHUNK_BYTES + 15 * (64 << 10)


class Store:
    def __init__(self, folder: Path, *, readonly: bool = False) -> None:
        self.folder = folder
        self._lock = None if readonly else claim(folder)
        try:
            self._environment = open_environment(folder, readonly=readonly)
        except StoreError:
            if self._lock:
                self._lock.close()
            raise
        try:
            self._tables = {
                name: self._environment.open_db(name.encode(), create=False) for name in TABLES
            }
        except DAMAGE as error:
            self.close()
            raise damaged(folder, str(error)) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._environment.close()
        if self._lock:
            self._lock.close()

    @property
    def nbytes(self) -> int:
        return (self.folder / DATA).stat().st_size

    @contextmanager
    def read(self) -> Iterator[View]:
        try:
            with self._begin_reading() as transaction:
                yield View(transaction, self._tables)
        except DAMAGE as error:
            raise damaged(self.folder, str(error)) from None
        except lmdb.Error as error:
            raise StoreError(f"cannot read the store in {self.folder}: {error}") from None

    def commit(self, writes: Writes) -> None:
        """Write all or nothing, and return once it is on disk."""
        try:
            while not self._commit_if_it_fits(writes):
                self._environment.set_mapsize(2 * self._environment.info()["map_size"])
        except (*DAMAGE, SystemError) as error:  # the last from deleting on a damaged page
            raise damaged(self.folder, str(error)) from None
        except (lmdb.PanicError, lmdb.MemoryError) as error:  # the handle is of no more use
            raise StoreError(f"cannot write to {self.folder} ({error}): start again") from None
        except lmdb.Error as error:
            raise NoRoomError(
                f"cannot write to {self.folder} ({error}): if the disk is full, make room"
            ) from None

    def write_checkpoint(
        self,
        stream: str,
        layout: int,
        settings: dict[str, Any],
        arrays: Mapping[str, np.ndarray[Any, Any]],
        first_needed: int,
    ) -> None:
        """Write a new generation of arrays beside the one in force, and then switch to it.

        That makes the records before `first_needed` needless, so they are erased.
        """
        with self.read() as view:
            previous = view.checkpoint(stream)
        generation = previous.generation + 1 if previous else 0
        shapes = {name: (array.dtype.str, len(array)) for name, array in arrays.items()}
        clearing = Writes()
        clearing.erase("chunks", key(stream, generation))
        writes, size = Writes(), 0
        writes.operations += clearing.operations  # what a crash left of an earlier try
        try:
            for name, array in arrays.items():
                for index, chunk in enumerate(_chunks(array)):
                    place = key(stream, generation, name, index)
                    writes.operations.append(Put("chunks", place, chunk))
                    if (size := size + len(chunk)) > COMMIT_BYTES:
                        self.commit(writes)
                        writes, size = Writes(), 0
            checkpoint = Checkpoint(generation, layout, settings, shapes)
            writes.checkpoint(stream, checkpoint, first_needed)
            self.commit(writes)
        except NoRoomError:
            self.commit(clearing)  # leave the room to records
            raise

    def forget_dead_readers(self) -> None:
        """Until then, the pages that they were reading cannot be used again."""
        self._environment.reader_check()

    def forget_mapped_pages(self) -> None:
        """Until then, a checkpoint that was read or erased counts as this process's memory."""
        self._environment.set_mapsize(self._environment.info()["map_size"])

    def back_up(self, folder: Path) -> None:
        """Copy the store as it stands now into a folder that holds none."""
        if (folder / DATA).exists():
            raise StoreError(f"{folder} already holds a store: name a new folder")
        with claim(folder), self._begin_reading() as transaction:
            draft = folder / "draft.mdb"
            try:
                draft.touch(0o600)
                with draft.open("wb") as copy:
                    self._environment.copyfd(copy.fileno(), compact=True, txn=transaction)
                    os.fsync(copy)
                draft.rename(folder / DATA)
            except (OSError, lmdb.Error) as error:
                draft.unlink(missing_ok=True)
                raise StoreError(f"cannot write the backup in {folder}: {error}") from None

    def _begin_reading(self) -> lmdb.Transaction:
        while True:
            try:
                return self._environment.begin(buffers=True)
            except lmdb.MapResizedError:
                self._environment.set_mapsize(0)  # take the size that the daemon grew it to

    def _commit_if_it_fits(self, writes: Writes) -> bool:
        try:
            with self._environment.begin(write=True) as transaction:
                for operation in writes.operations:
                    table = self._tables[operation.table]
                    if isinstance(operation, Erase):
                        _erase(transaction.cursor(table), operation)
                    else:
                        value = sealed(operation.key, operation.value)
                        transaction.put(operation.key, value, db=table)
        except lmdb.MapFullError:
            return False
        return True


def _chunks(array: np.ndarray[Any, Any]) -> Iterator[memoryview]:
    content = array.view(np.uint8).data
    size = LARGE_CHUNK_BYTES if len(content) > COMMIT_BYTES else CHUNK_BYTES
    return (content[start : start + size] for start in range(0, len(content), size))


def _erase(cursor: lmdb.Cursor, keys: Erase) -> None:
    while cursor.set_range(keys.start) and bytes(cursor.key()) < keys.stop:
        cursor.delete()
