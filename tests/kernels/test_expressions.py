import pytest

from motifd.kernels.expressions import compile_expression


@pytest.mark.parametrize(
    "pattern", [r"[a-f]{32}-[a-f]{32}-(?:\d{64}){2}-\w{40}", r"\{99999999\}", "(a{1,999}){1,999}"]
)
def test_ordinary_repeats_compile(pattern):
    assert compile_expression(pattern).pattern == pattern


@pytest.mark.parametrize(
    "pattern", ["a{100000000}", "(a{999}[)]){999}", "(?x)(a{999}) {999,}", "a" * 200_000]
)
def test_what_would_unroll_without_end_is_refused(pattern):
    with pytest.raises(ValueError, match="too l"):
        compile_expression(pattern)
