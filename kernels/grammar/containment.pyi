from collections.abc import Callable

from motifd.kernels.arrays import Flags, Int64s, UInt32s, UInt64s
from motifd.kernels.grammar.engine import Watch
from motifd.kernels.grammar.tree import Tree

def positions_in(known: UInt64s, ids: UInt64s) -> Int64s: ...
def contained_by_refinement(
    tree: Tree, nodes: Int64s, ids: UInt64s, supports: Int64s | None
) -> Flags: ...
def are_trees(tokens: UInt32s, ends: Int64s, brackets: tuple[int, int]) -> list[bool]: ...

class Shrinker:
    flags: Flags
    is_complete: bool
    def __init__(
        self,
        kind: str,
        tokens: UInt32s,
        ends: Int64s,
        supports: Int64s,
        closed: bool,
        brackets: tuple[int, int],
        watch: Watch,
    ) -> None: ...

class SubsequenceFinder:
    flags: Flags
    def __init__(
        self,
        tokens: UInt32s,
        ends: Int64s,
        groups: Int64s,
        confirm: Callable[[int, int], bool] | None,
        watch: Watch,
    ) -> None: ...
