"""The first cases of `make fuzz`, without the sanitizers."""

import pytest

from tests.ops.fuzz import TARGETS, run_case


@pytest.mark.parametrize("target", TARGETS)
def test_damaged_input_is_mined_or_refused(target):
    outcomes = [run_case(target, seed) for seed in range(40)]
    assert outcomes.count("mined") > 10
