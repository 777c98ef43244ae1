"""A brute-force miner for each preset's kind of pattern. None of them knows of grammars."""

import itertools
from collections import Counter


def frequent(counts, min_support):
    return {pattern: count for pattern, count in counts.items() if count >= min_support}


def substrings(sequences, min_support):
    counts = Counter()
    for each in sequences:
        cuts = itertools.combinations(range(len(each) + 1), 2)
        counts.update({tuple(each[start:stop]) for start, stop in cuts})
    return frequent(counts, min_support)


def is_substring(small, large):
    return any(large[at : at + len(small)] == small for at in range(len(large)))


def is_subsequence(small, large, max_gap=None):
    ends = [at for at, token in enumerate(large) if token == small[0]]
    for wanted in small[1:]:
        ends = [
            at
            for at, token in enumerate(large)
            if token == wanted
            and any(end < at and (max_gap is None or at - end - 1 <= max_gap) for end in ends)
        ]
    return bool(ends)


def grown(sequences, min_support, seeds, larger, holds):
    """Level by level, as every frequent pattern comes from a smaller frequent one."""
    found = {}
    waiting = [(seed, sequences) for seed in seeds]
    for pattern, candidates in waiting:
        holders = [each for each in candidates if holds(pattern, each)]
        if len(holders) >= min_support:
            found[pattern] = len(holders)
            waiting += [(each, holders) for each in larger(pattern)]
    return found


def common_tokens(sequences, min_support):
    return sorted(
        frequent(Counter(token for each in sequences for token in set(each)), min_support)
    )


def subsequences(sequences, min_support, max_gap=None):
    seeds = [(token,) for token in common_tokens(sequences, min_support)]
    return grown(
        sequences,
        min_support,
        seeds,
        lambda pattern: [pattern + seed for seed in seeds],
        lambda pattern, sequence: is_subsequence(pattern, sequence, max_gap),
    )


def itemsets(sequences, min_support):
    seeds = [(token,) for token in common_tokens(sequences, min_support)]
    return grown(
        list(map(set, sequences)),
        min_support,
        seeds,
        lambda pattern: [pattern + seed for seed in seeds if seed[0] > pattern[-1]],
        lambda pattern, basket: basket.issuperset(pattern),
    )


def token_sets(sequences, min_support, holds):
    """Over every proper subset of the tokens."""
    tokens = common_tokens(sequences, 1)
    subsets = (each for size in range(len(tokens)) for each in itertools.combinations(tokens, size))
    counts = {each: sum(holds(set(each), set(row)) for row in sequences if row) for each in subsets}
    return frequent(counts, min_support)


def supersets(sequences, min_support):
    return token_sets(sequences, min_support, set.issuperset)


def disjunctions(sequences, min_support):
    return token_sets(sequences, min_support, lambda tokens, row: not tokens.isdisjoint(row))


def as_tree(tokens):
    """(label, children)"""
    stack = [[None]]
    for token in tokens:
        if token == ")":
            label, *children = stack.pop()
            stack[-1].append((label, tuple(children)))
        elif token != "(":
            stack.append([token])
    return stack[0][1]


def as_tokens(tree):
    return ("(", tree[0], *itertools.chain.from_iterable(map(as_tokens, tree[1])), ")")


def fits(wanted, forest, embedded):
    """Whether the trees `wanted` are found, in order, at the roots of `forest` or below."""
    if not wanted or not forest:
        return not wanted
    (label, children), rest = forest[0], forest[1:]
    if (
        label == wanted[0][0]
        and fits(wanted[0][1], children, embedded)
        and fits(wanted[1:], rest, embedded)
    ):
        return True
    return fits(wanted, children + rest if embedded else rest, embedded)


def is_subtree(small, large, embedded):
    return fits((small,), (large,), embedded) or any(
        is_subtree(small, child, embedded) for child in large[1] if not embedded
    )


def subtrees(sequences, min_support, embedded=False):
    leaves = [(token, ()) for token in common_tokens(sequences, min_support) if token not in "()"]

    def larger(tree):
        """With a new last node, in preorder."""
        label, children = tree
        deeper = [(*children[:-1], last) for last in larger(children[-1])] if children else []
        return [(label, each) for each in [(*children, leaf) for leaf in leaves] + deeper]

    found = grown(
        list(map(as_tree, sequences)),
        min_support,
        leaves,
        larger,
        lambda pattern, tree: is_subtree(pattern, tree, embedded),
    )
    return {as_tokens(tree): support for tree, support in found.items()}
