"""From a grammar's choices to its pattern and text, and from a pattern back to choices."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

from motifd.kernels.grammar.bias import Both, Nonterminal, Symbol, Token, Variable, flatten, spell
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


_Item: TypeAlias = Token | Variable | _Start | _Copy


class _Agenda(NamedTuple):
    """The items that are still to be read, as a linked list."""

    item: _Item
    pick: int  # that it belongs to
    rest: "_Agenda | None"
    tokens: int  # the fewest that the list takes
    is_closed: bool  # whether it takes no more than those


class _Reading(NamedTuple):
    """Part of the way through a pattern."""

    agenda: _Agenda | None
    position: int
    picks: tuple[_Pick, ...]
    values: dict[tuple[int, str], str]  # by pick and variable
    met: frozenset[int]  # starting sites


class Wording:
    def __init__(self, family: Family) -> None:
        self.family = family
        self.bias = family.bias
        # A text must not depend on the window, as the number of sites can.
        self._written = Family(family.bias.written) if family.bias.written else family
        self.starts = [_Start(at) for at, site in enumerate(family.sites) if not site.deletes]
        self._outlines: dict[int, list[_Item]] = {}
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
        varies = self._written.to_ground
        if self.bias.style or varies or not len(self.family.sites) == len(self.starts) == 1:
            return self.bias.style
        productions = [self.bias.productions[index] for index in self.selectable]
        neighbours = (itertools.pairwise(self.outline(index)) for index in self.selectable)
        if any(type(one) is type(other) is _Copy for pairs in neighbours for one, other in pairs):
            return None
        if len({each.head for each in productions}) == len(productions) and all(
            each.variables for each in productions
        ):
            return Style("", " ", "")
        return None

    def outline(self, index: int) -> list[_Item]:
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

    @property
    def numbers_copies(self) -> bool:
        """Whether a text needs more than a nonterminal's name to say which copy it means."""
        return self._written.has_twins

    def describe_at(self, choice: Choice, copies_made: int) -> str:
        """One choice, with each copy numbered as in the whole grammar."""
        sites = self.family.sites
        number = len(self._first_copies) + 1
        if choice.site >= len(sites):
            suffix = f"_{number + choice.site - len(sites)}"
        elif place := sites[choice.site].copied_in:
            holder = self.bias.productions[place[0]]
            suffix = f"_{self._first_copies.index((holder.number, place[1])) + 1}"
            suffix += f"[{' '.join(holder.values)}]" if holder.values else ""
        else:
            suffix = ""
        return self.describe(choice.production, choice.values, suffix, number + copies_made)

    @cached_property
    def _first_copies(self) -> list[tuple[int, int]]:
        return [site.copied_in for site in self._written.sites if site.copied_in]

    def describe(
        self, index: int, values: tuple[str, ...], suffix: str = "", first_copy: int | None = None
    ) -> str:
        """One choice. Its tokens are enough if nothing else was on offer."""
        production = self.bias.productions[index]
        tokens = tokens_of(production, values)
        offers = {self.bias.productions[at].number for at in self.family.offers(production.head)}
        only = production.kind != "delete" and len(offers) == 1
        copied, occurrences = self.family.copies(index), itertools.count()

        def word(symbol: Symbol) -> str:
            if isinstance(symbol, Both):
                return f"({symbol.guard} & {' '.join(map(word, symbol.body)) or spell(())})"
            if not isinstance(symbol, Nonterminal):
                return symbol.text if isinstance(symbol, Token) else str(symbol)
            if (at := next(occurrences)) in copied and first_copy is not None:
                return f"{symbol.name}_{first_copy + copied.index(at)}"
            return symbol.name

        words = tokens if only and tokens else map(word, instance(production, values).body)
        sign = "≠" if production.kind == "delete" else "="
        return f"{production.head}{suffix} {sign} {' '.join(words) or spell(())}"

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
        agenda = _prepended(self.starts, -1, None)
        stack = [_Reading(agenda, 0, (), {}, frozenset())]
        for _ in range(_MOST_ATTEMPTS):
            if not stack:
                break
            reading = stack.pop()
            if reading.agenda:
                stack += self._advance(reading, reading.agenda, pattern, holds)
            elif reading.position == len(pattern):
                return self._in_order(reading)
        return None

    def _advance(
        self,
        reading: _Reading,
        agenda: _Agenda,
        pattern: Sequence[str],
        holds: Callable[[str, str], bool],
    ) -> Iterator[_Reading]:
        """The ways to deal with the next item, the most promising last."""
        item, pick = agenda.item, agenda.pick
        reading = reading._replace(agenda=agenda.rest)
        if isinstance(item, _Start | _Copy):
            for option in self._open(reading, item, pick):
                if self._may_end(option, pattern, holds):
                    yield option
        elif reading.position < len(pattern):
            token = pattern[reading.position]
            reading = reading._replace(position=reading.position + 1)
            if isinstance(item, Token):
                yield from [reading] * (token == item.text)
            elif reading.values.get((pick, item.name), token) == token:
                sets = dict(self.bias.productions[reading.picks[pick].production].variables)
                if holds(sets[item.name], token):
                    yield reading._replace(values=reading.values | {(pick, item.name): token})

    def _may_end(
        self, reading: _Reading, pattern: Sequence[str], holds: Callable[[str, str], bool]
    ) -> bool:
        """Whether the agenda fits what is left of the pattern, as far as can be told yet.

        Left recursion reads nothing until its last choice, so only this keeps it from trying all.
        """
        agenda, left = reading.agenda, len(pattern) - reading.position
        if agenda is None or agenda.is_closed:
            return left == (agenda.tokens if agenda else 0)
        if agenda.tokens > left:
            return False
        while agenda and agenda.pick == len(reading.picks) - 1:
            if agenda.is_closed:
                item, token = agenda.item, pattern[-agenda.tokens]
                sets = dict(self.bias.productions[reading.picks[-1].production].variables)
                if isinstance(item, Token) and item.text != token:
                    return False
                if isinstance(item, Variable) and not holds(sets[item.name], token):
                    return False
            agenda = agenda.rest
        return True

    def _open(self, reading: _Reading, item: _Start | _Copy, pick: int) -> list[_Reading]:
        """Select something that shows, or else nothing, or else something that does not."""
        origin: int | tuple[int, int]
        if isinstance(item, _Copy):
            origin, offers = (pick, item.number), item.offers
        else:
            origin = item.site
            offers = () if origin in reading.met else self.family.sites[origin].productions
            reading = reading._replace(met=reading.met | {origin})
        readings = [reading]
        placed = reading.position + (reading.agenda.tokens if reading.agenda else 0)
        if len(reading.picks) < (placed + 1) * (len(self.family.templates) + 1) + len(self.starts):
            for index in reversed(offers):
                outline = self.outline(index)
                shows = any(isinstance(each, Token | Variable) for each in outline)
                selected = reading._replace(
                    agenda=_prepended(outline, len(reading.picks), reading.agenda),
                    picks=(*reading.picks, _Pick(origin, index)),
                )
                readings.insert(len(readings) if shows else 0, selected)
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


def _prepended(items: Sequence[_Item], pick: int, rest: _Agenda | None) -> _Agenda | None:
    for item in reversed(items):
        shows = isinstance(item, Token | Variable)
        tokens, is_closed = (rest.tokens, rest.is_closed) if rest else (0, True)
        rest = _Agenda(item, pick, rest, tokens + shows, is_closed and shows)
    return rest
