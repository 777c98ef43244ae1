"""Reading the store as it stood at one moment."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

import lmdb
import msgspec
import numpy as np

from motifd.store.schema import (
    Checkpoint,
    ChecksumError,
    FeederRow,
    Head,
    RecordBatch,
    Revision,
    StoredSettings,
    Table,
    key,
    unsealed,
)

T = TypeVar("T")

SHARED_COPY_BYTES = 8 << 20


class View:
    def __init__(self, transaction: lmdb.Transaction, tables: Mapping[Table, Any]) -> None:
        self._transaction = transaction
        self._tables = tables

    def store_id(self) -> str:
        return self._get("meta", key("id"), str) or ""

    def filters(self) -> list[str]:
        return self._get("meta", key("filters"), list[str]) or []

    def heads(self) -> dict[str, Head]:
        return self._by_name("heads", b"", Head)

    def head(self, stream: str) -> Head | None:
        return self._get("heads", key(stream), Head)

    def settings(self, stream: str) -> StoredSettings:
        return self._get("settings", key(stream), StoredSettings) or StoredSettings({}, {})

    def batches(self, stream: str, start: int) -> Iterator[RecordBatch]:
        """The records from the one numbered `start` on."""
        for _, value in self._scan("records", key(stream), key(start + 1)):
            batch = msgspec.msgpack.decode(value, type=RecordBatch)
            if batch.first < start:
                batch = RecordBatch(start, batch.arrival, batch.records[start - batch.first :])
            yield batch

    def first_record(self, stream: str) -> int | None:
        """The number of the oldest record still stored. It may have left the window."""
        return next((batch.first for batch in self.batches(stream, 0)), None)

    def records(self, stream: str, numbers: Iterable[int]) -> Iterator[Any]:
        batch = RecordBatch(0, 0, [])
        for number in numbers:
            if not 0 <= number - batch.first < len(batch.records):
                batch = next(self.batches(stream, number))
            yield batch.records[number - batch.first]

    def patterns(self, stream: str, channel: str) -> Revision:
        """The last whole result. The journal after it leads to the current one."""
        return self._get("patterns", key(stream, channel), Revision) or Revision(0, 0, {})

    def journal(self, stream: str, channel: str, after: int) -> Iterator[Revision]:
        for _, value in self._scan("journal", key(stream, channel), key(after + 1)):
            yield msgspec.msgpack.decode(value, type=Revision)

    def journal_size(self, stream: str) -> tuple[int, int]:
        """How many revisions the stream's journals hold, and in how many bytes."""
        sizes = [len(value) for _, value in self._scan("journal", key(stream))]
        return len(sizes), sum(sizes)

    def checkpoint(self, stream: str) -> Checkpoint | None:
        """None, too, if it is damaged: the records can stand in for it."""
        try:
            return self._get("checkpoints", key(stream), Checkpoint)
        except (ChecksumError, msgspec.DecodeError):
            return None

    def arrays(
        self, stream: str, checkpoint: Checkpoint, prefixes: tuple[str, ...] = ("",)
    ) -> dict[str, np.ndarray[Any, Any]] | None:
        """Fresh copies of the checkpoint's arrays whose names start with one of the prefixes.

        None if one is damaged, or is not in this machine's byte order.
        """
        try:
            arrays = {
                name: self._array(key(stream, checkpoint.generation, name), dtype, length)
                for name, (dtype, length) in checkpoint.arrays.items()
                if name.startswith(prefixes)
            }
        except ChecksumError:
            return None
        return arrays if all(array.dtype.isnative for array in arrays.values()) else None

    def alerts(self, stream: str, after: int) -> Iterator[dict[str, Any]]:
        for _, value in self._scan("alerts", key(stream), key(after + 1)):
            yield msgspec.msgpack.decode(value)

    def history(self, stream: str, channel: str, part: str) -> Any:
        """None if there is no such part."""
        encoded = b"".join(chunk for _, chunk in self._scan("history", key(stream, channel, part)))
        return msgspec.msgpack.decode(encoded) if encoded else None

    def feeders(self, stream: str) -> dict[str, FeederRow]:
        return self._by_name("feeders", key(stream), FeederRow)

    def sources(self, stream: str) -> dict[str, tuple[str, bytes | None]]:
        return self._by_name("sources", key(stream), tuple[str, bytes | None])

    def receipts(self) -> dict[int, list[int]]:
        return {
            int.from_bytes(number): msgspec.msgpack.decode(value)
            for number, value in self._scan("receipts", b"")
        }

    def _array(self, prefix: bytes, dtype: str, length: int) -> np.ndarray[Any, Any]:
        array = np.empty(length, dtype)
        room, copies = array.view(np.uint8), []
        for _, chunk in self._scan("chunks", prefix):
            copies.append((room[: len(chunk)], np.frombuffer(chunk, np.uint8)))
            room = room[len(chunk) :]
        if len(room):
            raise ChecksumError("a chunk is missing")
        if array.nbytes < SHARED_COPY_BYTES:
            _copy(copies)
            return array
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as helper:  # most of the time goes in touching new memory
            second_half = helper.submit(_copy, copies[len(copies) // 2 :])
            _copy(copies[: len(copies) // 2])
            second_half.result()
        return array

    def _by_name(self, table: Table, prefix: bytes, kind: type[T]) -> dict[str, T]:
        return {
            name[:-1].decode(): msgspec.msgpack.decode(value, type=kind)
            for name, value in self._scan(table, prefix)
        }

    def _get(self, table: Table, place: bytes, kind: type[T]) -> T | None:
        value = self._transaction.get(place, db=self._tables[table])
        return None if value is None else msgspec.msgpack.decode(unsealed(place, value), type=kind)

    def _scan(self, table: Table, prefix: bytes, start: bytes = b"") -> Iterator[tuple[bytes, Any]]:
        """The rest of each key under the prefix, with its value, from `start` on."""
        cursor = self._transaction.cursor(self._tables[table])
        if cursor.set_range(prefix + start):
            for place in map(bytes, cursor.iternext(values=False)):
                if not place.startswith(prefix):
                    break
                yield place[len(prefix) :], unsealed(place, cursor.value())


def _copy(pairs: list[tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]]) -> None:
    for target, source in pairs:
        np.copyto(target, source)
