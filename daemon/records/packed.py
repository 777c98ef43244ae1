"""MessagePack: values back to back, or an array of them."""

import struct
from contextlib import suppress
from typing import Any

import msgspec

from motifd.daemon.limits import RECORD_BYTES
from motifd.daemon.records.model import TOO_LARGE, Batch, Rejection
from motifd.daemon.records.objects import unbatched
from motifd.daemon.records.storable import TOO_DEEP, admit_one, all_admissible
from motifd.kernels.errors import MotifdError

_LONG_ARRAYS = (0xDC, 0xDD)
_SHORT_ARRAYS = range(0x90, 0xA0)
_PAIR = 0x92
_INVALID = (ValueError, TypeError, OverflowError)
_TIMES = (*range(0xCA, 0xD0), 0xC7, 0xD7)  # how a float, a large integer or an extension starts


class PackedParser(msgspec.Struct, tag=True):
    pending: bytes = b""
    """The start of a value whose end has not come."""
    count: int = 0
    """How many values have been read."""
    steps: int = 0
    """How many values and array headers have been read."""
    members: int = 0
    """How many values of the outer array are still to come."""

    def feed(self, data: bytes, out: Batch, *, final: bool) -> None:
        """There is no way to find the next value after a broken one, so that is a MotifdError."""
        import msgpack

        data = self.pending + data
        if data and not self.steps and data[0] < 0x80:
            raise MotifdError("this is not MessagePack; set --format to what it is")
        unpacker = msgpack.Unpacker(max_buffer_size=len(data) + 1)
        unpacker.feed(data)
        start = 0
        values: list[bytes] = []
        try:
            while start < len(data):
                if not self.members and _opens_batch(data[start : start + 3]):
                    self.members = unpacker.read_array_header()
                else:
                    unpacker.skip()
                    values.append(data[start : unpacker.tell()])
                    self.count += 1
                    self.members -= self.members > 0
                start = unpacker.tell()
                self.steps += 1
        except msgpack.OutOfData:
            pass
        except msgpack.StackError:
            raise self._fault(TOO_DEEP) from None
        except ValueError:
            raise self._fault("not valid MessagePack; check the --format") from None
        finally:
            _read(values, self.count - len(values) + 1, out)
        self.pending = data[start:]
        if len(self.pending) > RECORD_BYTES:
            raise self._fault(TOO_LARGE)
        if final and (self.pending or self.members):
            raise self._fault("the MessagePack is cut short; send all of it")

    def _fault(self, reason: str) -> MotifdError:
        return MotifdError(f"value {self.count + 1}: {reason}")


def _read(values: list[bytes], first: int, out: Batch) -> None:
    """All at once, as one array, unless a value is out of the ordinary. They count from `first`."""
    with suppress(*_INVALID):
        together = _unpacked(b"\xdd" + len(values).to_bytes(4) + b"".join(values))
        if all_admissible(records := [each for value in together for each in _records(value)]):
            out.records.extend(records)
            return
    for number, packed in enumerate(values, first):
        try:
            value = _unpacked(packed)
        except _INVALID as error:
            reason = f"not valid MessagePack ({error}); correct the sender"
            out.rejections.append(Rejection.of(packed[:100], reason, f"value {number}"))
        else:
            for record in _records(value):
                admit_one(record, out, f"value {number}")


def _unpacked(packed: bytes) -> Any:
    import msgpack

    return msgpack.unpackb(packed, strict_map_key=False, timestamp=3, ext_hook=_extension)


def _records(value: Any) -> list[Any]:
    return unbatched(_without_envelope(value) if type(value) is list else value)


def _opens_batch(head: bytes) -> bool:
    """Whether this starts an array of records, rather than a record or a Fluent Bit event."""
    if head[0] != _PAIR:
        return head[0] in _SHORT_ARRAYS or head[0] in _LONG_ARRAYS
    # Too short to tell means incomplete, and is looked at again.
    return len(head) == 3 and head[2 if head[1] == _PAIR else 1] not in _TIMES


def _without_envelope(value: Any) -> Any:
    """Fluent Bit sends `[time, record]` or `[[time, metadata], record]`."""
    match value:
        case [int() | float() as time, dict() as record] | [[time, dict()], dict() as record]:
            return {"date": time, **record}
    return value


def _extension(code: int, data: bytes) -> Any:
    if code == 0 and len(data) == 8:  # Fluent Bit's time
        seconds, nanoseconds = struct.unpack(">II", data)
        return seconds + nanoseconds / 1e9
    return data
