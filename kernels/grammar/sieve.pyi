from motifd.kernels.arrays import Int64s, UInt32s

class Sieve:
    def __init__(self, tokens: UInt32s, ends: Int64s, counts: Int64s, adjacent: bool) -> None: ...
