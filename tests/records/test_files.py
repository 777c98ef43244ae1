import csv
import gzip
import os
import re
import sys
import zlib

import pytest

from motifd.clients.files import read_batches
from motifd.kernels.errors import MotifdError
from tests.records.support import extract, read, rejected_lines, settings

TEXT = "café 中文\nsecond line\n"


@pytest.fixture
def save(tmp_path):
    def save(name, data):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return save


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of stdin."""
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield writer


@pytest.mark.parametrize(
    ("name", "text", "record"),
    [
        ("a.txt", '{"text": "x"}', '{"text": "x"}'),
        ("a.log", '{"text": "x"}', {"text": "x"}),
        ("a.JSON", '["x"]', "x"),
        ("a.CSV", "text\nx", {"text": "x"}),
        ("a.tsv.1", "text\tb\nx\ty", {"text": "x", "b": "y"}),
        ("a.spmf", "1 -1 -2", ["1"]),
    ],
)
def test_the_suffix_gives_the_format(save, name, text, record):
    assert read(save(name, text)) == ([record], [])
    assert read(save(name + ".GZ", gzip.compress(text.encode()))) == ([record], [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "gb18030"])
def test_a_named_encoding_gives_the_same_records(save, encoding):
    assert read(save("a.txt", TEXT.encode(encoding)), encoding) == (TEXT.splitlines(), [])


@pytest.mark.parametrize("check_first", [True, False])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (TEXT.encode("utf-16"), "--encoding utf-16"),
        (TEXT.encode("utf-32"), "--encoding utf-32"),
        ("plain words".encode("utf-16-le"), "UTF-16"),
        (TEXT.encode("utf-16-be"), "--encoding"),
        (TEXT.encode("gb18030"), "--encoding"),
        ("中文".encode("iso-2022-jp"), "--encoding iso-2022-jp"),
        ("one\ncafé\n".encode("cp1252"), "line 2: the bytes after 'caf' are not valid UTF-8"),
        ("café".encode()[:-1], "not valid UTF-8"),
        (bytes(range(256)) * 4, "binary"),
        (b"PK\3\4 and so on", "zip archive"),
        (gzip.compress(TEXT.encode())[:-4], "cut short"),
        (gzip.compress(TEXT.encode())[:-8] + bytes(8), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_not_utf8_text_is_refused(save, data, cause, check_first):
    with pytest.raises(MotifdError, match=f"a.txt: .*{re.escape(cause)}"):
        list(read_batches(save("a.txt", data), settings(), check_first=check_first))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.txt", b"a fine line\n" * 200_000 + b"caf\xe9\n"),
        ("a.gz", gzip.compress(b"a fine line\n" * 200_000)[:-4]),
        ("a.msgpack", (b"\xd9\x64" + b"x" * 100) * 20_000 + b"\xc1"),
    ],
    ids=["encoding", "gzip", "msgpack"],
)
def test_a_late_fault_comes_before_the_first_batch(save, name, data):
    with pytest.raises(MotifdError):
        next(read_batches(save(name, data), settings()))


def test_mistakes_in_naming_a_file(tmp_path, save):
    for path, encoding, cause in [
        (tmp_path / "none", None, "no such file"),
        (tmp_path, None, "is a folder"),
        (save("a.txt", "a"), "klingon", "no text encoding"),
        (save("a.txt", "a"), "hex", "no text encoding"),
        (save("c.txt", "\ufeffé"), "cp1252", "this is UTF-8"),
        (save("b.txt", "ab".encode("utf-16-le")), "utf-16", "byte order"),
    ]:
        with pytest.raises(MotifdError, match=cause):
            read(path, encoding)


@pytest.mark.parametrize(
    ("name", "text", "given", "cause"),
    [
        ("a.jsonl", '{"msg": "a", "user": 1}', {"key": "usr"}, "choose from: msg, user"),
        ("a.jsonl", '{"body": "a"}', {}, "from: body"),
        ("a.jsonl", "plain\nlines", {}, "--format text"),
        ("a.log", "a line", {"key": "host"}, "one \\(group\\)"),
        ("a.log", "a line", {"key": r"id=(\d+)"}, "matches nothing"),
        ("a.txt", "a,b\n1,2", {"symbols": "a"}, "--format"),
        ("a.csv", "text,t\na,25/03/2024\nb,03/04/2024", {"time": "t"}, "ambiguous"),
        ("a.msgpack", "plain", {}, "not MessagePack"),
    ],
)
def test_settings_that_do_not_suit_a_file_are_refused(save, name, text, given, cause):
    with pytest.raises(MotifdError, match=cause):
        next(read_batches(save(name, text), settings(**given)))


def test_a_key_may_first_appear_late(save):
    path = save("a.log", "no key\n" * 10_000 + "id=7\n")
    assert len(read(path, key=r"id=(\d+)").records) == 10_001


def test_gzip_members_and_progress(save):
    data = gzip.compress(b"a\n") + bytes(9) + gzip.compress(b"b\n")
    seen = []
    batches = list(read_batches(save("a", data), settings(), on_progress=seen.append))
    assert [record for batch in batches for record in batch.records] == ["a", "b"]
    assert seen[-1] == len(data)


def test_a_pipe_yields_what_has_arrived_and_survives_bad_bytes(pipe):
    batches = read_batches(None, settings())
    pipe.write(b'{"MESSAGE": "a"}\n{"MESS')
    assert next(batches) == ([{"MESSAGE": "a"}], [])
    pipe.write(b'AGE": "b"}\ncaf\xe9\nlast')
    batch = next(batches)
    assert (batch.records, rejected_lines(batch)) == ([{"MESSAGE": "b"}], [3])
    pipe.close()
    assert list(batches) == [(["last"], [])]


def test_a_gzipped_pipe_is_not_held_up(pipe):
    packer = zlib.compressobj(wbits=31)
    pipe.write(packer.compress(b"a\n") + packer.flush(zlib.Z_SYNC_FLUSH))
    assert next(read_batches(None, settings())) == (["a"], [])


def test_real_files_read_as_the_standard_library_reads_them(data):
    reuters = data / "text/reuters21578.txt"
    lines = [line for line in reuters.read_text("utf-8").split("\n") if line.strip()]
    assert read(reuters) == (lines, [])
    for path in [data / "events/sepsis.csv", data / "logs/Android_2k.log_structured.csv"]:
        with path.open(newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        assert read(path, text=next(iter(rows[0]))) == (rows, [])


def test_every_line_of_the_real_logs_has_a_leading_time(data):
    logs = list(data.glob("logs/*.log"))
    assert logs
    for path in logs:
        assert len(extract(read(path).records, time="leading as ymd").times) == 2000
