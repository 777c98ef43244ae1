"""Maximal sequential patterns by brute force, straight from their definition."""

from collections import Counter


def _supports_in(sequence, length, count):
    """What one sequence adds to the support of each of its runs of one length."""
    supports, free_from = Counter(), {}
    for start in range(len(sequence) - length + 1):
        run = tuple(sequence[start : start + length])
        if start >= free_from.get(run, 0):
            supports[run] += 1
            free_from[run] = start + length if count == "occurrences" else len(sequence)
    return supports


def support(sequences, phrase, count="documents"):
    """The sequences that hold the phrase, or the most occurrences of it that share no token."""
    return sum(_supports_in(each, len(phrase), count)[tuple(phrase)] for each in sequences)


def maximal_patterns(sequences, min_support, count="documents", max_length=None):
    """The support of each frequent run that lies inside no longer one."""
    maximal, length = {}, 1
    while max_length is None or length <= max_length:
        supports = Counter()
        for sequence in sequences:
            supports.update(_supports_in(sequence, length, count))
        frequent = {run: n for run, n in supports.items() if n >= min_support}
        if not frequent:
            break
        for run in frequent:
            maximal.pop(run[1:], None)
            maximal.pop(run[:-1], None)
        maximal.update(frequent)
        length += 1
    return maximal
