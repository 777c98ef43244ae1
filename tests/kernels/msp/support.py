"""Conversions between plain lists and the kernel's arrays."""

import numpy as np

from motifd.kernels.arrays import Delta


def delta_of(records, links=None, expired=0):
    return Delta(
        expired,
        np.array(links or [0] * len(records), np.uint32),
        np.array([len(record) for record in records], np.uint32),
        np.array([token for record in records for token in record], np.uint32),
    )


def as_dict(runs):
    tokens, ends = runs.tokens.tolist(), runs.ends.tolist()
    patterns = [tuple(tokens[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
    assert len(set(patterns)) == len(patterns)
    return dict(zip(patterns, runs.supports.tolist(), strict=True))


def replay(patterns, changes):
    """Apply one update's changes to a dict of patterns, checking that each is a real change."""
    added, removed, updated = map(as_dict, changes)
    assert not added.keys() & patterns.keys()
    for pattern, support in removed.items():
        assert patterns.pop(pattern) == support
    for pattern, support in updated.items():
        assert patterns[pattern] != support
    patterns.update(added | updated)


def links_of(keys):
    """For each record, how far back the last one with its key is. None links to nothing."""
    links, latest = [], {}
    for index, key in enumerate(keys):
        links.append(0 if key is None else index - latest.get(key, index))
        latest[key] = index
    return links
