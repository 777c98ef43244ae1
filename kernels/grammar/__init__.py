"""Frequent grammars: the bias language, the search through a bias's refinements, and parsers."""

from collections.abc import Mapping
from pathlib import Path

from motifd.kernels.errors import MotifdError
from motifd.kernels.grammar.bias import Bias
from motifd.kernels.grammar.engine import Cancelled, Runaway
from motifd.kernels.grammar.miner import GrammarMiner, mine
from motifd.kernels.grammar.misfit import misfit

__all__ = [
    "Bias",
    "Cancelled",
    "GrammarMiner",
    "Runaway",
    "mine",
    "misfit",
    "parse_bias",
    "preset_names",
    "preset_source",
]

_PRESETS = Path(__file__).with_name("presets")


def preset_names() -> list[str]:
    return sorted(path.stem for path in _PRESETS.glob("*.bias"))


def preset_source(name: str) -> str:
    if name not in preset_names():
        raise MotifdError(
            f"there is no preset {name!r}; give a .bias file or one of {', '.join(preset_names())}"
        )
    return (_PRESETS / f"{name}.bias").read_text(encoding="utf-8")


def parse_bias(source: str, *, name: str, parameters: Mapping[str, int] = {}) -> Bias:
    """Read a bias. Parameters that it does not declare are ignored."""
    from motifd.kernels.grammar.parser import read_bias  # lark is slow to import

    return read_bias(source, name, parameters)
