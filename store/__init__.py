"""The only code that knows LMDB and the stored format. It holds plain values and arrays."""

from motifd.store.environment import NoRoomError, StoreError
from motifd.store.schema import (
    MSPS,
    AlertTally,
    Channel,
    Checkpoint,
    FeederRow,
    Head,
    RecordBatch,
    Revision,
)
from motifd.store.store import Store
from motifd.store.view import View
from motifd.store.writes import Writes

__all__ = [
    "MSPS",
    "AlertTally",
    "Channel",
    "Checkpoint",
    "FeederRow",
    "Head",
    "NoRoomError",
    "RecordBatch",
    "Revision",
    "Store",
    "StoreError",
    "View",
    "Writes",
]
