from motifd.kernels.grammar.cyk.program import Program
from motifd.kernels.grammar.cyk.trie import Trie
from motifd.kernels.grammar.engine import Corpus, Engine, Watch

class CykEngine(Engine):
    def __init__(
        self, program: Program, corpus: Corpus, watch: Watch, *, share_substrings: bool = True
    ) -> None: ...
    @property
    def trie(self) -> Trie: ...
