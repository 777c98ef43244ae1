"""Gives a parse tree its meaning: resolves names, spells out repetition and checks the marks."""

import json
from collections.abc import Mapping
from typing import Any, get_args

from lark import Token as Word

from motifd.kernels.errors import MotifdError
from motifd.kernels.grammar import limits
from motifd.kernels.grammar.bias import (
    ANY,
    Bias,
    Body,
    Both,
    Containment,
    Member,
    Nonterminal,
    Production,
    Repeat,
    Support,
    Symbol,
    Token,
    TokenSet,
    Variable,
    flatten,
)
from motifd.kernels.grammar.sets import compile_regex
from motifd.kernels.grammar.syntax import mistake, parse_tree
from motifd.kernels.patterns import Style


def read_bias(source: str, name: str, parameters: Mapping[str, int]) -> Bias:
    if len(source) > limits.BIAS_CHARACTERS:
        raise MotifdError(
            f"bias {name} is longer than {limits.BIAS_CHARACTERS:,} characters; "
            "use sets and `for` instead of listing productions"
        )
    return _Reader(name, parameters).read(parse_tree(source, name).children)


class _Reader:
    def __init__(self, name: str, arguments: Mapping[str, int]) -> None:
        self.name = name
        self.arguments = arguments
        self.parameters: dict[str, int | None] = {}
        self.sets = {ANY: TokenSet(ANY, negated=True)}
        self.heads: dict[str, list[Any]] = {}  # the kind of each of a head's lines
        self.productions: list[Production] = []
        self.repeats: dict[str, Repeat] = {}
        self.repeat_bodies: list[tuple[str, Body]] = []
        self.guards: list[Word] = []
        self.settings: dict[str, Any] = {}

    def read(self, statements: list[Any]) -> Bias:
        def each(*kinds: str) -> list[Any]:
            return [statement for statement in statements if statement.data in kinds]

        if not each("rule"):
            raise mistake(self.name, 1, 1, 'there is no production; add one, such as S -> "a"')
        for statement in each("parameter"):
            self.declare_parameter(*statement.children)
        for statement in each("set"):
            self.declare_set(*statement.children)
        for statement in each("rule"):
            self.declare_head(*statement.children[:2])
        for statement in each("rule"):
            self.add_rule(*statement.children)
        for directive in ("support", "span", "sorted", "show", "contains"):
            for count, statement in enumerate(each(directive)):
                where = next(filter(None, statement.children))
                self.check(not count, where, f"`{directive}` is given twice; remove one")
                getattr(self, f"read_{directive}")(*statement.children)
        return self.finish()

    def finish(self) -> Bias:
        for head, body in self.repeat_bodies:
            self.productions.append(Production(head, body, number=len(self.productions)))
        bias = Bias(
            self.name,
            tuple(self.productions),
            tuple(self.sets.values()),
            self.repeats,
            parameters=tuple(self.parameters),
            **self.settings,
        )
        for guard in self.guards:
            self.check(
                _never_changes(bias, str(guard)),
                guard,
                f"{guard} can be narrowed, so it cannot stand before &; move it after the &",
            )
        return bias

    def check(self, holds: object, where: Word, message: str) -> None:
        if not holds:
            raise mistake(self.name, where.line, where.column, message)

    def declare_parameter(self, name: Word, default: Word | None) -> None:
        self.check(name not in self.parameters, name, f"{name} is declared twice; remove one")
        value = self.arguments.get(name, None if default is None else self.number(default))
        in_range = value is None or 0 <= value <= limits.NUMBER
        self.check(in_range, name, f"{name} is {value}; give a value from 0 to {limits.NUMBER:,}")
        self.parameters[str(name)] = value

    def declare_set(self, name: Word, negated: Word | None, *members: Word) -> None:
        self.check(name not in self.sets, name, f"there is already a set {name}; rename this one")
        self.check(
            len(self.sets) < limits.SETS, name, f"more than {limits.SETS - 1} sets; merge some"
        )
        if members[0].type == "STRING":
            tokens, regex = frozenset(map(self.text, members)), None
        else:
            tokens, regex = frozenset(), members[0][1:-1]
            try:
                compile_regex(regex)
            except ValueError as error:
                self.check(False, members[0], f"{error}; correct the regular expression")
        self.sets[str(name)] = TokenSet(str(name), tokens, regex, negated is not None)

    def declare_head(self, kind: Any, head: Word) -> None:
        self.check(head not in self.sets, head, f"{head} is a set; give the head another name")
        kinds = self.heads.setdefault(str(head), [])
        kinds.append(_kind(kind))
        self.check(
            (kinds[0] == "select") == (kinds[-1] == "select"),
            head,
            f"only some productions of {head} are `select`; mark all of them or none",
        )
        self.check_size(head)

    def check_size(self, where: Word) -> None:
        self.check(
            len(self.heads) + len(self.repeats) <= limits.NONTERMINALS
            and len(self.productions) <= limits.PRODUCTIONS,
            where,
            f"more than {limits.NONTERMINALS} nonterminals or {limits.PRODUCTIONS:,} productions; "
            "use sets and `for`",
        )

    def add_rule(self, kind: Any, head: Word, *parts: Any) -> None:
        *alternatives, clause = parts
        variables = self.variables(clause.children if clause else [])
        unused = dict.fromkeys(variables)
        for alternative in alternatives:
            part = alternative.children[0]
            body = self.body(part.children if part.data == "body" else [part], variables, 0)
            symbols = list(flatten(body))
            self.check(
                len(symbols) <= limits.BODY_SYMBOLS,
                head,
                f"a body has more than {limits.BODY_SYMBOLS} symbols; split it",
            )
            self.check(
                _groups_with_variables(body) <= 1,
                head,
                "variables stand on both sides of a bracket of ( & ); move them inside or outside",
            )
            used = [name for name in variables if Variable(name) in symbols]
            unused = {name: None for name in unused if name not in used}
            ranges = tuple((str(name), variables[name]) for name in used)
            self.productions.append(
                Production(str(head), body, _kind(kind), ranges, len(self.productions))
            )
            self.check_size(head)
        for name in unused:
            self.check(False, name, f"no body uses {name}; use it or remove it")

    def variables(self, declarations: list[Any]) -> dict[Word, str]:
        variables: dict[Word, str] = {}
        for name, values in (declaration.children for declaration in declarations):
            taken = name in variables or name in self.sets or name in self.heads
            self.check(not taken, name, f"the name {name} is taken; rename the variable")
            self.check(values in self.sets, values, f"no set {values}; add `set {values} = ...`")
            self.check(
                len(variables) < limits.VARIABLES,
                name,
                f"more than {limits.VARIABLES} variables; split the production",
            )
            variables[name] = str(values)
        return variables

    def body(self, items: list[Any], variables: Mapping[Word, str], depth: int) -> Body:
        symbols: list[Symbol] = []
        for item in items:
            if item.data == "symbol":
                symbols.append(self.symbol(item.children[0], variables))
            elif item.data == "marked":
                symbols.append(self.marked(*item.children))
            elif item.data == "repeat":
                symbols.append(self.repeat(variables, *item.children))
            elif item.data == "both":
                guard, body = item.children
                self.check(guard in self.heads, guard, f"{guard} has no production; add one")
                self.check(
                    depth < limits.NESTED_CONJUNCTIONS,
                    guard,
                    "& is nested too deeply; give the inner part a nonterminal",
                )
                self.guards.append(guard)
                symbols.append(Both(str(guard), self.body(body.children, variables, depth + 1)))
        return tuple(symbols)

    def symbol(self, word: Word, variables: Mapping[Word, str]) -> Symbol:
        if word.type == "STRING":
            return Token(self.text(word))
        if word in variables:
            return Variable(str(word))
        if word in self.sets:
            return Member(str(word))
        self.check(
            word in self.heads,
            word,
            f'{word} is no nonterminal, set or variable; define it, or write "{word}" for a token',
        )
        return Nonterminal(str(word))

    def marked(self, mark: Word, name: Word) -> Nonterminal:
        self.check(name in self.heads, name, f"{name} has no production to copy; add one")
        self.check(
            set(self.heads[name]) <= {"fixed", "default"},
            mark,
            f"{mark}{name} needs fixed productions; remove `select` and `delete` from {name}",
        )
        return Nonterminal(str(name), "@" if mark == "@" else "^")

    def repeat(self, variables: Mapping[Word, str], item: Any, bounds: Any) -> Nonterminal:
        word = item.children[0]
        self.check(word not in variables, word, f"{word} is a variable; write it out each time")
        if isinstance(bounds, Word):
            least, most = {"*": (0, None), "+": (1, None), "?": (0, 1)}[bounds]
        else:
            first, last = bounds.children[0], bounds.children[-1]
            least, most = self.number(first) or 0, self.number(last)
            most = None if bounds.data == "at_least" else most
            self.check(most is None or least <= most, first, "the bounds are reversed; swap them")
        repetition = self.repetition(self.symbol(word, variables), least, most)
        self.check_size(word)
        return repetition

    def repetition(self, symbol: Symbol, least: int, most: int | None) -> Nonterminal:
        """A nonterminal for the repetition. Halving the bounds keeps the productions few."""
        name = f"{symbol}*" if (least, most) == (0, None) else f"{symbol}{{{least},{most}}}"
        name = name.replace(",None}", ",}")
        if name not in self.repeats:
            self.repeats[name] = Repeat(symbol, least, most)
            if most is None and least == 0:
                bodies: list[Body] = [(symbol, Nonterminal(name)), ()]
            elif most is None:
                bodies = [(self.repetition(symbol, least, least), self.repetition(symbol, 0, None))]
            elif most <= 1:
                bodies = [(symbol,) * count for count in range(least, most + 1)]
            else:
                half = self.repetition(symbol, least // 2, most // 2)
                rest = most - most // 2
                bodies = [(half, self.repetition(symbol, least - least // 2, rest))]
            self.repeat_bodies += [(name, body) for body in bodies]
        return Nonterminal(name)

    def number(self, word: Word) -> int | None:
        """None for a parameter that has no value."""
        if word.type == "NAME":
            self.check(
                word in self.parameters, word, f"no parameter {word}; add `parameter {word}`"
            )
            return self.parameters[word]
        small = len(word) < 12 and int(word) <= limits.NUMBER
        self.check(small, word, f"the number is too large; use at most {limits.NUMBER:,}")
        return int(word)

    def text(self, word: Word) -> str:
        try:
            text: str = json.loads(word, strict=False)
            text.encode()
        except ValueError:
            self.check(False, word, 'bad escape; write \\\\ for a backslash and \\" for a quote')
        return text

    def one_of(self, word: Word, choices: Any) -> str:
        names = get_args(choices)
        self.check(word in names, word, f"unknown word {word}; write one of {', '.join(names)}")
        return str(word)

    def read_support(self, word: Word) -> None:
        self.settings["support"] = self.one_of(word, Support)

    def read_span(self, word: Word) -> None:
        self.check(
            self.settings.get("support", "entire") != "entire",
            word,
            "`span` does not go with `support entire`; add `support substring` or "
            "`support positions`",
        )
        self.settings["span"] = self.number(word)
        self.check(self.settings["span"] != 0, word, "a span of 0 matches nothing; use 1 or more")

    def read_sorted(self, _: Word) -> None:
        self.settings["sorted"] = True

    def read_show(self, remaining: Word | None, *parts: Word) -> None:
        self.settings["style"] = Style(*map(self.text, parts))
        self.settings["shows_remaining"] = remaining is not None

    def read_contains(self, word: Word) -> None:
        self.settings["containment"] = self.one_of(word, Containment)


def _kind(tree: Any) -> Any:
    return "fixed" if tree is None else str(tree.children[0])


def _groups_with_variables(body: Body) -> int:
    inner = sum(_groups_with_variables(each.body) for each in body if isinstance(each, Both))
    return inner + any(isinstance(symbol, Variable) for symbol in body)


def _never_changes(bias: Bias, name: str) -> bool:
    seen, waiting = {name}, [name]
    while waiting:
        for production in bias.rules[waiting.pop()]:
            if not production.fixed or any(each.mark == "@" for each in production.nonterminals):
                return False
            names = {each.name for each in production.nonterminals}
            waiting += names - seen
            seen |= names
    return True
