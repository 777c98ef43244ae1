import pytest

from motifd.daemon.records import decode_message
from tests.records.support import decode, extract, reasons, rejected_lines, settings

CALLS = {"format": "csv", "key": "user_id", "symbols": "type,note"}
CLEAN = 'user_id,type,note\nNA,call,"late, again"\n7,sms,é\n'


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        "user_id;type;note\nNA;call;late, again\n7;sms;e\u0301\n",
        "user_id\ttype\tnote\nNA\tcall\tlate,\xa0again\n7\tsms\té\n",
        "user_id|type|note\nNA|call|late, again\n7|sms|é\n",
        'User ID , TYPE , Note\nNA , call , "late, again"\n7, sms, é \n',
        '"note","user_id","type"\n"late, again","NA","call"\n"é","7","sms"\n',
        "sep=,\nCalls of March,,\nExported,2024-03-31\n,,\n\n" + CLEAN,
        "Who,What,\n" + CLEAN,
        CLEAN.replace("\n", ",\n") + ",,,\n  \n",
        CLEAN.replace("\n7", "\n\n\ufeffuser_id,type,note\n7"),
        ',user_id,type,note,x,x\n0,NA,call,"late, again",,\n1,7,sms,é,"two\nlines",\n',
    ],
)
def test_a_table_as_people_save_it(text):
    batch = decode(text, **CALLS)
    fields = extract(batch.records, **CALLS)
    assert batch.rejections == fields.rejections == []
    assert fields.keys == ["NA", "7"]
    assert fields.content == [["type=call", "note=late, again"], ["type=sms", "note=é"]]


@pytest.mark.parametrize("row", ["2", "2,b,extra", '2,"open', '2,"b" c', 'x","'])
def test_a_bad_row_is_rejected_by_its_line_and_the_rest_goes_on(row):
    batch = decode(f'id,text\n1,"a\n""a"""\n{row}\n3,c\n4,"d"\n', format="csv")
    assert [record["text"] for record in batch.records] == ['a\n"a"', "c", "d"]
    assert rejected_lines(batch) == [4]


def test_quotes_in_tab_separated_text_may_be_just_text():
    batch = decode('id\ttext\n1\t"Hi," she said\n2\t"Bye\n3\tc\n', format="csv")
    assert [record["text"] for record in batch.records] == ['"Hi," she said', '"Bye', "c"]


@pytest.mark.parametrize(
    ("text", "given", "cause"),
    [
        ("who;what\n1;2\n", {"symbols": "kind"}, "no field 'kind'; choose from: who, what"),
        ("Title\nwho,what\n1,2\n", {"symbols": "what", "key": "id"}, "no field 'id'"),
        ("who,what\n1,2\n", {}, "--text or --symbols from: who, what"),
        ("1,call\n2,text\n3,call\n", {}, "--columns"),
        ("a,b,a\n1,2,3\n", {"symbols": "a"}, "two columns are named 'a'"),
        ("Ab,AB\n1,2\n", {"symbols": "ab"}, "name it exactly"),
        ("1,2\n", {"symbols": "c", "columns": "a,b"}, "no field 'c'; choose from: a, b"),
    ],
)
def test_a_header_that_does_not_fit_is_named(text, given, cause):
    batch = decode_message(text.encode(), settings(format="csv", **given))
    assert batch.records == []
    assert cause in reasons(batch)[0]


def test_asterisk_rows_vary_in_width():
    columns = (
        "accountcode,src,dst,dcontext,clid,channel,dstchannel,lastapp,lastdata,"
        "start,answer,end,duration,billsec,disposition,amaflags,uniqueid,userfield"
    )
    row = (
        '"","101","200","office","""Desk"" <101>","PJSIP/101-01","PJSIP/200-02","Dial",'
        '"PJSIP/200,30","1970-01-01 00:00:05","","1970-01-01 00:00:09",4,0,"NO ANSWER","BILLING"'
    )
    given = {"columns": columns, "key": "src", "symbols": "clid,disposition", "time": "start"}
    records = decode(f'{row}\n{row},"1.2","","","1.2",7\n', **given).records
    fields = extract(records, **given)
    assert fields.content == [['clid="Desk" <101>', "disposition=NO ANSWER"]] * 2
    assert (fields.keys, fields.times.tolist()) == (["101"] * 2, [5_000_000] * 2)
    assert [len(record) for record in records] == [16, 21]


def test_named_columns_give_way_to_a_header_with_the_same_names():
    assert decode("Text,ID\nhi,1\n", columns="id,text") == ([{"Text": "hi", "ID": "1"}], [])


def test_text_in_the_last_named_column_is_never_cut_at_a_comma():
    batch = decode("1,a\n2,b, and more\n", columns="id,text")
    assert (batch.records, rejected_lines(batch)) == ([{"id": "1", "text": "a"}], [2])
