"""The known answers, by `mine` and through a running daemon."""

import hashlib
import json
import shlex

import msgspec
import pytest

from tests.fixtures import SHARED, require
from tests.rig import Daemon, motifd

ANSWERS = SHARED / "answers.json"
CASES = json.loads(ANSWERS.read_text()) if ANSWERS.exists() else []
CASES = CASES["cases"] if isinstance(CASES, dict) else CASES
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["args"])


class Line(msgspec.Struct):
    pattern: list[str]
    support: int


def assert_matches(output, case):
    found = msgspec.json.Decoder(Line).decode_lines(output)
    supports = [each.support for each in found]
    assert (len(found), sum(supports)) == (case["patterns"], case["support_sum"])
    assert supports == sorted(supports, reverse=True)
    if "sha256" in case:
        lines = sorted(f"{each.support}\t{' '.join(each.pattern)}\n".encode() for each in found)
        assert hashlib.sha256(b"".join(lines)).hexdigest() == case["sha256"]


def test_there_are_answers():
    require(CASES, "the known answers in ../shared")
    assert all(case["patterns"] for case in CASES)


@each_case
def test_mine(case, data):
    assert_matches(motifd("mine", *shlex.split(case["args"]), "--json", cwd=data).stdout, case)


@pytest.mark.parametrize("case", CASES[6:], ids=lambda case: case["args"])
def test_live(case, data, daemon):
    arguments = shlex.split(case["args"])
    uncapped = [] if "--max-length" in arguments else ["--max-length", "none"]
    bias = arguments[arguments.index("--bias") :][:2] if "--bias" in arguments else []
    daemon.cli("feed", "s", *arguments, *uncapped, cwd=data)
    assert_matches(daemon.cli("patterns", "s", *bias, "--json").stdout, case)


def test_documents_live_then_from_the_store_then_after_a_restart(data, tmp_path, broker):
    cases = {f"s{number}": case for number, case in enumerate(CASES[:6])}
    with Daemon(tmp_path, broker) as daemon:
        for name, case in cases.items():
            daemon.cli("feed", name, *shlex.split(case["args"]), cwd=data)
            assert_matches(daemon.cli("patterns", name, "--json").stdout, case)
        daemon.stop()
        for name, case in cases.items():
            assert_matches(motifd("patterns", name, "--json", "--state", daemon.state).stdout, case)
        daemon.start()
        for name, case in cases.items():
            assert_matches(daemon.cli("patterns", name, "--json").stdout, case)
