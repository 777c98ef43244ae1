from motifd.kernels.grammar.engine import Corpus, Engine, Watch
from motifd.kernels.grammar.fast.cases import Cases

class Formulas(Engine):
    def __init__(self, cases: Cases, corpus: Corpus, watch: Watch) -> None: ...
