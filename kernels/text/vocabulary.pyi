from motifd.kernels.arrays import Int64s, Snapshot, UInt32s, UInt64s

class Vocabulary:
    """The tokens in use. Ids are dense from 0, and a freed one is reused.

    Passing an id that is not in use raises ValueError, so spell a token before releasing it.
    """

    def __len__(self) -> int:
        """How many tokens are in use."""
    @property
    def id_limit(self) -> int:
        """Every id is below this. It is the most tokens that were ever in use at once."""
    @property
    def nbytes(self) -> int: ...
    def spell(self, tokens: UInt32s) -> tuple[list[str], UInt32s]:
        """The distinct tokens' texts as first met, and `tokens` renumbered into that list."""
    def hashes(self, tokens: UInt32s) -> UInt64s:
        """Each token's hash: of its text, or for a template of the text it was born with.

        It is the same on every machine and in every version.
        """
    def hash_runs(self, tokens: UInt32s, ends: Int64s) -> UInt64s:
        """The id of each run `tokens[ends[i - 1]:ends[i]]`, made from its tokens' hashes."""
    def release(self, tokens: UInt32s) -> None:
        """Give back one reference for each token. One that has none left is freed."""
    def take_respelled(self) -> UInt32s:
        """The ids in use whose text has changed since the last call. Only a template's does."""
    def save(self) -> Snapshot: ...
    def restore(self, snapshot: Snapshot) -> None: ...
