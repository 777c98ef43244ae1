"""A window kept as plain lists, beside pair structures that must agree with brute force."""

import math

import numpy as np

from motifd.kernels.msp import PairStructure, mine, scan
from tests.kernels.msp.support import as_dict, delta_of, links_of, replay
from tests.reference.msp import maximal_patterns, support

# Always rebuild, never rebuild, give up halfway through some updates, and the default.
PATIENCES = (0, math.inf, 0.05, 1)


class Model:
    def __init__(self, count, linked, max_length, min_length=1):
        self.count, self.linked = count, linked
        self.options = {
            "occurrences": count == "occurrences",
            "max_length": max_length,
            "min_length": min_length,
        }
        self.window = []  # of (key, tokens)
        self.min_support = 2
        self.structures = [PairStructure(linked=linked, **self.options) for _ in PATIENCES]
        self.replayed = [{} for _ in PATIENCES]

    def update(self, records=(), expired=0, min_support=None):
        """Move the window by (key, tokens) records. A key of None makes a sequence of one."""
        expired = min(expired, len(self.window))
        self.min_support = min_support or self.min_support
        del self.window[:expired]
        held = len(self.window)
        for key, tokens in records:
            self.window.append((key if self.linked and key is not None else object(), tokens))
        delta = delta_of([tokens for _, tokens in records], self.links()[held:], expired)
        for structure, patience, replayed in zip(
            self.structures, PATIENCES, self.replayed, strict=True
        ):
            structure.patience = patience
            replay(replayed, structure.update(delta, self.min_support))

    def restart(self):
        self.structures = [
            PairStructure.restore({name: array.copy() for name, array in each.save().items()})
            for each in self.structures
        ]

    def links(self):
        return links_of([key for key, _ in self.window])

    def whole(self):
        return delta_of([tokens for _, tokens in self.window], self.links())

    def sequences(self):
        """For each sequence, its tokens and the record that each came in."""
        sequences = {}
        for index, (key, record) in enumerate(self.window):
            tokens, origins = sequences.setdefault(key, ([], []))
            tokens += record
            origins += [index] * len(record)
        return list(sequences.values())

    def check_patterns(self):
        sequences = [tokens for tokens, _ in self.sequences()]
        found = maximal_patterns(
            sequences, self.min_support, self.count, self.options["max_length"]
        )
        expected = {run: n for run, n in found.items() if len(run) >= self.options["min_length"]}
        assert as_dict(mine(self.whole(), self.min_support, **self.options)) == expected
        for structure, replayed in zip(self.structures, self.replayed, strict=True):
            assert as_dict(structure.patterns()) == expected
            assert replayed == expected
            assert len(structure) == len(expected)

    def check_phrase(self, phrase):
        sequences = [tokens for tokens, _ in self.sequences()]
        records = {
            origins[start]
            for tokens, origins in self.sequences()
            for start in range(len(tokens))
            if tokens[start : start + len(phrase)] == phrase
        }
        sought = np.array(phrase, np.uint32)
        scanned = scan(self.whole(), sought, occurrences=self.options["occurrences"])
        for found, disjoint, holders in [scanned, *(s.find(sought) for s in self.structures)]:
            assert found == support(sequences, phrase, self.count)
            assert disjoint == support(sequences, phrase, "occurrences")
            assert holders.tolist() == sorted(records)
