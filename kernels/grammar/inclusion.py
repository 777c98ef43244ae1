"""Containment between patterns, for a bias that declares one with `contains`."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from motifd.kernels.arrays import Flags, Int64s, UInt32s
from motifd.kernels.columns import gather_runs
from motifd.kernels.grammar.bias import Containment
from motifd.kernels.grammar.containment import Shrinker, SubsequenceFinder, are_trees
from motifd.kernels.grammar.engine import Watch

_Nodes: TypeAlias = list[tuple[int, int]]
"""A tree in preorder: each node's label, and the index just past its descendants."""


def contained_by_pattern(
    kind: Containment,
    tokens: UInt32s,
    ends: Int64s,
    supports: Int64s,
    *,
    closed: bool,
    brackets: tuple[int, int],
    watch: Watch,
) -> Flags:
    """Flag the patterns that lie in a longer one; if `closed`, in one of the same support."""
    shrinker = Shrinker(kind, tokens, ends, supports, closed, brackets, watch)
    flags = shrinker.flags
    if not shrinker.is_complete:
        # The family has holes, as with a bounded gap. Containment is transitive, so it is enough
        # to compare the patterns that are left, and each kind implies a subsequence.
        rows = np.flatnonzero(~flags)
        tokens, ends = gather_runs(tokens, ends, rows)
        groups = np.unique(supports[rows] * closed, return_inverse=True)[1]
        confirm = None if kind == "subsequences" else _test(kind, tokens, ends, brackets)
        flags[rows] = SubsequenceFinder(tokens, ends, groups, confirm, watch).flags
    return flags


def _test(
    kind: Containment, tokens: UInt32s, ends: Int64s, brackets: tuple[int, int]
) -> Callable[[int, int], bool]:
    patterns: list[list[int]] = [each.tolist() for each in np.split(tokens, ends[:-1])]
    if kind == "substrings":
        texts = [" ".join(["", *map(str, pattern), ""]) for pattern in patterns]
        return lambda small, large: texts[small] in texts[large]
    trees = [
        _nodes(pattern, brackets) if is_tree else []
        for pattern, is_tree in zip(patterns, are_trees(tokens, ends, brackets), strict=False)
    ]

    def confirm(small: int, large: int) -> bool:
        if not patterns[small]:
            return bool(trees[large])
        return bool(trees[small]) and _is_subtree(trees[small], trees[large], kind != "subtrees")

    return confirm


def _nodes(pattern: list[int], brackets: tuple[int, int]) -> _Nodes:
    nodes: _Nodes = []
    opened: list[int] = []
    for token in pattern:
        if token == brackets[1]:
            node = opened.pop()
            nodes[node] = (nodes[node][0], len(nodes))
        elif token != brackets[0]:
            opened.append(len(nodes))
            nodes.append((token, 0))
    return nodes


def _is_subtree(small: _Nodes, large: _Nodes, embedded: bool) -> bool:
    """From the leaves up, find the nodes of `large` at which each node of `small` can stand."""
    places: dict[int, list[int]] = {}

    def fits(node: int, place: int) -> bool:
        allowed = range(place + 1, large[place][1]) if embedded else _children(large, place)
        free = place + 1
        for child in _children(small, node):  # each takes the place that ends soonest
            stops = [large[at][1] for at in places[child] if at >= free and at in allowed]
            if not stops:
                return False
            free = min(stops)
        return True

    for node, (label, _) in reversed(list(enumerate(small))):
        places[node] = [at for at, each in enumerate(large) if each[0] == label and fits(node, at)]
    return bool(places[0])


def _children(nodes: _Nodes, node: int) -> list[int]:
    children, child = [], node + 1
    while child < nodes[node][1]:
        children.append(child)
        child = nodes[child][1]
    return children
