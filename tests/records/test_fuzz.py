"""No input makes a decoder raise, and no cut or batch changes what it reads."""

import csv
import io
import json

import msgpack
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motifd.daemon.records import Batch, Extractor, admit, decode_message
from motifd.daemon.records.storable import admit_one
from motifd.kernels.errors import MotifdError
from tests.records.support import extract, in_pieces, settings

FORMATS = [
    {},
    {"format": "text"},
    {"format": "json"},
    {"format": "spmf"},
    {"format": "msgpack"},
    {"format": "csv"},
    {"columns": "text,b"},
]
SCRAPS = [
    *(bytes([byte]) for byte in b'{}[]",:;\t\n\n\r \\a1\x1e\xff\x92\x81\xa1\xc1\xdc\xd7'),
    *(b'{"text":"a"}', b'{"a":', b'"b"', b"text,b\n", b" -1 ", b"-2", b"null", b"\\ud83d"),
    *("é語\ufeff\x85".encode(), b"\n  ", b"x" * 20),
]
NOISE = st.lists(st.sampled_from(SCRAPS), max_size=25).map(b"".join)

NAMES = st.sampled_from(["msg", "MSG", "id", "Id", "a", "a.id"])
TIMES = st.text("0123456789-/:. TZ+", max_size=22) | st.datetimes().map(str)
LEAVES = st.one_of(
    st.sampled_from(["", " x", "x", "e\u0301", "\ud800", None, True, 1, 1.0, 2**64, b"\xff"]),
    st.floats(),
    st.integers(),
    TIMES,
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES | LEAVES, inner, max_size=3),
    max_leaves=6,
)
ROWS = st.dictionaries(NAMES, st.sampled_from(["x", " x", "y 7", ""]), min_size=2)


def assert_storable(value):
    for codec in (msgspec.json, msgspec.msgpack):
        assert repr(codec.decode(codec.encode(value))) == repr(value)


@pytest.mark.parametrize("chosen", FORMATS, ids=str)
@given(data=st.binary() | NOISE)
def test_any_message_gives_storable_records(chosen, data):
    records, rejections = decode_message(data, settings(**chosen))
    assert_storable([records, list(map(list, rejections))])
    assert admit(records) == (records, [])


@pytest.mark.parametrize("chosen", FORMATS, ids=str)
@given(data=NOISE, size=st.integers(1, 9))
def test_cuts_change_nothing(chosen, data, size):
    def outcome(size, resume):
        try:
            return in_pieces(data, size, resume=resume, **chosen)
        except MotifdError as error:
            return str(error)

    assert outcome(size, resume=True) == outcome(len(data) + 1, resume=False)


TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff\0"), max_size=8)


@given(st.lists(TEXTS, max_size=5), st.sampled_from(",;\t|"), st.integers(1, 30))
def test_what_standard_writers_write_is_read_back(texts, separator, size):
    records = [{"id": str(number), "text": text.lstrip(" ")} for number, text in enumerate(texts)]
    table = io.StringIO()
    writer = csv.DictWriter(table, ["id", "text"], delimiter=separator)
    writer.writeheader()
    writer.writerows(records)
    for format, data in [
        ("csv", table.getvalue().encode()),
        ("json", json.dumps(records, indent=size % 2 or None, ensure_ascii=size < 9).encode()),
        ("msgpack", msgpack.packb(records)),
    ]:
        assert in_pieces(data, size, format=format) == (records, [])


@given(st.lists(VALUES, max_size=3) | st.lists(st.dictionaries(NAMES, VALUES), max_size=3))
def test_admitting_together_equals_admitting_one_by_one(values):
    singly = Batch([], [])
    for value in values:
        admit_one(value, singly)
    assert repr(admit(values)) == repr(singly)
    assert_storable(singly.records)


@pytest.mark.parametrize(
    "chosen",
    [{"key": r"(\d)"}, {"symbols": "msg,id", "key": "ID"}, {"text": "a.id", "key": "a"}],
    ids=str,
)
@given(st.lists(ROWS, max_size=4) | st.lists(ROWS | VALUES, max_size=4))
def test_fields_depend_on_the_record_alone(chosen, records):
    together = extract(records, **chosen)
    singly = [extract([record], **chosen) for record in records]
    for name in ("records", "content", "keys"):
        assert getattr(together, name) == [x for one in singly for x in getattr(one, name)]
    assert sorted(together.rejections) == sorted(x for one in singly for x in one.rejections)
    replayed = msgspec.msgpack.decode(msgspec.msgpack.encode(together.records))
    assert extract(replayed, **chosen) == together._replace(rejections=[])


@given(LEAVES, st.sampled_from(["t", "t as dmy", "leading"]))
def test_any_value_is_a_time_or_a_rejection(value, time):
    fields = Extractor(settings(time=time)).extract([{"msg": value, "t": value}])
    assert len(fields.times) + len(fields.rejections) == 1
