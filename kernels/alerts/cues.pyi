from motifd.kernels.arrays import UInt32s, UInt64s
from motifd.kernels.text.vocabulary import Vocabulary

def keys_of(vocabulary: Vocabulary, tokens: UInt32s, mark_values: bool) -> UInt64s:
    """Each token's hash. The lowest bit is clear for a value, such as a number, and else set."""

def pattern_id(hashes: list[int]) -> int:
    """As `Vocabulary.hash_runs`, for tokens that the vocabulary may have let go."""
