"""From the text of a bias to its parse tree, with errors that say where and what to do."""

import functools
import re
from pathlib import Path

import lark

from motifd.kernels.errors import MotifdError

_LONGEST_LINE = 200  # that is searched for a habit, on each side of the mistake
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

# Habits from other notations. Each pattern has a ¦ where the line stopped making sense.
_HABITS = {
    r"^\s*\|?\s*¦(//|--|;|/\*)": "start a comment with #",
    r"^\s*(support|span|contains)\s*¦[:=]": "leave it out, as in `span 12` or `support positions`",
    r"^\s*support\s*¦": "write entire, substring or positions",
    r"^\s*¦?(set|support|span|sorted|parameter|show|contains)\s*¦?\s*->": (
        "that word starts a directive, so give the head another name"
    ),
    r"^\s*set\b.*\"\s*¦,": 'separate tokens with spaces, as in "a" "b"',
    r"^\s*set\b[^/]*/.*/¦\w": "write \\/ for a slash, and flags inside, as in /(?i)a/",
    r"^\s*((select|delete|default)\s+)?\w+\s*¦(:|=|→|<-)": "write '->' after the head",
    r"^\s*((select|delete|default)\s+)?(\w+¦-\w|¦<)": "a name has only letters, digits and _",
    r"^\s*(?!(set|span|support|show|contains|parameter|sorted|select|delete|default)\b)"
    r"\w+\s*¦(\w|$)": (
        "write '->' after a head, or start the line with select, delete, default, set, support, "
        "span, sorted, parameter, show or contains"
    ),
    r"(->|\|)\s*¦(\||#|$)": "write () for an empty body; to go on, start the next line with |",
    r"->.*\(\s*(¦[\"@^]|\w+\s*¦)": "brackets do not group, so give that part a nonterminal",
    r"\bfor\s.*\bin\s+¦[\"/{\[]|->.*¦/": "name it on a line `set Name = ...`, and use the name",
    r"\bfor\s.*¦(,|for\b)": "write the variables as in `for x in Set, y in Set`",
    r"¦[;.]\s*$": "a statement ends with its line, so leave it out",
}


def mistake(bias: str, line: int | None, column: int | None, message: str) -> MotifdError:
    return MotifdError(f"bias {bias}, line {line}, column {column}: {message}")


def parse_tree(source: str, bias: str) -> lark.ParseTree:
    try:
        return _parser().parse(source + "\n")
    except lark.UnexpectedCharacters as error:
        if cure := _cure_for_habit(source, error):
            message = f"unexpected {error.char!r}; {cure}"
        elif error.char in '"/':
            message = f"this {error.char} is never closed; close it on the same line"
        else:
            message = f'unexpected {error.char!r}; put tokens in double quotes, as in "a"'
        raise mistake(bias, error.line, error.column, message) from None
    except lark.UnexpectedToken as error:
        found = "end of line" if error.token.type == "_NEWLINE" else repr(str(error.token))
        wanted = sorted(map(_in_words, error.accepts or error.expected))
        cure = _cure_for_habit(source, error) or f"write {', or '.join(wanted)}"
        raise mistake(bias, error.line, error.column, f"unexpected {found}; {cure}") from None


def _cure_for_habit(source: str, error: lark.UnexpectedInput) -> str | None:
    line, at = (source + "\n").split("\n")[error.line - 1].rstrip(), error.column - 1
    marked = f"{line[:at][-_LONGEST_LINE:]}¦{line[at:][:_LONGEST_LINE]}"
    return next((cure for habit, cure in _HABITS.items() if re.search(habit, marked)), None)


@functools.cache
def _parser() -> lark.Lark:
    return lark.Lark(Path(__file__).with_name("syntax.lark").read_text(), parser="lalr")


def _in_words(terminal: str) -> str:
    return _IN_WORDS.get(terminal) or f"'{_parser().get_terminal(terminal).pattern.value}'"
