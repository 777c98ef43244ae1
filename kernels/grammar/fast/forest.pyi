from motifd.kernels.grammar.engine import Corpus, Watch
from motifd.kernels.grammar.fast.growth import Index
from motifd.kernels.grammar.fast.tree_plan import TreePlan

class Forest(Index):
    def __init__(self, plan: TreePlan, corpus: Corpus, watch: Watch) -> None: ...
