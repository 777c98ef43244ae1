from motifd.kernels.grammar.engine import Corpus, Watch
from motifd.kernels.grammar.fast.chain_plan import ChainPlan
from motifd.kernels.grammar.fast.growth import Index

class ChainIndex(Index):
    def __init__(self, plan: ChainPlan, corpus: Corpus, watch: Watch) -> None: ...
