"""The `log` tokenizer, and users' masks."""

import ipaddress
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motifd.kernels.errors import MotifdError
from motifd.kernels.text import Tokenizer, masks
from tests.kernels.text.spelling import spelt, tokens_of

TIME_FORMATS = [
    "%Y-%m-%dT%H:%M:%S.%fZ",
    "%Y-%m-%dT%H:%M:%S+01:00",
    "%Y-%m-%d %H:%M:%S,123 -0700",
    "%Y-%m-%d %H:%M:%S.%f UTC",
    "%Y-%m-%d %H:%M:%S +08",
    "%Y-%m-%d-%H.%M.%S.%f",
    "%Y/%m/%d %H:%M",
    "%Y%m%dT%H%M%SZ",
    "%Y%m%d-%H:%M:%S:606",
    "%Y%m%d%H%M%S",
    "%Y年%m月%d日 %H:%M:%S",
    "%y%m%d %H%M%S",
    "%y/%m/%d %H:%M:%S",
    "%m-%d %H:%M:%S.811",
    "[%m.%d %H:%M:%S]",
    "%m/%d/%Y %I:%M:%S %p",
    "%d.%m.%Y %H:%M:%S",
    "%d-%b-%Y %H:%M:%S.123",
    "[%d/%b/%Y:%H:%M:%S +0000]",
    "%b %e %H:%M:%S",
    "%b %d, %Y %I:%M:%S %p",
    "%A, %B %d, %Y at %H:%M",
    "[%a %b %d %H:%M:%S.%f %Y]",
    "%a %b %e %H:%M:%S CEST %Y",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%H:%M:%S.%f",
    "1700000000.%f",
    "1700000000123",
    "[   %S.%f]",
]


def log(line, **settings):
    return " ".join(tokens_of("log", [line], **settings)[0])


@given(st.datetimes(datetime(1990, 1, 1), datetime(2099, 1, 1)))
def test_timestamps_are_dropped(moment):
    for form in TIME_FORMATS:
        line = f"{moment.strftime(form)} Disk 7 is full"
        assert log(line) == "disk <num> is full", line
        assert tokens_of("template", [line]) == [["Disk <num> is full"]], line


@pytest.mark.parametrize(
    ("line", "tokens"),
    [
        ("took 35ms for 1,234.5 rows, -7 left", "took <num> ms for <num> rows <num> left"),
        ("kernel 2.6.32 at 0xC0FFEE, 1.5e-7", "kernel <num> at <num> <num>"),
        ("sizes 123456 654321", "sizes <num> <num>"),
        ("may 5 jobs run", "may <num> jobs run"),
        ("blk_-123 rdd_4_5 eth0 ssh2", "blk <num> rdd <num> <num> eth <num> ssh <num>"),
        ("commit a3f9c2 trace 4bX9k2 pod xkqzr7", "commit <id> trace <id> pod <id>"),
        ("job abcdefab-cdef-41d4-a716-abcdefabcdef", "job <id>"),
        ("from /10.0.0.1:50010 and ::ffff:10.0.0.1", "from <ip> <num> and <ip>"),
        ("addr:fe80::1 peer:::1", "addr <ip> peer <ip>"),
        ("link aa:bb:cc:0d:ee:ff: up", "link <mac> up"),
        ("std::vector to=<j.doe2@mail.example.com>", "std vector to <email>"),
        ("__init__ 5_ <num>_a@example.com", "__init__ <num> <num> <email>"),
        ("I0102 15:04:05.123456 sync", "i sync"),
        ("GET /Api/users/12", "get api users <num>"),
        ("Größe 5 用户7登录 Cafe\u0301", "größe <num> 用 户 <num> 登 录 café"),
        ("a\0b \ud800 <b> <NUM>", "a b b <num>"),
    ],
)
def test_values_are_masked(line, tokens):
    assert log(line) == tokens


@given(st.ip_addresses() | st.integers(1, 2**128 - 1).map(ipaddress.IPv6Address))
def test_any_address_is_one_token(address):
    if any(map(str.isdigit, str(address))):
        assert log(f"from {address} port") == "from <ip> port"


@given(st.uuids())
def test_any_uuid_is_one_token(uuid):
    assert log(f"req-{uuid} done") == "req <id> done"


FRAGMENTS = [*" 0:.-/,@<>_=Tzaxé中", "12", "2024", "123456", "::", "ff", "com", "Jan", "Mon"]
lines = st.lists(st.sampled_from([*FRAGMENTS, "<num>", "://", "\0", '"']), max_size=30).map("".join)


@given(st.lists(lines, max_size=20))
def test_no_digit_survives_and_every_line_can_be_looked_up(records):
    tokenizer = Tokenizer("log")
    rows = spelt(tokenizer, *tokenizer.encode(records))
    for record, row in zip(records, rows, strict=True):
        assert not any(map(str.isdigit, "".join(row)))
        assert tokenizer.lookup(record).tolist() == tokenizer.lookup_symbols(row).tolist()


def test_a_phrase_may_be_typed_with_placeholders():
    tokenizer = Tokenizer("log", stop_words=["From"], masks=[r"ID=ORD-\w+"])
    tokens, _ = tokenizer.encode(["Jan 2 15:04:05 Paid ORD-X from 10.0.0.1 port 22 a3f9c2"])
    assert tokenizer.lookup("paid <ID> from <ip> port <num> <id>").tolist() == tokens.tolist()


def test_masks_go_in_order_and_never_match_a_placeholder():
    order = [r"order2=ORD-\d+", r"digits=\d+", "empty=x*"]
    assert log("ORD-12 and 34", masks=order) == "<order2> and <digits>"
    assert tokens_of("template", ["got ORD-12"], masks=order) == [["got <order2>"]]


@pytest.mark.parametrize(
    "mask", ["order", "=x", "a b=x", "order=", "order=(", "order=((a{999}){999}){999}"]
)
def test_a_bad_mask_is_refused(mask):
    with pytest.raises(MotifdError, match="mask"):
        Tokenizer("log", masks=[mask])


def test_masks_need_a_log_tokenizer():
    with pytest.raises(MotifdError, match="log or template"):
        Tokenizer("words", masks=["a=b"])


@pytest.mark.parametrize("kind", ["log", "template"])
def test_a_slow_mask_fails_before_anything_is_counted(kind, monkeypatch):
    monkeypatch.setattr(masks, "MASK_SECONDS", 0.05)
    tokenizer = Tokenizer(kind, masks=["slow=(a|aa)+$"])
    with pytest.raises(MotifdError, match="mask slow took"):
        tokenizer.encode(["fine", "a" * 100 + "b"])
    assert len(tokenizer.vocabulary) == 0


@pytest.mark.parametrize("kind", ["log", "template"])
def test_colour_codes_make_no_difference(kind):
    tokenizer = Tokenizer(kind)
    coloured, _ = tokenizer.encode(["\x1b[32m2024-03-25 14:05:06\x1b[0m \x1b[1;31mERROR\x1b[m no"])
    plain, _ = tokenizer.encode(["2024-03-25 14:05:06 ERROR no"])
    assert coloured.tolist() == plain.tolist()
