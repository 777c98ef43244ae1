from motifd.kernels.arrays import Delta, Int64s, Snapshot, UInt32s
from motifd.kernels.msp.runs import RunChanges, Runs

def mine(
    delta: Delta,
    min_support: int,
    *,
    occurrences: bool,
    max_length: int | None,
    min_length: int = 1,
) -> Runs:
    """The maximal patterns of one batch of records, by the fastest route. Nothing is kept."""

class PairStructure:
    """The maximal patterns of a moving window. One thread at a time may use it."""

    patience: float
    """How many rebuilds' worth of work or garbage an update may take on. Normally 1.

    It never changes a result: 0 always rebuilds, and infinity never does.
    """

    def __init__(
        self, *, occurrences: bool, max_length: int | None, min_length: int = 1, linked: bool
    ) -> None:
        """`linked=False` promises that every record is a sequence of its own."""

    def update(self, delta: Delta, min_support: int) -> RunChanges:
        """Move the window and the threshold. An empty delta moves only the threshold."""

    def patterns(self, top: int | None = None) -> Runs:
        """All maximal patterns, or at least the `top` with the highest supports."""

    def __len__(self) -> int:
        """The number of maximal patterns."""

    def find(self, phrase: UInt32s) -> tuple[int, int, Int64s]:
        """Any phrase's support, its occurrences that share no token, and its records.

        The records are those in which an occurrence starts, as rising indexes in the window.
        """

    @property
    def nbytes(self) -> int: ...
    def save(self) -> Snapshot: ...
    @staticmethod
    def restore(snapshot: Snapshot) -> PairStructure: ...
