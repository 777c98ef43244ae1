"""Engines that count far faster than CYK, for the biases whose structure allows it."""

from motifd.kernels.grammar.fast.analysis import choose_engine, chosen_tokens, may_omit_choices
from motifd.kernels.grammar.fast.explanation import Explanation, explain

__all__ = ["Explanation", "choose_engine", "chosen_tokens", "explain", "may_omit_choices"]
