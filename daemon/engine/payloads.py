"""What becomes of a plain publisher's messages: records, as far as there is room for them."""

import msgspec

from motifd.daemon.engine.announcer import REJECTIONS_AT_A_TIME
from motifd.daemon.engine.budget import Budget
from motifd.daemon.engine.live import LiveStream
from motifd.daemon.limits import RECORD_BYTES
from motifd.daemon.records import Batch, Record, Rejection, decode_message
from motifd.daemon.records.decoder import GZIP


def read_payloads(payloads: list[bytes], live: LiveStream, budget: Budget) -> Batch:
    batch, pause = Batch([], []), budget.pause_of(live)
    for payload in payloads:
        records, rejections = decode_message(payload, live.stream.settings)
        batch.rejections.extend(rejections)
        size = len(msgspec.msgpack.encode(records)) if payload[:2] == GZIP else len(payload)
        if reason := pause or (size > RECORD_BYTES and budget.pause_of(live, size)):
            batch.rejections.extend(_rejected(records, reason))
        else:
            batch.records.extend(records)
    return batch


def _rejected(records: list[Record], reason: str) -> list[Rejection]:
    """Memory is short, so those that will be counted but never shown share one object."""
    shown = [Rejection.of(record, reason) for record in records[:REJECTIONS_AT_A_TIME]]
    return shown + [Rejection("", reason)] * (len(records) - len(shown))
