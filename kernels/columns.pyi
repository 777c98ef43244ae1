from motifd.kernels.arrays import Int64s, UInt32s
from motifd.kernels.patterns import Patterns

def gather_runs(tokens: UInt32s, ends: Int64s, rows: Int64s) -> tuple[UInt32s, Int64s]:
    """The tokens and ends of the given rows alone, in that order."""

class JsonWriter:
    def __init__(self, patterns: Patterns) -> None: ...
    def write(self, rows: Int64s, terminator: bytes) -> bytes:
        """Each of the rows as a JSON object, followed by the terminator."""
