"""The edges of the kernel's contract: large repetitive input, memory, queries and bad deltas."""

import math

import numpy as np
import pytest

from motifd.kernels.arrays import Delta
from motifd.kernels.errors import MotifdError
from motifd.kernels.msp import PairStructure, mine
from tests.kernels.msp.support import as_dict, delta_of, links_of, replay


def documents(**options):
    return PairStructure(**{"occurrences": False, "max_length": None, "linked": False} | options)


@pytest.mark.parametrize("occurrences", [False, True])
def test_a_huge_document_and_its_copies_give_one_pattern(occurrences):
    body = np.random.default_rng(0).integers(3, 50, 200_000).tolist()
    copies = [[title, *body] for title in range(3)]
    found = mine(delta_of(copies), 2, occurrences=occurrences, max_length=None)
    assert as_dict(found) == {tuple(body): 3}

    structure, patterns = documents(occurrences=occurrences), {}
    structure.patience = math.inf
    for copy in copies:
        replay(patterns, structure.update(delta_of([copy]), 2))
    assert patterns == {tuple(body): 3}


def test_half_of_a_long_heartbeat_occurs_twice():
    beats = [2] + [0, 1] * 200_000
    found = mine(delta_of([beats]), 2, occurrences=True, max_length=None)
    assert as_dict(found) == {(0, 1) * 100_000: 2}


def test_a_capped_heartbeat_changes_phase_as_its_front_leaves():
    structure = documents(occurrences=True, max_length=256, linked=True)
    structure.update(delta_of([[0], [1]] * 12_800, [0] + [1] * 25_599), 2)
    assert as_dict(structure.patterns()) == {(0, 1) * 128: 100, (1, 0) * 128: 99}
    changes = structure.update(delta_of([[0]], [1], expired=1), 2)
    assert as_dict(changes.updated) == {(0, 1) * 128: 99, (1, 0) * 128: 100}


def test_too_many_tokens_are_refused():
    size = 2**29 + 1
    delta = Delta(0, np.zeros(1, np.uint32), np.array([size], np.uint32), np.zeros(size, np.uint32))
    with pytest.raises(MotifdError, match="set a smaller window"):
        documents().update(delta, 2)


def test_patterns_that_add_up_to_billions_of_tokens_are_refused():
    rotations = np.random.default_rng(0).integers(50, size=40_000).tolist()
    with pytest.raises(MotifdError, match="set max_length"):
        mine(delta_of([rotations * 3]), 2, occurrences=True, max_length=None)


@pytest.mark.parametrize("linked", [False, True])
def test_memory_levels_off_under_a_window(linked):
    rng, window, batch = np.random.default_rng(0), 2000, 50
    links = links_of(rng.integers(20, size=20 * window).tolist()) if linked else None
    structure, sizes = documents(linked=linked), []
    for start in range(0, 20 * window, batch):
        records = rng.zipf(1.5, (batch, 8)) % 5000
        expired = batch if start >= window else 0
        structure.update(delta_of(records, links and links[start : start + batch], expired), 10)
        sizes.append(structure.nbytes)
    assert max(sizes) <= 1.1 * max(sizes[: 3 * window // batch])


def test_equal_records_are_stored_once():
    structure = documents()
    structure.update(delta_of([range(100)] * 10_000), 2)
    assert as_dict(structure.patterns()) == {tuple(range(100)): 10_000}
    assert structure.nbytes < 10_000 * 100


@pytest.mark.parametrize(
    ("top", "tokens"), [(0, []), (1, [4]), (2, [2, 3, 4]), (3, [2, 3, 4]), (9, [0, 1, 2, 3, 4])]
)
def test_top_patterns_include_ties(top, tokens):
    structure = documents()
    structure.update(delta_of([[t] for t, n in enumerate([1, 2, 3, 3, 5]) for _ in range(n)]), 1)
    assert sorted(structure.patterns(top).tokens) == tokens


def test_a_snapshot_outlives_its_structure():
    structure = documents()
    structure.update(delta_of([range(50_000), range(1, 50_001)]), 2)
    snapshot = structure.save()
    del structure
    assert as_dict(PairStructure.restore(snapshot).patterns()) == {tuple(range(1, 50_000)): 2}


def test_nothing_in_nothing_out():
    assert as_dict(mine(delta_of([]), 1, occurrences=False, max_length=None)) == {}
    structure = PairStructure.restore(documents().save())
    assert as_dict(structure.patterns()) == {}
    assert structure.find(np.array([7], np.uint32))[0] == 0
    structure.update(delta_of([[], [7]]), 10**30)
    assert len(structure) == 0
    assert structure.find(np.array([], np.uint32))[:2] == (0, 0)


@pytest.mark.parametrize(
    ("delta", "min_support", "message"),
    [
        (delta_of([], expired=3), 2, "expires 3 records of 2"),
        (delta_of([[1]], [3]), 2, "not open"),
        (delta_of([[1]], [2], expired=1), 2, "not open"),
        (delta_of([[1]], [0, 0]), 2, "one link and one length"),
        (delta_of([[1]])._replace(tokens=np.zeros(2, np.uint32)), 2, "add up to 1"),
        (delta_of([[2**32 - 1]]), 2, "too high"),
        (delta_of([[1]]), 0, "at least 1"),
    ],
)
def test_a_refused_update_changes_nothing(delta, min_support, message):
    structure = documents(linked=True)
    structure.update(delta_of([[1, 2], [1, 2]]), 2)
    with pytest.raises(ValueError, match=message):
        structure.update(delta, min_support)
    assert as_dict(structure.update(delta_of([[1, 2]]), 2).updated) == {(1, 2): 3}
