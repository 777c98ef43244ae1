"""Any history of a window gives the brute-force patterns, on every route."""

import random

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from tests.kernels.msp.model import Model

COUNTS = ("documents", "occurrences")

tokens = st.integers(0, 2)
periodic = st.builds(
    lambda period, length: (period * length)[:length],
    st.lists(tokens, min_size=1, max_size=3),
    st.integers(0, 14),
)
keys = st.none() | st.integers(0, 2)
records = st.lists(st.tuples(keys, st.lists(tokens, max_size=6) | periodic), max_size=4)
thresholds = st.integers(1, 6)


class MovingWindow(RuleBasedStateMachine):
    @initialize(
        count=st.sampled_from(COUNTS),
        linked=st.booleans(),
        max_length=st.none() | st.integers(1, 6),
        min_length=st.sampled_from([1, 1, 3]),
    )
    def start(self, **options):
        self.model = Model(**options)

    @rule(records=records)
    def append(self, records):
        self.model.update(records)

    @rule(records=records, expired=st.integers(0, 5), min_support=st.none() | thresholds)
    def slide(self, records, expired, min_support):
        self.model.update(records, expired, min_support)

    @rule(min_support=thresholds)
    def change_threshold(self, min_support):
        self.model.update(min_support=min_support)

    @rule()
    def restart(self):
        self.model.restart()

    @rule(phrase=st.lists(st.integers(0, 3), min_size=1, max_size=8))
    def find(self, phrase):
        self.model.check_phrase(phrase)

    @invariant()
    def equals_brute_force(self):
        self.model.check_patterns()


TestMovingWindow = MovingWindow.TestCase
TestMovingWindow.settings = settings(stateful_step_count=30)


def wander(seed, count, linked, steps, longest_record):
    """Slide a window over keys that each repeat one tune, with a few wrong notes."""
    rng = random.Random(seed)
    model = Model(count, linked, rng.choice([None, None, 3, 8, 100]))
    alphabet, noise = rng.randint(1, 4), rng.choice([0, 0.01, 0.1, 1])
    tune = rng.choices(range(alphabet), k=rng.choice([1, 2, 3, 5, longest_record]))
    beats = [0] * rng.randint(1, 4)
    window = rng.randint(2, 4 + 200 // longest_record)

    def record():
        key, length = rng.randrange(len(beats)), rng.randint(0, longest_record)
        beats[key] += length
        notes = [tune[beat % len(tune)] for beat in range(beats[key] - length, beats[key])]
        return key, [rng.randrange(alphabet) if rng.random() < noise else n for n in notes]

    for _ in range(steps):
        new = [record() for _ in range(rng.randint(0, 3))]
        expired = max(0, len(model.window) + len(new) - window)
        model.update(new, expired, rng.randint(1, 5) if rng.random() < 0.15 else None)
        model.check_patterns()
        model.check_phrase(rng.choices(range(alphabet), k=rng.randint(1, 5)))
        if rng.random() < 0.05:
            model.restart()


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize(
    ("longest_record", "seeds", "steps"), [(3, 20, 60), (25, 12, 30), (150, 8, 10)]
)
def test_nearly_periodic_input(count, linked, longest_record, seeds, steps):
    for seed in range(seeds):
        wander(seed, count, linked, steps, longest_record)
