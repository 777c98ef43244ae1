from motifd.kernels.grammar.engine import Corpus, Watch
from motifd.kernels.grammar.fast.formula_plan import FormulaPlan

class Cases:
    def __init__(self, plan: FormulaPlan, corpus: Corpus, watch: Watch) -> None: ...
