"""Stores that earlier versions wrote must open, and so must one whose checkpoint is of no use.

If a test here fails after a change to a kernel's snapshot, count up LAYOUT in kernels/arrays.py.
Do not write the fixture again.
"""

import json
import lzma

import lmdb
import msgspec
import pytest

from motifd.store import Store, Writes
from motifd.store.schema import FORMAT
from tests.rig import Daemon, motifd
from tests.store.make_fixture import FIXTURES, STREAMS, feed


def untouched(state):
    pass


def of_another_layout(state):
    with Store(state) as store:
        writes = Writes()
        with store.read() as view:
            for name in STREAMS:
                writes.checkpoint(name, msgspec.structs.replace(view.checkpoint(name), layout=0), 0)
        store.commit(writes)
    return "another version wrote its checkpoint"


def with_damaged_chunks(state):
    with (
        lmdb.open(str(state), max_dbs=1, lib_version=0, map_size=1 << 26) as environment,
        environment.begin(environment.open_db(b"chunks"), write=True) as transaction,
    ):
        for place, chunk in list(transaction.cursor()):
            transaction.put(place, b"\xff" + chunk[1:])
    return "reading its records again"


CASES = [(version, untouched) for version in range(1, FORMAT + 1)]
CASES += [(FORMAT, of_another_layout), (FORMAT, with_damaged_chunks)]


@pytest.mark.parametrize(("version", "alter"), CASES)
async def test_it_opens_with_the_same_results_and_goes_on(tmp_path, version, alter):
    daemon = Daemon(tmp_path)
    daemon.state.mkdir()
    packed = (FIXTURES / f"format-{version}.mdb.xz").read_bytes()
    (daemon.state / "data.mdb").write_bytes(lzma.decompress(packed))
    expected = json.loads((FIXTURES / f"format-{version}.json").read_text())
    warning = alter(daemon.state)

    with daemon:
        assert await feed(daemon, ()) == expected
        assert not warning or daemon.log.count(warning) == len(STREAMS)
        await feed(daemon, range(340, 400))
        daemon.stop()
    assert "ERROR" not in daemon.log
    checked = motifd("check", "--state", daemon.state)
    assert checked.stdout.count("all agree") >= 2 * len(STREAMS)
    assert not checked.stderr  # a new checkpoint has taken the place of a useless one
