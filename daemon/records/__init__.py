"""From bytes to records, and from records to the fields that a stream mines. No I/O."""

from motifd.daemon.records.decoder import Decoder, decode_message
from motifd.daemon.records.extractor import Extractor, Fields
from motifd.daemon.records.model import Batch, Record, Rejection
from motifd.daemon.records.storable import admit

__all__ = [
    "Batch",
    "Decoder",
    "Extractor",
    "Fields",
    "Record",
    "Rejection",
    "admit",
    "decode_message",
]
