"""Each limit holds, and input at or past it costs little. The time caps are far above the need."""

import gzip
import tracemalloc

import pytest

from motifd.clients.files import read_batches
from motifd.daemon import limits
from motifd.daemon.records import Batch, Decoder, Extractor, decode_message
from motifd.kernels.errors import MotifdError
from tests.records.support import extract, in_pieces, reasons, settings

pytestmark = pytest.mark.timeout(60)
MIB = limits.MIB


def bomb(mebibytes):
    return gzip.compress(b"a" * MIB) * mebibytes


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("payload", [lambda: b"a\n" * (32 * MIB + 1), lambda: bomb(4000)])
def test_message_size(payload):
    batch = decode_message(payload(), settings())
    assert batch.records == []
    assert "64 MiB" in reasons(batch)[0]


def test_records_in_a_message():
    full = b"a\n" * limits.MESSAGE_RECORDS
    assert decode_message(full, settings()).rejections == []
    batch = decode_message(full + b"a\n", settings())
    assert batch.records == []
    assert "1,000,000 records" in reasons(batch)[0]


def test_a_message_of_blanks_or_of_long_column_names_is_no_cheaper():
    blanks = decode_message(b",\n" * (20 * MIB), settings(format="csv"))
    names = decode_message(b"text," + b"n" * MIB + b"\n" + b"a,b\n" * 999, settings(format="csv"))
    for batch in (blanks, names):
        assert batch.records == []
        assert "split it" in reasons(batch)[0]


def test_a_quote_left_open_holds_up_a_bounded_number_of_lines():
    out = Batch([], [])
    Decoder(settings(columns="text")).feed(b'"open\n' + b"a\n" * limits.RECORD_LINES, out)
    assert (len(out.records), len(out.rejections)) == (limits.RECORD_LINES, 1)


def test_rejections_in_a_message():
    batch = decode_message(b'{"a": 1}\n' + b"not json at all\n" * 900_000, settings(format="json"))
    assert batch.records == [{"a": 1}]
    assert limits.MESSAGE_REJECTIONS < len(batch.rejections) < 100_000
    assert "the rest of the message" in reasons(batch)[-1]


@pytest.mark.parametrize(
    ("line", "given"),
    [("%s", {}), ('{"text": "%s"}', {}), ('1,"%s"', {"columns": "id,text"})],
    ids=["text", "json", "csv"],
)
def test_record_size(line, given):
    texts = ["a" * (limits.RECORD_BYTES - 20), "b" * (limits.RECORD_BYTES + MIB), "c"]
    batch = decode_message("\n".join(line % text for text in texts).encode(), settings(**given))
    assert [text[0] for text in extract(batch.records).content] == ["a", "c"]
    (rejection,) = batch.rejections
    assert rejection.reason.startswith("line 2: the record is over 16 MiB")
    assert len(rejection.record) == limits.EXCERPT_CHARACTERS


def test_record_size_is_in_bytes_and_holds_for_python_callers():
    text = "é" * (limits.RECORD_BYTES // 2 + 1)
    for record in (text, {"text": text}, [text]):
        assert "16 MiB" in reasons(extract([record]))[0]


def test_an_endless_line_takes_bounded_memory():
    data = b"a" * (100 * MIB)
    assert peak_bytes(lambda: in_pieces(data, 4 * MIB)) < 5 * limits.RECORD_BYTES


@pytest.mark.parametrize("format", [None, "json"])
def test_nesting(format):
    lines = ['{"a":' * n + "1" + "}" * n for n in (limits.NESTING, limits.NESTING + 1, 10**5, 1)]
    batch = decode_message("\n".join(lines).encode(), settings(format=format))
    assert len(batch.records) == 2
    assert ["64 levels" in reason for reason in reasons(batch)] == [True, True]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x81\xa1a" * 100 + b"\x01", "64 levels"),
        (b"\x81\xa1a" * 10**5 + b"\x01", "64 levels"),
        (b"\x81\xa1a\xdd\xff\xff\xff\xff", "cut short"),
        (b"\xdb\xff\xff\xff\xff" + b"a" * (17 * MIB), "16 MiB"),
    ],
    ids=["deep", "deeper", "boastful", "long"],
)
def test_messagepack_limits(data, cause):
    assert cause in reasons(decode_message(data, settings(format="msgpack")))[0]


@pytest.mark.parametrize(
    ("line", "given"),
    [
        (b'{"a":[\n', {}),
        (b"{\n", {"format": "json"}),
        (b'x","\n', {"columns": "a,text"}),
        (b" \n", {"format": "json"}),
        (b"\n", {}),
    ],
)
def test_lines_that_never_close_are_not_quadratic(line, given):
    batch = decode_message(b"{\n" + line * 30_000, settings(**given))
    assert batch.records or batch.rejections


def test_columns_and_title_lines():
    wide = b"text" + b",a" * limits.COLUMNS
    assert "20,000 columns" in reasons(decode_message(wide, settings(format="csv")))[0]
    assert "20,000 columns" in reasons(decode_message(wide, settings(columns="text,b")))[0]
    table = b"title\n" * limits.TITLE_LINES + b"id,text\n1,a\n"
    assert decode_message(table, settings(format="csv")).rejections == []
    assert decode_message(b"title\n" + table, settings(format="csv")).records == []


def test_gzip_expansion(tmp_path):
    path = tmp_path / "bomb.gz"
    path.write_bytes(bomb(4000))

    def read():
        with pytest.raises(MotifdError, match="expands more than 500 times"):
            next(read_batches(path, settings()))

    assert peak_bytes(read) < 5 * limits.RECORD_BYTES


def test_a_runaway_expression_costs_its_time_once_and_spares_other_records():
    fields = extract(["a" * 60 + "!"] * 1000 + ["aa"], key=r"^((?:a|aa)+)$")
    assert fields.keys == ["aa"]
    assert {"took too long" in reason for reason in reasons(fields)} == {True}


@pytest.mark.parametrize(
    "key", ["(" + "a" * 200_000 + ")", "((?:a{999}){999})"], ids=["long", "repeated"]
)
def test_expression_size(key):
    with pytest.raises(MotifdError, match="too large"):
        Extractor(settings(key=key))
