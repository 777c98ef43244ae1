from motifd.kernels.arrays import Delta, Int64s, UInt32s

def scan(delta: Delta, phrase: UInt32s, *, occurrences: bool) -> tuple[int, int, Int64s]:
    """What `PairStructure.find` would say of these records, without building anything."""
