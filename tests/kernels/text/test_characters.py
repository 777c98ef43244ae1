"""The plain tokenizers, against their definitions."""

import re
import sys
import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from motifd.kernels.errors import MotifdError
from motifd.kernels.text import Tokenizer
from tests.kernels.text.spelling import spelt, tokens_of

UNSPACED = re.compile(
    "CJK (UNIFIED|COMPATIBILITY) IDEOGRAPH|HIRAGANA|KATAKANA|HENTAIGANA|HANGZHOU"
    "|VERTICAL (KANA|IDEOGRAPHIC)|MASU MARK|^IDEOGRAPHIC (ITERATION|CLOSING|NUMBER)"
)


def words(text):
    spaced = []
    for character in unicodedata.normalize("NFC", text.lower()):
        category = unicodedata.category(character)[0]
        if category not in "LNM" and character != "_":
            spaced.append(" ")
        elif category != "M" and UNSPACED.search(unicodedata.name(character, "")):
            spaced.append(f" {character} ")
        else:
            spaced.append(character)
    return "".join(spaced).split()


DEFINITIONS = {
    "words": words,
    "split": str.split,
    "chars": list,
    "brackets": re.compile(r"[()]|[^()\s]+").findall,
}
AWKWARD = (
    "aZ_9 ()\0\x1f\x85.'=\u0338\u0301\u0323ÉİΣσßǅ\u212b"
    "\u1100\u1161\u11a8가か\u3099中\uf900ｶ😀\ud800"
)
texts = st.text(AWKWARD) | st.text() | st.text(st.characters(max_codepoint=127))


@pytest.mark.parametrize("kind", DEFINITIONS)
@given(st.lists(texts, max_size=5))
@example(["ΟΔΟΣ", "İ", "e\u0301", "", "x" * 100_000])
def test_tokens_follow_the_definition(kind, records):
    expected = [DEFINITIONS[kind](re.sub("[\ud800-\udfff]", "\ufffd", text)) for text in records]
    assert tokens_of(kind, records) == expected


def test_every_assigned_character_follows_the_definition_of_words():
    characters = map(chr, range(sys.maxunicode + 1))
    records = [f"a{c}" for c in characters if unicodedata.category(c) not in ("Cn", "Co")]
    assert tokens_of("words", records) == [words(record) for record in records]


def test_an_absurd_run_of_marks_is_still_one_word():
    """Normalised in one piece, this would take many minutes."""
    [[word]] = tokens_of("words", ["1" + "\u0301\u0323" * 500_000])
    assert len(word) == 1_000_001


def test_chinese_and_japanese_characters_stand_alone_but_korean_words_do_not():
    assert tokens_of("words", ["曹操曰：OK、テスト 안녕 세상"]) == [
        ["曹", "操", "曰", "ok", "テ", "ス", "ト", "안녕", "세상"]
    ]


def test_stop_words_are_normalised_like_text():
    stop_words = ["THE", "Cafe\u0301", "don't"]
    assert tokens_of("words", ["The café? Don't go"], stop_words=stop_words) == [["go"]]
    assert tokens_of("split", ["The THE the"], stop_words=stop_words) == [["The", "the"]]


@given(st.lists(st.lists(st.sampled_from(["", "a", "A", "a b", "é\0", "stop me"]))))
def test_symbols_are_kept_as_written(rows):
    tokenizer = Tokenizer("words", stop_words=["stop me"])
    expected = [[symbol for symbol in row if symbol != "stop me"] for row in rows]
    assert spelt(tokenizer, *tokenizer.encode_symbols(rows)) == expected


def test_lookup_finds_known_phrases_and_changes_nothing():
    tokenizer = Tokenizer("words", stop_words=["the"])
    tokens, _ = tokenizer.encode(["over the hill"])
    assert tokenizer.lookup("Over THE hill!").tolist() == tokens.tolist()
    assert tokenizer.lookup_symbols(["hill", "the"]).tolist() == [tokens[1]]
    assert tokenizer.lookup("over the moon") is None
    assert tokenizer.lookup_symbols(["Hill"]) is None
    tokenizer.release(tokens)
    assert len(tokenizer.vocabulary) == 0


def test_what_is_not_text_is_refused_before_anything_is_counted():
    tokenizer = Tokenizer("words")
    for wrong in (None, b"bytes", 7):
        with pytest.raises(TypeError):
            tokenizer.encode(["fine", wrong])
    assert len(tokenizer.vocabulary) == 0


def test_an_unknown_kind_lists_the_known_ones():
    with pytest.raises(MotifdError, match="words, split"):
        Tokenizer("sentences")
