from collections.abc import Callable

from motifd.kernels.arrays import Int64s, UInt64s
from motifd.kernels.grammar.engine import Engine, Space, Watch
from motifd.kernels.grammar.tree import Border, Tree

class Search:
    def __init__(
        self,
        space: Space,
        tree: Tree,
        border: Border | None,
        *,
        hashes: UInt64s,
        masks: UInt64s,
        min_support: int,
        watch: Watch,
        templates: int,
        omissible: bool,
        unreachable: Callable[[list[tuple[int, int, int]]], bool] | None,
    ) -> None: ...
    @property
    def enumerated(self) -> int: ...
    def mine(self, engine: Engine, threads: int = 1) -> None: ...

class Cursor:
    def __init__(self, space: Space, engine: Engine, hashes: UInt64s) -> None: ...
    def enter(self, site: int, production: int, values: int) -> None: ...
    def leave(self) -> None: ...
    def supports(self) -> Int64s: ...
