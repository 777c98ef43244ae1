"""Where a pattern's tokens stand among those of a passage that is known to hold it."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate, chain

import numpy as np

from motifd.kernels import grammar
from motifd.kernels.arrays import Delta

Tokens = Sequence[str]

LONGEST_RUN = 6  # records
LARGEST_TREE = 300  # tokens of a pattern; matching recurses as deep as it is


def adjacent(pattern: Tokens, tokens: Tokens) -> list[int]:
    wanted = list(pattern)
    for start, token in enumerate(tokens):
        if [token] == wanted[:1] and tokens[start : start + len(wanted)] == wanted:
            return list(range(start, start + len(wanted)))
    return []


def in_grammar(pattern: Tokens, records: Sequence[Tokens], bias: grammar.Bias) -> list[int]:
    """Places in the records' tokens, end to end."""
    tokens = list(chain.from_iterable(records))
    if bias.sorted or bias.shows_remaining:
        last = {token: place for place, token in enumerate(tokens)}
        return sorted(last[token] for token in set(pattern) if token in last)
    if bias.containment in ("subtrees", "embedded-subtrees"):
        return _in_tree(pattern, tokens, embedded=bias.containment == "embedded-subtrees")
    if len(records) > 1 and (run := _shortest_run(pattern, records, bias)):
        # The run needs both of its ends, so push each half of the pattern towards one.
        half = len(pattern) // 2
        front = _in_order(pattern[:half], tokens, run)
        back = _in_order(pattern[half:][::-1], tokens, run[::-1])[::-1]
        return front + back
    if places := adjacent(pattern, tokens):
        return places
    latest = _in_order(pattern[::-1], tokens, range(len(tokens))[::-1])
    return _in_order(pattern, tokens, range(latest[-1], len(tokens))) if latest else []


def _in_order(pattern: Tokens, tokens: Tokens, places: range) -> list[int]:
    """The first of the places that spell the pattern, or none."""
    rest = iter(places)
    found = [next((at for at in rest if tokens[at] == token), -1) for token in pattern]
    return [] if -1 in found else found


def _shortest_run(pattern: Tokens, records: Sequence[Tokens], bias: grammar.Bias) -> range:
    """The places of the fewest records in a row that the grammar accepts, the newest if several.

    A grammar can ask for more than its pattern shows, such as the same contact twice, so the
    miner is the judge: it gets each run as a sequence.
    """
    names = list(dict.fromkeys(chain.from_iterable(records)))
    numbers = {name: number for number, name in enumerate(names)}
    tokens = np.array([numbers[name] for name in chain.from_iterable(records)], np.uint32)
    starts = [0, *accumulate(map(len, records))]
    runs = [
        range(starts[first], starts[first + size])
        for size in range(1, LONGEST_RUN + 1)
        for first in reversed(range(len(records) - size + 1))
    ]
    lengths = np.array(list(map(len, runs)), np.uint32)
    joined = np.concatenate([tokens[run.start : run.stop] for run in runs])
    miner = grammar.GrammarMiner(bias)
    unreachable = len(joined) + len(runs) + 1  # so that nothing is mined
    miner.update(
        Delta(0, np.zeros_like(lengths), lengths, joined), dict(enumerate(names)), unreachable
    )
    accepted = miner.find(list(pattern))[1]
    return runs[accepted[0]] if len(accepted) else range(0)


def _in_tree(pattern: Tokens, tokens: Tokens, *, embedded: bool) -> list[int]:
    """The places of the matched nodes' labels. A node is known by its opening bracket's place."""
    wanted, closings = _closings(pattern), _closings(tokens)

    def below(node: int, tree: dict[int, int], *, deep: bool = False) -> list[int]:
        """Children, or all descendants. Those that close first come first, so greed is right."""
        nodes, at = [], node + 1
        while at < tree[node]:
            nodes += [at] * (at in tree)
            at = (at if deep else tree.get(at, at)) + 1
        return sorted(nodes, key=tree.__getitem__)

    @cache
    def match(want: int, node: int) -> list[int]:
        if pattern[want + 1] != tokens[node + 1]:
            return []
        places, passed = [node + 1], node
        candidates = iter(below(node, closings, deep=embedded))
        for child in below(want, wanted):
            found = next((at for at in candidates if at > passed and match(child, at)), None)
            if found is None:
                return []
            places, passed = places + match(child, found), closings[found]
        return places

    if 0 not in wanted or len(pattern) > LARGEST_TREE:
        return []
    return next(filter(None, (match(0, node) for node in closings)), [])


def _closings(tokens: Tokens) -> dict[int, int]:
    closings, opened = {}, []
    for place, token in enumerate(tokens):
        if token == "(":
            opened.append(place)
        elif token == ")" and opened:
            closings[opened.pop()] = place
    return closings
