"""From a grammar's choices to its pattern and text, and from a pattern back to choices."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from motifd.kernels.grammar.bias import Nonterminal, Token, Variable, flatten, spell
from motifd.kernels.grammar.derivation import instance
from motifd.kernels.grammar.family import Choice, Family, Members, assignments, tokens_of
from motifd.kernels.patterns import Style

_MOST_ATTEMPTS = 1_000_000


class _Start(NamedTuple):
    """A starting site, wherever it is first met."""

    site: int


class _Copy(NamedTuple):
    """One of the copies that a choice makes."""

    number: int
    offers: tuple[int, ...]


class _Pick(NamedTuple):
    """A choice whose site is known only by its origin: a starting site, or (pick, copy number)."""

    origin: int | tuple[int, int]
    production: int


class _Reading(NamedTuple):
    """Part of the way through a pattern."""

    agenda: Any  # a linked list of (outline item, the pick that it belongs to)
    position: int
    picks: tuple[_Pick, ...]
    values: dict[tuple[int, str], str]  # by pick and variable
    met: frozenset[int]  # starting sites
    promised: int = 0  # tokens that the picks show; with left recursion, more than are read yet


class Wording:
    def __init__(self, family: Family) -> None:
        self.family = family
        self.bias = family.bias
        self.starts = [_Start(at) for at, site in enumerate(family.sites) if not site.deletes]
        self._outlines: dict[int, list[Token | Variable | _Start | _Copy]] = {}
        self._within: dict[Nonterminal, list[_Start]] = {}

    @cached_property
    def selectable(self) -> list[int]:
        """The productions that can come to be selected."""
        offers = [self.family.sites[start.site].productions for start in self.starts]
        offers += map(self.family.offers, self.family.templates)
        return sorted({index for indexes in offers for index in indexes})

    @cached_property
    def is_nested(self) -> bool:
        """Whether a selection can move a starting site, and with it its place in the pattern."""
        outlines = map(self.outline, self.selectable)
        return any(isinstance(item, _Start) for outline in outlines for item in outline)

    @cached_property
    def style(self) -> Style | None:
        """None if the tokens alone would not tell what was chosen."""
        # A text must not depend on the window, as the number of sites can.
        varies = self.bias.is_grounded or self.family.to_ground
        if self.bias.style or varies or not len(self.family.sites) == len(self.starts) == 1:
            return self.bias.style
        productions = [self.bias.productions[index] for index in self.selectable]
        if len({each.head for each in productions}) == len(productions) and all(
            each.variables for each in productions
        ):
            return Style("", " ", "")
        return None

    def outline(self, index: int) -> list[Token | Variable | _Start | _Copy]:
        """What selecting a production puts in the pattern."""
        if index not in self._outlines:
            outline = self._outlines[index] = []
            copied, occurrence = self.family.copies(index), 0
            for symbol in flatten(self.bias.productions[index].body):
                if isinstance(symbol, Token | Variable):
                    outline.append(symbol)
                elif isinstance(symbol, Nonterminal):
                    if occurrence in copied:
                        offers = self.family.offers(symbol.name)
                        outline.append(_Copy(copied.index(occurrence), offers))
                    else:
                        outline += self._starts_within(symbol)
                    occurrence += 1
        return self._outlines[index]

    def _starts_within(self, symbol: Nonterminal) -> list[_Start]:
        if symbol not in self._within:
            numbers = {self.family.sites[start.site]: start for start in self.starts}
            sites = self.family.sites_within(symbol)
            self._within[symbol] = [numbers[site] for site in sites if site in numbers]
        return self._within[symbol]

    def describe(self, index: int, values: tuple[str, ...]) -> str:
        """One choice. Its tokens are enough if nothing else was on offer."""
        production = self.bias.productions[index]
        tokens = tokens_of(production, values)
        offers = {self.bias.productions[at].number for at in self.family.offers(production.head)}
        only = production.kind != "delete" and len(offers) == 1
        body = instance(production, values).body
        words = (each.text if isinstance(each, Token) else str(each).lstrip("@^") for each in body)
        text = " ".join(tokens if only and tokens else words) or spell(())
        return f"{production.head} {'≠' if production.kind == 'delete' else '='} {text}"

    def pattern(self, choices: Sequence[Choice]) -> list[str]:
        """The tokens of the selected bodies, in the order that they match."""
        made, first_copy = {}, len(self.family.sites)
        for choice in choices:
            made[choice.site] = (choice, first_copy)
            first_copy += len(self.family.copies(choice.production))
        pattern: list[str] = []
        stack: list[str | int] = [start.site for start in reversed(self.starts)]
        while stack:
            item = stack.pop()
            if isinstance(item, str):
                pattern.append(item)
            elif item in made:
                choice, first_copy = made.pop(item)
                tokens = tokens_of(self.bias.productions[choice.production], choice.values)
                for part in reversed(self.outline(choice.production)):
                    if isinstance(part, _Copy):
                        stack.append(first_copy + part.number)
                    else:
                        stack.append(part.site if isinstance(part, _Start) else tokens.pop())
        return pattern

    def deletable(self, members: Members) -> Iterator[tuple[Choice, list[str]]]:
        """Every deletion that can be made, with the tokens of the production that it removes."""
        for number, site in enumerate(self.family.sites):
            if site.deletes:
                production = self.bias.productions[site.productions[0]]
                for values in assignments(production, members):
                    yield Choice(number, site.productions[0], values), tokens_of(production, values)

    def read(
        self, pattern: Sequence[str], holds: Callable[[str, str], bool]
    ) -> list[Choice] | None:
        """Selections that have this pattern, in the search's order. `holds(set, token)`."""
        agenda = _prepended([(start, -1) for start in self.starts], None)
        stack = [_Reading(agenda, 0, (), {}, frozenset())]
        for _ in range(_MOST_ATTEMPTS):
            if not stack:
                break
            reading = stack.pop()
            if reading.agenda:
                stack += self._advance(reading, pattern, holds)
            elif reading.position == len(pattern):
                return self._in_order(reading)
        return None

    def _advance(
        self, reading: _Reading, pattern: Sequence[str], holds: Callable[[str, str], bool]
    ) -> Iterator[_Reading]:
        """The ways to deal with the next item, the most promising last."""
        (item, pick), agenda = reading.agenda
        reading = reading._replace(agenda=agenda)
        if isinstance(item, _Start | _Copy):
            yield from self._open(reading, item, pick, len(pattern))
        elif reading.position < len(pattern):
            token = pattern[reading.position]
            reading = reading._replace(position=reading.position + 1)
            if isinstance(item, Token):
                yield from [reading] * (token == item.text)
            elif reading.values.get((pick, item.name), token) == token:
                sets = dict(self.bias.productions[reading.picks[pick].production].variables)
                if holds(sets[item.name], token):
                    yield reading._replace(values=reading.values | {(pick, item.name): token})

    def _open(
        self, reading: _Reading, item: _Start | _Copy, pick: int, length: int
    ) -> list[_Reading]:
        """Select something that shows, or else nothing, or else something that does not."""
        origin: int | tuple[int, int]
        if isinstance(item, _Copy):
            origin, offers = (pick, item.number), item.offers
        else:
            origin = item.site
            offers = () if origin in reading.met else self.family.sites[origin].productions
            reading = reading._replace(met=reading.met | {origin})
        readings = [reading]
        if len(reading.picks) < (reading.promised + 1) * (len(self.family.templates) + 1) + len(
            self.starts
        ):
            for index in reversed(offers):
                outline = self.outline(index)
                shown = sum(isinstance(each, Token | Variable) for each in outline)
                if reading.promised + shown <= length:
                    items = [(each, len(reading.picks)) for each in outline]
                    selected = reading._replace(
                        agenda=_prepended(items, reading.agenda),
                        promised=reading.promised + shown,
                        picks=(*reading.picks, _Pick(origin, index)),
                    )
                    readings.insert(len(readings) if shown else 0, selected)
        return readings

    def _in_order(self, reading: _Reading) -> list[Choice]:
        picks = {pick.origin: number for number, pick in enumerate(reading.picks)}
        choices, site_count = [], len(self.family.sites)
        stack: list[tuple[int | tuple[int, int], int]] = [
            (start.site, start.site) for start in reversed(self.starts)
        ]
        while stack:
            origin, site = stack.pop()
            if (number := picks.get(origin)) is not None:
                index = reading.picks[number].production
                variables = self.bias.productions[index].variables
                values = tuple(reading.values[number, name] for name, _ in variables)
                choices.append(Choice(site, index, values))
                copies = len(self.family.copies(index))
                stack += [((number, at), site_count + at) for at in reversed(range(copies))]
                site_count += copies
        return choices


def _prepended(items: list[Any], rest: Any) -> Any:
    for item in reversed(items):
        rest = (item, rest)
    return rest
