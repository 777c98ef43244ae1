from motifd.kernels.alerts.model import Finding, Observations, Standard
from motifd.kernels.arrays import Snapshot

class Detector:
    """Judges record by record, so its findings do not depend on how the records are batched."""

    def __init__(self, snapshot: Snapshot | None = None) -> None: ...
    def observe(self, records: Observations, standard: Standard) -> tuple[list[Finding], list[int]]:
        """The findings, and the records that a later finding may give as its example."""

    @property
    def examples(self) -> list[int]:
        """The records that a later finding may still give as its example."""

    @property
    def last_arrival(self) -> int: ...
    def quiet(self, wall_time: int, standard: Standard) -> Finding | None:
        """A finding if records used to arrive steadily, and have stopped. Nothing changes."""

    @property
    def nbytes(self) -> int: ...
    def save(self) -> Snapshot: ...
