"""What one commit will write. It is only a list, so a commit that fails can be tried again."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from motifd.store.schema import (
    CHECKSUM_BYTES,
    TABLES,
    Checkpoint,
    FeederRow,
    Head,
    RecordBatch,
    Revision,
    StoredSettings,
    Table,
    key,
)

BATCH_BYTES = 64 << 10  # small, so that reading one record is cheap and freed pages fit again
CHUNK_BYTES = (64 << 10) - 16 - CHECKSUM_BYTES  # with LMDB's header, a whole number of pages
END = b"\xff"  # sorts after any name and any number in use


class Put(NamedTuple):
    table: Table
    key: bytes
    value: bytes | memoryview


class Erase(NamedTuple):
    """Deletes the keys from `start` up to `stop`."""

    table: Table
    start: bytes
    stop: bytes


class Writes:
    def __init__(self) -> None:
        self.operations: list[Put | Erase] = []

    def __bool__(self) -> bool:
        return bool(self.operations)

    def head(self, stream: str, head: Head) -> None:
        self._put("heads", key(stream), head)

    def settings(self, stream: str, current: dict[str, Any], configured: dict[str, Any]) -> None:
        self._put("settings", key(stream), StoredSettings(current, configured))

    def records(self, stream: str, batch: RecordBatch) -> int:
        """Returns their size in bytes."""
        pieces = list(_pieces(batch))
        self.operations += [Put("records", key(stream, end), piece) for end, piece in pieces]
        return sum(len(piece) for _, piece in pieces)

    def forget_records(self, stream: str, first_needed: int) -> None:
        self.operations.append(Erase("records", key(stream), key(stream, first_needed + 1)))

    def changes(self, stream: str, channel: str, revision: Revision) -> int:
        """Returns their size in bytes."""
        return self._put("journal", key(stream, channel, revision.number), revision)

    def patterns(self, stream: str, channel: str, revision: Revision, published: int) -> int:
        """The whole result, in place of the journal so far as that has been published.

        Returns its size in bytes.
        """
        stop = key(stream, channel, min(revision.number, published) + 1)
        self.operations.append(Erase("journal", key(stream, channel), stop))
        return self._put("patterns", key(stream, channel), revision)

    def checkpoint(self, stream: str, checkpoint: Checkpoint, first_needed: int) -> None:
        """Switch to a generation of chunks, and erase what that makes needless."""
        self._put("checkpoints", key(stream), checkpoint)
        self.operations += [
            Erase("chunks", key(stream), key(stream, checkpoint.generation)),
            Erase("chunks", key(stream, checkpoint.generation + 1), key(stream) + END),
        ]
        self.forget_records(stream, first_needed)

    def alert(self, stream: str, number: int, alert: dict[str, Any], kept: int) -> None:
        self._put("alerts", key(stream, number), alert)
        if number > kept:
            self.erase("alerts", key(stream, number - kept))

    def history(self, stream: str, channel: str, part: str, value: object) -> None:
        """None erases the part. It is cut in chunks, so that freed pages fit again."""
        self.erase("history", key(stream, channel, part))
        encoded = memoryview(b"" if value is None else msgspec.msgpack.encode(value))
        self.operations += [
            Put("history", key(stream, channel, part, index), encoded[start : start + CHUNK_BYTES])
            for index, start in enumerate(range(0, len(encoded), CHUNK_BYTES))
        ]

    def forget_history(self, stream: str, channel: str) -> None:
        self.erase("history", key(stream, channel))

    def feeder(self, stream: str, feeder: str, row: FeederRow) -> None:
        self._put("feeders", key(stream, feeder), row)

    def forget_feeder(self, stream: str, feeder: str) -> None:
        self.erase("feeders", key(stream, feeder))

    def source(self, stream: str, source: str, feeder: str, cursor: bytes | None) -> None:
        self._put("sources", key(stream, source), (feeder, cursor))

    def receipts(self, number: int, fingerprints: list[int], first_kept: int) -> None:
        self._put("receipts", key(number), fingerprints)
        self.operations.append(Erase("receipts", key(0), key(first_kept)))

    def forget_receipts(self) -> None:
        self.erase("receipts", b"")

    def filters(self, filters: list[str]) -> None:
        self._put("meta", key("filters"), filters)

    def drop(self, stream: str) -> None:
        """Erase all of a stream but its head, and its journal, which may not be published yet."""
        for table in TABLES:
            if table not in ("meta", "receipts", "heads", "journal"):
                self.erase(table, key(stream))

    def forget_journal(self, stream: str) -> None:
        self.erase("journal", key(stream))

    def erase(self, table: Table, prefix: bytes) -> None:
        self.operations.append(Erase(table, prefix, prefix + END))

    def _put(self, table: Table, place: bytes, value: object) -> int:
        encoded = msgspec.msgpack.encode(value)
        self.operations.append(Put(table, place, encoded))
        return len(encoded)


def _pieces(batch: RecordBatch) -> Iterator[tuple[int, bytes]]:
    """The batch in encoded pieces of about BATCH_BYTES, each with the number after its last."""
    whole = msgspec.msgpack.encode(batch)
    if len(whole) <= BATCH_BYTES:
        yield batch.first + len(batch.records), whole
        return
    step = max(1, len(batch.records) * BATCH_BYTES // len(whole))
    for start in range(0, len(batch.records), step):
        piece = RecordBatch(batch.first + start, batch.arrival, batch.records[start : start + step])
        yield piece.first + len(piece.records), msgspec.msgpack.encode(piece)
