"""Picks the engine for a bias, from the structure of its grammar alone."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from motifd.kernels.grammar.bias import Bias
from motifd.kernels.grammar.engine import Corpus, Engine, Watch
from motifd.kernels.grammar.family import Family
from motifd.kernels.grammar.fast.automata import Language
from motifd.kernels.grammar.fast.cases import Cases
from motifd.kernels.grammar.fast.chain_index import ChainIndex
from motifd.kernels.grammar.fast.chain_plan import ChainPlan, plan_chain
from motifd.kernels.grammar.fast.chains import Chains
from motifd.kernels.grammar.fast.forest import Forest
from motifd.kernels.grammar.fast.formula_plan import FormulaPlan, plan_formulas
from motifd.kernels.grammar.fast.formulas import Formulas
from motifd.kernels.grammar.fast.itemsets import Itemsets
from motifd.kernels.grammar.fast.lengths import Shape
from motifd.kernels.grammar.fast.subsequences import SubsequenceIndex, Subsequences
from motifd.kernels.grammar.fast.subtrees import Embedded, Induced
from motifd.kernels.grammar.fast.tree_plan import TreePlan, plan_tree

Plan: TypeAlias = TreePlan | ChainPlan | FormulaPlan

PLANNERS: dict[str, Callable[[Family, Language], Plan]] = {
    "trees": plan_tree,
    "chains": plan_chain,
    "formulas": plan_formulas,
}
ENGINES: dict[str, tuple[Callable[..., object], Callable[..., Engine]]] = {
    "eclat": (SubsequenceIndex, Itemsets),
    "subsequences": (SubsequenceIndex, Subsequences),
    "chains": (ChainIndex, Chains),
    "induced-trees": (Forest, Induced),
    "embedded-trees": (Forest, Embedded),
    "formulas": (Cases, Formulas),
}


class Analysis(NamedTuple):
    engine: str
    """A key of ENGINES, or `cyk`."""
    plan: Plan | None
    obstacles: dict[str, str]
    """Why each planner that was tried did not fit."""

    def start(self, corpus: Corpus, watch: Watch) -> Engine:
        index, engine = ENGINES[self.engine]
        return engine(index(self.plan, corpus, watch), corpus, watch)


@lru_cache(maxsize=32)
def analyse(bias: Bias) -> Analysis:
    family = Family(bias)
    obstacles = {}
    for name, planner in PLANNERS.items():
        try:
            plan = planner(family, Language(bias, bias.literals))
        except Shape as obstacle:
            obstacles[name] = str(obstacle)
        else:
            return Analysis(_engine(bias, plan), plan, obstacles)
    return Analysis("cyk", None, obstacles)


def choose_engine(bias: Bias) -> Callable[[Corpus, Watch], Engine] | None:
    """What starts the fastest engine on a corpus, or None if only the general one will do."""
    analysis = analyse(bias)
    return None if analysis.plan is None else analysis.start


def chosen_tokens(bias: Bias) -> Literal["adjacent", "present", "unknown"]:
    """What is sure of the tokens in a grammar's choices, in any sequence that supports it.

    If they are adjacent, what comes before them makes no difference.
    """
    plan = analyse(bias).plan
    if isinstance(plan, ChainPlan) and plan.is_adjacent and not bias.sorted:
        return "adjacent"
    return "present" if isinstance(plan, ChainPlan | TreePlan) else "unknown"


def may_omit_choices(bias: Bias) -> bool:
    """Whether a choice between two others of its production can go without any loss of support."""
    return analyse(bias).engine in ("eclat", "subsequences", "embedded-trees")


def _engine(bias: Bias, plan: Plan) -> str:
    if isinstance(plan, TreePlan):
        return "embedded-trees" if plan.embedded else "induced-trees"
    if isinstance(plan, FormulaPlan):
        return "formulas"
    if not plan.skips_freely:
        return "chains"
    return "eclat" if bias.sorted and plan.adds_single_tokens else "subsequences"
