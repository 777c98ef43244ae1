"""From the text of a bias to its parse tree, with errors that say where and what to do."""

import functools
from pathlib import Path

import lark

from motifd.kernels.errors import MotifdError

_IN_WORDS = {
    "NAME": "a name",
    "WORD": "a word",
    "STRING": 'a "quoted token"',
    "REGEX": "a /regular expression/",
    "INTEGER": "a number",
    "MARK": "@ or ^ and a name",
    "QUANTIFIER": "*, + or ?",
    "_NEWLINE": "the end of the line",
    "$END": "the end of the file",
}


def mistake(bias: str, line: int | None, column: int | None, message: str) -> MotifdError:
    return MotifdError(f"bias {bias}, line {line}, column {column}: {message}")


def parse_tree(source: str, bias: str) -> lark.ParseTree:
    try:
        return _parser().parse(source + "\n")
    except lark.UnexpectedCharacters as error:
        if error.char in '"/':
            message = f"this {error.char} is never closed; close it on the same line"
        else:
            message = f'unexpected {error.char!r}; put tokens in double quotes, as in "a"'
        raise mistake(bias, error.line, error.column, message) from None
    except lark.UnexpectedToken as error:
        found = "end of line" if error.token == "\n" else repr(str(error.token))
        wanted = sorted(map(_in_words, error.accepts or error.expected))
        message = f"unexpected {found}; write {', or '.join(wanted)}"
        raise mistake(bias, error.line, error.column, message) from None


@functools.cache
def _parser() -> lark.Lark:
    return lark.Lark(Path(__file__).with_name("syntax.lark").read_text(), parser="lalr")


def _in_words(terminal: str) -> str:
    return _IN_WORDS.get(terminal) or f"'{_parser().get_terminal(terminal).pattern.value}'"
