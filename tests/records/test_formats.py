import gzip
import json
import struct

import msgpack
import pytest

from motifd.daemon.records import decode_message
from tests.records.support import decode, extract, reasons, rejected_lines, settings

A, B, C = ({"message": text} for text in "abc")


@pytest.mark.parametrize("format", [None, "text"])
@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("a\nb", ["a", "b"]),
        ("\ufeffa\r\n\r\n \t\nb\rc\n", ["a", "b", "c"]),
        ("a\x0b\x0c\x1c\x03\x85\u2028b\n", ["a\x0b\x0c\x1c\x03\x85\u2028b"]),
        ("  é 語 \n", ["  é 語 "]),
        ("\0\0\0a\n", ["a"]),
        ("", []),
    ],
)
def test_text_is_split_at_line_ends_only(text, lines, format):
    assert decode(text, format=format) == (lines, [])


@pytest.mark.parametrize("format", [None, "json"])
@pytest.mark.parametrize(
    "text",
    [
        "".join(json.dumps(record) + "\n" for record in (A, B, C)),
        "".join(json.dumps(record) for record in (A, B, C)),
        " ".join(json.dumps(record, indent=2) for record in (A, B, C)),
        json.dumps([A, B, C]),
        json.dumps([A, B, C], indent="\t").replace("\n", "\r\n"),
        json.dumps([A, B]) + "\n\n" + json.dumps([C]),
        json.dumps([A, B, C])[:-1] + ",]",
        json.dumps({"metrics": [A, B, C]}),
        "".join(f"\x1e{json.dumps(record)}\n" for record in (A, B, C)),
    ],
)
def test_every_layout_of_json(text, format):
    assert decode(text, format=format) == ([A, B, C], [])


@pytest.mark.parametrize(
    "line",
    [
        "[Sun Dec 04 04:47:44 2005] [notice] ok",
        "[{worker-1}] started",
        '  {"a": 1} and then some',
        '{"message": "cut sho',
        '{"a":',
        "{",
        '"quoted"',
        "12",
    ],
)
def test_with_no_format_what_is_not_objects_is_text(line):
    text = "\n".join([json.dumps(A), line, json.dumps(B), json.dumps(C), line])
    assert decode(text) == ([A, line, B, C, line], [])


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('{"message": "a"}\n{"message": "cut\n{"message": "b"}', 2),
        ('{"message": "a"}\n\n{"message":\n{"message": "b"}\n', 3),
        ('{"message": "a"}\n2024-01-01 not json, at all\n{"message": "b"}', 2),
        ('{"message": "a"}{"message": oops}{"message": "b"}', 1),
        ('[{"message": "a"}, {"x": [1 2], "y": "]"}, {"message": "b"}]', 1),
        ('[{"message": "a"},\n null,\n {"message": "b"}]', 2),
        (
            '{"message": "a"}\n{\n  "x": ?,\n  "y": [\n    {"message": "in"}\n  ]\n}'
            '\n{"message": "b"}',
            2,
        ),
        ('{"message": "a"}\n{"message": "\\ud800"}\n{"message": "b"}', 2),
        ('[{"message": "a"},\n{"message": "b"}', 3),
    ],
)
def test_broken_json_costs_one_record(text, line):
    batch = decode(text, format="json")
    assert (batch.records, rejected_lines(batch)) == ([A, B], [line])


def test_an_array_may_hold_texts_and_token_lists():
    assert decode('["a b", ["c", 7], " "]', format="json") == (["a b", ["c", "7"]], [])


def test_numbers_that_cannot_be_stored_are_kept_as_near_as_can_be():
    batch = decode('{"id": 123456789012345678901234567890, "x": NaN, "y": 1e999}')
    assert batch == ([{"id": "123456789012345678901234567890", "x": None, "y": None}], [])


@pytest.mark.parametrize(
    ("data", "given"),
    [
        (b"a\ncaf\xe9\nb\n", {}),
        (b'{"message":"a"}\n{"message":"caf\xe9"}\n{"message":"b"}', {"format": "json"}),
        (b"a\ncaf\xe9\nb\n", {"columns": "message"}),
        (b"a -1 -2\n\xe9 -1 -2\nb -1 -2\n", {"format": "spmf"}),
    ],
)
def test_bytes_that_are_not_utf8_cost_one_record(data, given):
    batch = decode(data, **given)
    assert [item[0] for item in extract(batch.records).content] == ["a", "b"]
    assert rejected_lines(batch) == [2]
    assert "UTF-8" in reasons(batch)[0]


def test_spmf():
    batch = decode("@ITEM=1=x\n# note\n1 -1 22 -1 -2\n1 2 -1 -2\n3 -1 4 -2\n-2\n", format="spmf")
    assert (batch.records, rejected_lines(batch)) == ([["1", "22"], ["3", "4"]], [4])


@pytest.mark.parametrize(
    "values", [[A, B], [[A, B]], [[A], [B]], [{"metrics": [A, B]}], [{b"message": b"a"}, B]]
)
def test_messagepack_layouts(values):
    assert decode(b"".join(map(msgpack.packb, values)), format="msgpack") == ([A, B], [])


def test_messagepack_goes_on_after_a_value_that_is_no_record():
    data = msgpack.packb([A, None, ["x", "y"], {(1, 2): 3}, *["line"] * 20])
    batch = decode(data, format="msgpack")
    assert batch.records == [A, ["x", "y"], *["line"] * 20]
    assert [reason.split(":")[0] for reason in reasons(batch)] == ["value 2", "value 4"]


@pytest.mark.parametrize(("tail", "cause"), [(b"\x81\xa1", "cut short"), (b"\xc1", "not valid")])
def test_broken_messagepack_keeps_what_came_before(tail, cause):
    batch = decode_message(msgpack.packb(A) + tail, settings(format="msgpack"))
    assert batch.records == [A]
    assert cause in reasons(batch)[0]


def test_a_message_may_be_gzipped():
    packed = gzip.compress(b"a\nb\n")
    assert decode_message(packed, settings()) == (["a", "b"], [])
    assert "gzip" in reasons(decode_message(packed[:-5], settings()))[0]


SECOND = 1_700_000_000
EVENT_TIME = msgpack.ExtType(0, struct.pack(">II", SECOND, 500_000_000))
FLUENT_BIT = {"date": SECOND + 0.5, "log": "disk full"}
TELEGRAF = {
    "name": "syslog",
    "tags": {"host": "db"},
    "fields": {"message": "disk full"},
    "timestamp": SECOND * 1000 + 500,
}
JOURNAL = {"__REALTIME_TIMESTAMP": f"{SECOND}500000", "_HOSTNAME": "db"}


@pytest.mark.parametrize(
    ("payload", "given"),
    [
        (json.dumps([FLUENT_BIT]), {"time": "date"}),
        (msgpack.packb([EVENT_TIME, {"log": "disk full"}]), {"time": "date", "format": "msgpack"}),
        (
            msgpack.packb([[EVENT_TIME, {}], {"log": "disk full"}]),
            {"time": "date", "format": "msgpack"},
        ),
        (
            '{"message":"disk full","timestamp":"2023-11-14T22:13:20.500000000Z"}',
            {"time": "timestamp"},
        ),
        (json.dumps(TELEGRAF), {"time": "timestamp"}),
        (json.dumps({"metrics": [TELEGRAF]}), {"time": "timestamp", "text": "fields.message"}),
        (json.dumps(JOURNAL | {"MESSAGE": "disk full"}), {"time": "__REALTIME_TIMESTAMP"}),
        (json.dumps(JOURNAL | {"MESSAGE": list(b"disk full")}), {"time": "__REALTIME_TIMESTAMP"}),
    ],
)
def test_shippers(payload, given):
    fields = extract(decode(payload, **given).records, **given)
    assert fields.content == ["disk full"]
    assert fields.times.tolist() == [SECOND * 10**6 + 500_000]


def test_journald_messages_that_are_repeated_null_or_binary():
    fields = extract([{"MESSAGE": value} for value in (["a", list(b"b"), None], None, [255, 0])])
    assert fields.content == ["a\nb\n", ""]
    assert "binary" in reasons(fields)[0]
