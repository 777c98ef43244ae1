"""The store: one LMDB environment, used by one thread of a process."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import lmdb
import msgspec
import numpy as np

from motifd.store.environment import DATA, StoreError, claim, damaged, open_environment
from motifd.store.schema import TABLES, Checkpoint, key
from motifd.store.view import View
from motifd.store.writes import Erase, Put, Writes

CHUNK_BYTES = (64 << 10) - 16  # with LMDB's header, a whole number of pages
CHUNKS_IN_A_COMMIT = 512  # LMDB holds a commit in memory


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
        self._tables = {
            name: self._environment.open_db(name.encode(), create=False) for name in TABLES
        }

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
        except (lmdb.CorruptedError, lmdb.PageNotFoundError, msgspec.DecodeError) as error:
            raise damaged(self.folder, str(error)) from None

    def commit(self, writes: Writes) -> None:
        """Write all or nothing, and return once it is on disk."""
        try:
            while not self._commit_if_it_fits(writes):
                self._environment.set_mapsize(2 * self._environment.info()["map_size"])
        except lmdb.Error as error:
            raise StoreError(
                f"cannot write to {self.folder} ({error}): is the disk full? Make room"
            ) from None

    def stage_checkpoint(
        self, stream: str, settings: dict[str, Any], arrays: Mapping[str, np.ndarray[Any, Any]]
    ) -> tuple[Checkpoint, Writes]:
        """Write a new generation of arrays beside the one in force.

        It takes force with a commit of the returned writes, which hold the last chunks.
        """
        with self.read() as view:
            previous = view.checkpoint(stream)
        generation = previous.generation + 1 if previous else 0
        writes = Writes()
        writes.erase("chunks", key(stream, generation))  # what a crash left of an earlier try
        for name, array in arrays.items():
            content = array.view(np.uint8).data
            for index, start in enumerate(range(0, len(content), CHUNK_BYTES)):
                chunk = content[start : start + CHUNK_BYTES]
                writes.operations.append(Put("chunks", key(stream, generation, name, index), chunk))
                if len(writes.operations) > CHUNKS_IN_A_COMMIT:
                    self.commit(writes)
                    writes = Writes()
        shapes = {name: (array.dtype.str, len(array)) for name, array in arrays.items()}
        return Checkpoint(generation, settings, shapes), writes

    def forget_dead_readers(self) -> None:
        """Until then, the pages that they were reading cannot be used again."""
        self._environment.reader_check()

    def back_up(self, folder: Path) -> None:
        """Copy the store as it stands now into a folder that holds none."""
        if (folder / DATA).exists():
            raise StoreError(f"{folder} already holds a store: name a new folder")
        with claim(folder), self._begin_reading() as transaction:
            draft = folder / "draft.mdb"
            draft.touch(0o600)
            try:
                with draft.open("wb") as copy:
                    self._environment.copyfd(copy.fileno(), compact=True, txn=transaction)
                    os.fsync(copy)
                draft.rename(folder / DATA)
            except (OSError, lmdb.Error) as error:
                draft.unlink()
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
                        transaction.put(operation.key, operation.value, db=table)
        except lmdb.MapFullError:
            return False
        return True


def _erase(cursor: lmdb.Cursor, keys: Erase) -> None:
    while cursor.set_range(keys.start) and bytes(cursor.key()) < keys.stop:
        cursor.delete()
