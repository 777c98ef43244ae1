from datetime import UTC, datetime

import numpy as np
import pytest

from motifd.daemon.records import Extractor
from motifd.kernels.errors import MotifdError
from tests.records.support import extract, reasons, settings


def microseconds(text):
    return round(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 10**6)


def test_plain_lines_pass_through():
    fields = extract(["a", "b"])
    assert fields == (["a", "b"], ["a", "b"], None, None, [], True)


def test_a_mixed_batch_skips_blanks_and_rejects_what_is_no_record():
    loop = []
    loop.append(loop)
    bad = [None, 3, 2.5, [["a"]], [None], object(), "\ud800", b"\xff", {"message": {1}}, loop]
    good = ["a", ("b", 2), {"msg": "c"}, b"d", np.str_("e"), np.array([4, 5]), {"log": 6.0}]
    fields = extract([*bad, "", " \t", [], {}, *good])
    assert fields.content == ["a", ["b", "2"], "c", "d", "e", ["4", "5"], "6"]
    assert len(fields.rejections) == len(bad)
    assert not fields.all_text


@pytest.mark.parametrize(
    ("record", "text"),
    [
        ({"text": "no", "msg": "yes"}, None),
        ({"Message": "yes"}, None),
        ({"a": {"b": "yes"}}, "a.b"),
        ({"a.b": "yes", "a": {"b": "no"}}, "a.b"),
        ({"Pod": {"app.io/name": "yes"}}, "pod.app.io/name"),
        ({"body": "yes", "Body": "no"}, "body"),
        ({"Event Text": "yes"}, "event_text"),
    ],
)
def test_finding_the_text(record, text):
    assert extract([record], text=text).content == ["yes"]


@pytest.mark.parametrize(
    ("record", "given", "cause"),
    [
        ({"a": 1, "b": {"c": 2}}, {"text": "body"}, "no field 'body'; choose from: a, b.c"),
        ({"a": 1}, {}, "--text or --symbols from: a"),
        ({"a": "x"}, {"symbols": "a,b"}, "no field 'b'"),
        ({"Ab": "x", "AB": "y"}, {"symbols": "ab"}, "any of Ab, AB"),
        ({"a": {"b": 1}}, {"text": "a"}, "inside it: a.b"),
        ({"msg": "x"}, {"time": "ts"}, "no field 'ts'"),
        ("a,b", {"symbols": "a"}, "--format"),
        ("no time here", {"time": "leading"}, "no timestamp"),
        ("a line", {"time": "ts"}, "'leading'"),
    ],
)
def test_a_reason_says_what_there_is(record, given, cause):
    assert cause in reasons(extract([record], **given))[0]


def test_symbols():
    record = {"n": 12.0, "ok": True, "tags": ["x", "y"], "none": None, "s": " Two words "}
    assert extract([record], symbols="s").content == [["Two words"]]
    assert extract([record], symbols="ok,n,none,tags").content == [
        ["ok=true", "n=12", "tags=x", "tags=y"]
    ]


def test_a_key_field_may_be_absent_and_ignores_the_type():
    records = [{"msg": "a", "id": value} for value in (7, "7", 0, "", None)] + [{"msg": "a"}, "a"]
    assert extract(records, key="id").keys == ["7", "7", "0", None, None, None, None]


def test_a_key_expression_searches_the_text_of_any_record():
    records = ["got blk_-12 ok", "none", {"MESSAGE": "blk_3"}, ["blk_4", "x"]]
    assert extract(records, key=r"blk_-?(\d+)").keys == ["12", None, "3", "4"]
    assert extract(records[:2], key=r"blk_-?(\d+)").keys == ["12", None]
    assert extract([{"unit": "u", "log": "blk_5"}], key=r"_(\d)", symbols="unit").keys == ["5"]


def test_a_field_may_have_brackets_in_its_name():
    assert extract([{"msg": "a", "Caller (id)": "7"}], key="Caller (id)").keys == ["7"]


@pytest.mark.parametrize(("key", "cause"), [("(a", "not valid"), ("(a)(b)", "has 2 groups")])
def test_a_bad_expression_is_refused(key, cause):
    with pytest.raises(MotifdError, match=cause):
        Extractor(settings(key=key))


MOMENT = microseconds("2024-03-25T14:05:06")


@pytest.mark.parametrize(
    "value",
    [
        *(MOMENT * 1000 // 1000**power for power in range(4)),
        str(MOMENT),
        MOMENT / 10**6,
        "1.711375506E+09",
        "1,711,375,506",
        "2024-03-25T14:05:06Z",
        "2024-03-25t14:05:06z",
        " 2024-03-25 14:05:06 ",
        "2024-03-25T19:35:06.000000000+05:30",
        "2024-03-25 15:05:06 +0100",
        "2024-03-25 14:05:06 UTC",
        "2024-03-25 15:05:06 +0100 CET",
        "2024/3/25 14:05:06",
        "20240325T140506Z",
        "20240325140506",
        "2024年3月25日 14:05:06",
        "25.03.2024 14:05:06",
        "25/03/2024 14:05:06",
        "3/25/2024 2:05:06 PM",
        "Mon, 25 Mar 2024 14:05:06 GMT",
        "25-MAR-24 14:05:06",
        "March 25th, 2024, 2:05:06 pm",
        "Mon Mar 25 14:05:06 UTC 2024",
        datetime(2024, 3, 25, 14, 5, 6, tzinfo=UTC),
    ],
)
def test_spellings_of_a_time(value):
    assert extract([{"msg": "a", "t": value}], time="t").times.tolist() == [MOMENT]


@pytest.mark.parametrize(
    "value", ["", None, True, "NaN", "soon", 1e300, "2024-13-01", "2024-03-25 14:05 EST", [1]]
)
def test_what_is_no_time_is_rejected(value):
    assert "is not a time" in reasons(extract([{"msg": "a", "t": value}], time="t"))[0]


def test_an_ambiguous_date_needs_its_order():
    records = [{"msg": "a", "t": "03/04/2024"}]
    assert "ambiguous" in reasons(extract(records, time="t"))[0]
    assert extract(records, time="t as dmy").times[0] == microseconds("2024-04-03")
    assert extract(records, time="t as mdy").times[0] == microseconds("2024-03-04")


@pytest.mark.parametrize(
    ("line", "time"),
    [
        ("2024-03-25 14:05:06,000 - INFO 2020-01-01 00:00:00", "leading"),
        ("<34>1 2024-03-25T15:05:06+01:00 host app", "leading"),
        ("\x1b[32m2024-03-25\xa014:05:06\x1b[0m INFO", "leading"),
        ("Mar 25 14:05:06 host sshd[1]: hello", "leading"),
        ("[Mon Mar 25 14:05:06.000000 2024] [core:notice]", "leading"),
        ('10.1.2.3 - - [25/Mar/2024:07:05:06 -0700] "GET /"', "leading"),
        ("03-25 14:05:06.000  1702  2395 D Tag: x", "leading"),
        ("I0325 14:05:06.000000 1 main.go:1] x", "leading"),
        ("240325 140506 148 INFO x", "leading"),
        ("type=SYSCALL msg=audit(1711375506.000:42): x", "leading"),
        ("24/03/25 14:05:06 INFO x", "leading as ymd"),
        ({"log": "Mar 25 14:05:06 x"}, "leading"),
        ("2020-01-01 00:00:00 done at=1711375506", r"at=(\d+)"),
    ],
)
def test_the_time_of_a_line(line, time):
    fields = Extractor(settings(time=time)).extract([line], now=microseconds("2024-06-01"))
    assert fields.times.tolist() == [MOMENT]


def test_times_without_a_year_run_on_across_new_year():
    lines = ["Feb 29 00:00:00 a", "Dec 31 23:59:59 b", "Jan  1 00:00:01 c"]
    fields = Extractor(settings(time="leading")).extract(lines, now=microseconds("2027-01-01"))
    expected = ["2024-02-29", "2026-12-31T23:59:59", "2027-01-01T00:00:01"]
    assert fields.times.tolist() == list(map(microseconds, expected))
