"""The store by itself: what it does with files that are not as it left them, and with readers."""

import contextlib
import subprocess
import sys

import lmdb
import msgspec
import numpy as np
import pytest

from motifd.store import RecordBatch, Store, StoreError, Writes
from motifd.store.schema import FORMAT, key

RECORDS = [f"record {number} " + "x" * 200 for number in range(3000)]


def put_records(store, first=0, records=RECORDS):
    writes = Writes()
    writes.records("s", RecordBatch(first, 0, records))
    store.commit(writes)


def records_in(folder):
    with Store(folder) as store, store.read() as view:
        return [record for batch in view.batches("s", 0) for record in batch.records]


@pytest.fixture
def folder(tmp_path):
    with Store(tmp_path) as store:
        put_records(store)
    return tmp_path


@pytest.mark.parametrize("readonly", [False, True])
@pytest.mark.parametrize("size", [0, 100, 8192, 40_000, -5000])
def test_a_truncated_store_is_refused_and_left_as_it_is(folder, size, readonly):
    data = folder / "data.mdb"
    data.write_bytes(rest := data.read_bytes()[:size])
    with pytest.raises(StoreError, match=r"damaged.*restore a backup"):
        Store(folder, readonly=readonly)
    assert data.read_bytes() == rest


def test_another_kind_of_file_is_refused(tmp_path):
    lmdb.open(str(tmp_path), lib_version=0).close()
    with pytest.raises(StoreError, match="not a motifd store"):
        Store(tmp_path)
    (tmp_path / "data.mdb").write_bytes(b"junk" * 10_000)
    with pytest.raises(StoreError, match="damaged"):
        Store(tmp_path)


def test_a_newer_format_is_refused(folder):
    with lmdb.open(str(folder), max_dbs=1, lib_version=0) as environment:
        meta = environment.open_db(b"meta")
        with environment.begin(meta, write=True) as transaction:
            transaction.put(key("format"), msgspec.msgpack.encode(FORMAT + 1))
    with pytest.raises(StoreError, match="upgrade motifd"):
        Store(folder)


def test_one_flipped_bit_is_noticed(folder):
    data = folder / "data.mdb"
    data.write_bytes(data.read_bytes().replace(b"record 1500 ", b"record 1501 "))
    with pytest.raises(StoreError, match="checksum"):
        records_in(folder)


def test_a_reader_finds_no_store_and_makes_none(tmp_path):
    with pytest.raises(StoreError, match="there is no store"):
        Store(tmp_path, readonly=True)
    assert not list(tmp_path.iterdir())


def test_a_folder_with_other_uses_keeps_its_permissions(tmp_path):
    (tmp_path / "notes.txt").touch()
    tmp_path.chmod(0o755)
    Store(tmp_path).close()
    modes = [path.stat().st_mode & 0o777 for path in (tmp_path, tmp_path / "data.mdb")]
    assert modes == [0o755, 0o600]


READER = """
import pathlib, sys
from motifd.store import Store
store = Store(pathlib.Path(sys.argv[1]), readonly=True)
while True:
    with store.read() as view:
        print(sum(len(batch.records) for batch in view.batches("s", 0)), flush=True)
        input()
"""


@contextlib.contextmanager
def reader(folder):
    """Another process, which sits in a transaction until it is sent a line."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", READER, folder], **pipes) as process:
        try:
            assert int(process.stdout.readline()) == len(RECORDS)
            yield process
        finally:
            process.kill()


def test_a_dead_reader_stops_pinning_pages(folder):
    def growth():
        before = store.nbytes
        for _ in range(10):
            put_records(store)
        return store.nbytes - before

    with Store(folder) as store:
        with reader(folder):
            pass
        pinned = growth()
        store.forget_dead_readers()
        assert growth() < pinned / 5


def test_a_reader_follows_the_store_as_it_outgrows_its_map(folder):
    with Store(folder) as store, reader(folder) as process:
        put_records(store, len(RECORDS), ["y" * (1 << 20)] * 80)
        process.stdin.write(b"\n")
        assert int(process.stdout.readline()) == len(RECORDS) + 80


def test_a_checkpoint_replaces_the_last(folder):
    with Store(folder) as store:
        for length in (1_100_000, 0, 7):
            store.write_checkpoint("s", 1, {}, {"a": np.arange(length)}, 0)
            with store.read() as view:
                arrays = view.arrays("s", view.checkpoint("s"))
            assert arrays["a"].tolist() == list(range(length))
