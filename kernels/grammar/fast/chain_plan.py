"""Plans the mining of a bias whose patterns grow along the sequence, one piece after another.

A *stage* is what remains of the row after the tokens chosen so far. A *move* fills one of its
holes: it crosses a gap, reads the tokens that hold the variables, and leaves the next stage.
"""

import math
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from motifd.kernels.grammar.bias import ANY, Body, Both, Member, Nonterminal, Token, Variable
from motifd.kernels.grammar.family import Family
from motifd.kernels.grammar.fast.automata import Automaton, Language, State, backwards
from motifd.kernels.grammar.fast.lengths import NOTHING, STAR, Lengths, Run, Shape, loosened
from motifd.kernels.grammar.fast.spine import Offer, Row, holes, is_hole, offers, starting_row

MOST_MOVES = 1024
MOST_STAGES = 64
MOST_HOLES = 16
MOST_COLUMNS = 32  # distinct windows and tails, each of which takes an array as long as the corpus


class Window(NamedTuple):
    """Adjacent tokens, and where among them each variable's value is."""

    tests: tuple[State, ...]
    """Here `same_as` is an offset in the window."""
    variables: tuple[int, ...]

    @property
    def only_token(self) -> int | None:
        return self.tests[0].token if len(self.tests) == 1 else None

    @property
    def reads_tokens(self) -> bool:
        """Whether the corpus itself shows where it fits: it is one literal, or `x in any`."""
        return self.only_token is not None or self == ((State(mask=1),), (0,))


class Move(NamedTuple):
    hole: int
    """How many open holes it passes over."""
    production: int
    gap: Run | Automaton
    window: Window
    tail: Automaton | None
    """Reads what must follow the window, backwards. None if nothing can fail there."""
    stage: int
    is_plain: bool
    """Whether the window is just what the production adds to the pattern."""


class ChainPlan(NamedTuple):
    stages: list[list[Move]]
    backwards: bool
    """Whether patterns grow leftwards, so that sequences are to be read from their ends."""
    counts_positions: bool
    span: int | None
    to_the_end: bool
    """Whether a match must reach the end of its sequence."""
    in_records: bool = False
    """Whether only a sequence made of windows, end to end, matches; and only at those windows."""

    def needs_first_only(self, move: Move) -> bool:
        """Whether all that can follow a later match of `move` can also follow the first."""
        following = self.stages[move.stage] if move.stage >= 0 else []
        return all(isinstance(each.gap, Run) and each.gap.most == math.inf for each in following)

    @property
    def is_adjacent(self) -> bool:
        """Whether a pattern's tokens lie side by side, in the order chosen, after anything."""
        first_gap = NOTHING if self.counts_positions or self.span else STAR
        return not (self.backwards or self.in_records) and all(
            move.is_plain and move.gap == (NOTHING if at else first_gap)
            for at, stage in enumerate(self.stages)
            for move in stage
        )

    @property
    def skips_freely(self) -> bool:
        """Whether patterns are subsequences, so that only the earliest match matters."""
        moves = [move for stage in self.stages for move in stage]
        return (
            not self.counts_positions
            and self.span is None
            and all(len(stage) == 1 for stage in self.stages)
            and all(move.gap == STAR and move.tail is None for move in moves)
            and len({move.window for move in moves}) == 1
            and len(moves[0].window.variables) > 0
        )

    @property
    def adds_single_tokens(self) -> bool:
        """Whether one move, which chooses one token, follows the first for ever."""
        window = self.stages[0][0].window
        following = [move.stage for stage in self.stages for move in stage]
        return following == [1, 1] and len(window.tests) == len(window.variables) == 1


def plan_chain(family: Family, language: Language) -> ChainPlan:
    """Raises Shape if the bias is not a chain in either direction."""
    row = starting_row(family)
    support = family.bias.support
    obstacles = []
    for is_backwards in (False,) if support == "positions" else (False, True):
        read = language.mirror if is_backwards else language
        for planner in (_RecordPlanner, _Planner) if support == "entire" else (_Planner,):
            try:
                return planner(family, read, is_backwards).plan(
                    backwards(row) if is_backwards else row
                )
            except Shape as obstacle:
                if planner is _Planner:
                    obstacles.append(obstacle)
    raise obstacles[0]


class _Planner:
    def __init__(self, family: Family, language: Language, is_backwards: bool) -> None:
        self.family = family
        self.bias = family.bias
        self.language = language
        self.is_backwards = is_backwards
        self.rows: list[Row] = []
        self.automaton = cache(Language.automaton)  # moves share what is equal

    def plan(self, row: Row) -> ChainPlan:
        self.rows.append(row)
        stages: list[list[Move]] = []
        while len(stages) < len(self.rows):
            stages.append(self.moves(len(stages)))
            if len(stages) > MOST_STAGES or sum(map(len, stages)) > MOST_MOVES:
                raise Shape("it has too many ways to go on")
        moves = [move for stage in stages for move in stage]
        windows = {move.window for move in moves if not move.window.reads_tokens}
        if len(windows) + len({id(move.tail) for move in moves}) > MOST_COLUMNS:
            raise Shape("it has too many ways to go on")
        support = self.bias.support
        return ChainPlan(
            stages, self.is_backwards, support == "positions", self.bias.span, support == "entire"
        )

    def moves(self, stage: int) -> list[Move]:
        row = self.rows[stage]
        places = [at for at, symbol in enumerate(row) if is_hole(symbol)]
        if len(places) > (1 if self.is_backwards else MOST_HOLES):
            raise Shape("its patterns branch")
        return [
            self.move(stage, hole, row[:at], offer, row[at + 1 :])
            for hole, (at, symbol) in enumerate(zip(places, holes(row), strict=True))
            for offer in offers(self.family, symbol)
        ]

    def move(self, stage: int, hole: int, before: Row, offer: Offer, after: Row) -> Move:
        self.language.spend(len(self.bias.productions) // 4 + 8 * len(before + offer.body + after))
        body = backwards(offer.body) if self.is_backwards else offer.body
        start, end = _window_bounds(body)
        gap, rest = before + body[:start], body[end:] + after
        may_be_empty = start == end and self.language.can_be_empty(gap + rest)
        if stage == 0 and self.bias.support != "entire" and may_be_empty:
            raise Shape("a pattern can match no token at all")
        window = self.window(offer.production, body[start:end])
        words = tuple(symbol for symbol in body if isinstance(symbol, Token | Variable))
        return Move(
            hole,
            offer.production,
            self.gap(gap, stage),
            window,
            self.tail(rest),
            self.stage(rest),
            words == body[start:end],
        )

    def gap(self, gap: Body, stage: int) -> Run | Automaton:
        starts_anywhere = stage == 0 and self.bias.support == "substring" and not self.bias.span
        run = STAR if self.language.matches_all(gap) else self.language.anything.exactly(gap)
        if starts_anywhere and self.language.can_be_empty(gap):
            run = NOTHING
        if run:
            return Run(run.least, math.inf) if starts_anywhere else run
        return self.automaton(self.language, gap, anywhere=starts_anywhere)

    def window(self, production: int, body: Body) -> Window:
        sets = dict(self.bias.productions[production].variables)
        tests = []
        for at, symbol in enumerate(body):
            if isinstance(symbol, Token | Member):
                tests.append(self.language.test(symbol))
            elif body.index(symbol) < at:
                tests.append(State(same_as=body.index(symbol)))
            else:
                tests.append(self.language.test(Member(sets[str(symbol)])))
        return Window(tuple(tests), tuple(body.index(Variable(name)) for name in sets))

    def tail(self, rest: Row) -> Automaton | None:
        if self.language.matches_all(rest):
            return None
        if self.bias.support != "entire" and self.language.can_be_empty(rest):
            return None
        return self.automaton(self.language.mirror, backwards(rest))

    def stage(self, rest: Row) -> int:
        """The number of the stage for `rest`, or -1 if it has no hole."""
        if not holes(rest):
            return -1
        if rest not in self.rows[1:]:
            self.rows.append(rest)
        return self.rows.index(rest, 1)


class _RecordPlanner(_Planner):
    """For a bias that reads a sequence as records, such as `Contact Type Direction`.

    If every window is one record, and every gap and tail any number of them, then a sequence
    either is all records or matches nothing. That can be checked once, and the gaps are free.
    """

    record: Body = ()

    def plan(self, row: Row) -> ChainPlan:
        return super().plan(row)._replace(in_records=True)

    def window(self, production: int, body: Body) -> Window:
        record = loosened(replace(self.bias.productions[production], body=body))
        self.record = self.record or record
        is_tokens = record and all(isinstance(each, Token | Member) for each in record)
        if not is_tokens or record != self.record or record == (Member(ANY),):
            raise Shape("its choices are not records")
        return super().window(production, body)

    def gap(self, gap: Body, stage: int) -> Run:
        self.tail(gap)
        return STAR

    def tail(self, rest: Row) -> None:
        if self.records.exactly(rest) != STAR:
            raise Shape("it does not skip whole records")

    @cached_property
    def records(self) -> Lengths:
        return Lengths.of_tokens(self.language.bias, *self.record)


def _window_bounds(body: Row) -> tuple[int, int]:
    """The last run of single tokens before any hole. It has to hold all the variables."""
    if any(isinstance(symbol, Both) for symbol in body):
        raise Shape("it uses &")
    first_hole = next((at for at, symbol in enumerate(body) if is_hole(symbol)), len(body))
    variables = [at for at, symbol in enumerate(body) if isinstance(symbol, Variable)]
    singles = [at for at in range(first_hole) if not isinstance(body[at], Nonterminal)]
    start = end = max(variables or singles, default=-1) + 1
    while start - 1 in singles:
        start -= 1
    while end in singles:
        end += 1
    if variables and variables[0] < start:
        raise Shape("a production's variables are not side by side, before its marks")
    return start, end
