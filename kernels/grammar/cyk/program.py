"""Compiles a bias into the columns of a parse table.

A column holds, for each substring, what one nonterminal or part of a body makes of it. Bodies are
cut so that a column has at most one split point to try, as in Chomsky normal form. Only the part
between a body's variables stays whole, so that `for` never has to be expanded.

Block 0 is the starting grammar. Selecting a production adds that production's block: its body,
and a fresh copy for each marked nonterminal.
"""

import collections
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from motifd.kernels.errors import MotifdError
from motifd.kernels.grammar import limits
from motifd.kernels.grammar.bias import Body, Both, Member, Nonterminal, Token, Variable, flatten
from motifd.kernels.grammar.cyk.bounds import ENDLESS, lengths, openings
from motifd.kernels.grammar.family import Family

NONE = -1


class Op(IntEnum):
    """What a step matches. columns.pxd has the same numbers."""

    TOKEN = 0  # the token `value`
    MEMBER = 1  # any token of the set `value`
    BIND = 2  # the same, which becomes the value of `variable`
    SAME = 3  # the value of `variable`
    CHOSEN = 4  # the value that the block's choice gave `variable`
    LOCAL = 5  # the column `value` of this block
    SHARED = 6  # the column `value` of block 0


class Step(NamedTuple):
    op: Op
    value: int
    variable: int = NONE
    least: int = 1
    most: int = 1
    opening: int = NONE  # the token that a column's matches start with, if there is just one


class Stake(NamedTuple):
    """The production that a match uses up at a site. NONE is a `default`, which is never chosen."""

    site: int
    production: int


class Alternative(NamedTuple):
    steps: list[Step]
    stake: Stake | None = None
    guard: int = NONE


@dataclass
class Block:
    columns: list[list[Alternative]] = field(default_factory=list)
    sites: dict[int, int] = field(default_factory=dict)
    """The column that a selection at each site replaces."""

    def new_column(self) -> int:
        self.columns.append([])
        return len(self.columns) - 1


class Program:
    """The blocks as flat arrays, whose rows are the structs in columns.pxd."""

    def __init__(self, family: Family, *, forbid_sets: bool = True) -> None:
        self.bias = family.bias
        self.forbid_sets = forbid_sets
        blocks, columns, alternatives, steps = (list[list[int]]() for _ in range(4))
        for block in _Compiler(family).blocks():
            blocks.append([len(columns), len(block.columns)])
            sites = {column: site for site, column in block.sites.items()}
            for index, column in enumerate(block.columns):
                shortest, longest = zip(*(_lengths(each.steps) for each in column), strict=True)
                site = sites.get(index, NONE)
                columns.append([len(alternatives), len(column), min(shortest), max(longest), site])
                for each in column:
                    least, most = _lengths(each.steps)
                    stake = each.stake or Stake(NONE, NONE)
                    alternatives.append(
                        [len(steps), len(each.steps), least, most, each.guard, *stake]
                    )
                    for at, step in enumerate(each.steps):
                        alone = least == step.least < ENDLESS
                        steps.append([*step, *_lengths(each.steps[at + 1 :]), alone])
        self.blocks, self.columns, self.alternatives, self.steps = (
            np.array(rows, np.int32).ravel() for rows in (blocks, columns, alternatives, steps)
        )


class _Compiler:
    def __init__(self, family: Family) -> None:
        self.family = family
        self.bias = family.bias
        self.lengths = lengths(self.bias)
        self.set_numbers = {each.name: number for number, each in enumerate(self.bias.sets)}
        self.literals = {text: token for token, text in enumerate(self.bias.literals)}
        self.openings = {
            name: self.literals[text] for name, text in openings(self.bias, self.lengths).items()
        }
        self.first = Block()
        self.shared: dict[tuple[str, bool], int] = {}  # by name, and whether it is under an @
        self.to_do: list[tuple[str, bool]] = []
        self.size = 0
        self.sites_in = collections.defaultdict[int, list[int]](list)  # by production
        for number, site in enumerate(family.sites):
            for index in site.copied_in[:1] if site.copied_in else site.productions:
                self.sites_in[index].append(number)

    def blocks(self) -> list[Block]:
        """Block 0, whose first column is the start symbol, then one for each production."""
        self.shared_column(self.bias.start, False)
        others = [self.selected(index) for index in range(len(self.bias.productions))]
        while self.to_do:
            self.fill_shared(*self.to_do.pop())
        return [self.first, *others]

    def shared_column(self, name: str, as_written: bool) -> int:
        if (name, as_written) not in self.shared:
            self.shared[name, as_written] = self.first.new_column()
            self.to_do.append((name, as_written))
        return self.shared[name, as_written]

    def fill_shared(self, name: str, as_written: bool) -> None:
        column = self.shared[name, as_written]
        for index in self.family.indexes[name]:
            stake, copies = None, {}
            for number in [] if as_written else self.sites_in[index]:
                site = self.family.sites[number]
                if site.copied_in:
                    copies[site.copied_in[1]] = number
                else:
                    stake = Stake(number, index)
                    if not site.deletes:
                        self.first.sites[number] = column
            self.add(self.first, column, index, stake, copies, in_copy=as_written)

    def selected(self, index: int) -> Block:
        block = Block()
        production = self.bias.productions[index]
        if production.head in self.family.templates or production.kind == "select":
            copies = {at: number for number, at in enumerate(self.family.copies(index))}
            self.add(block, block.new_column(), index, None, copies, chosen=True)
        return block

    def copy(self, block: Block, name: str, site: int) -> int:
        column = block.sites[site] = block.new_column()
        offers = self.family.offers(name)
        for index in self.family.indexes[name]:
            stake = Stake(site, index if index in offers else NONE)
            self.add(block, column, index, stake, {}, in_copy=True)
        return column

    def add(
        self,
        block: Block,
        column: int,
        index: int,
        stake: Stake | None,
        copies: dict[int, int],
        *,
        in_copy: bool = False,
        chosen: bool = False,
    ) -> None:
        """Add a production to a column. `copies` gives the site of some of its nonterminals."""
        production = self.bias.productions[index]
        self.size += 1 + len(production.body)
        if self.size > limits.COMPILED_SYMBOLS:
            raise MotifdError(
                f"bias {self.bias.name}: its copies have more than {limits.COMPILED_SYMBOLS:,} "
                "symbols in all; use fewer @ and ^ marks, or fewer productions under them"
            )
        targets = []
        for at, symbol in enumerate(production.nonterminals):
            if at in copies:
                op, target = Op.LOCAL, self.copy(block, symbol.name, copies[at])
            else:
                as_written = symbol.mark == "@" or (in_copy and symbol.mark == "^")
                op, target = Op.SHARED, self.shared_column(symbol.name, as_written)
            opening = self.openings.get(symbol.name, NONE)
            targets.append(Step(op, target, NONE, *self.lengths[symbol.name], opening))
        uses = collections.Counter(flatten(production.body))
        variables = {}
        for number, (name, values) in enumerate(production.variables):
            matters = uses[Variable(name)] > 1 or (stake and stake.production != NONE)
            op = Op.CHOSEN if chosen else Op.BIND if matters else Op.MEMBER
            variables[name] = Step(op, self.set_numbers[values], number)
        steps, stake = self.steps(block, production.body, iter(targets), variables, stake)
        block.columns[column].append(_cut(block, steps, stake))

    def steps(
        self,
        block: Block,
        body: Body,
        targets: Iterator[Step],
        variables: dict[str, Step],
        stake: Stake | None,
    ) -> tuple[list[Step], Stake | None]:
        """Also returns the stake, unless it has moved into the conjunction with the variables."""
        steps = []
        for symbol in body:
            match symbol:
                case Token(text):
                    steps.append(Step(Op.TOKEN, self.literals[text]))
                case Member(name):
                    steps.append(Step(Op.MEMBER, self.set_numbers[name]))
                case Variable(name):
                    steps.append(variables[name])
                    if variables[name].op == Op.BIND:
                        variables[name] = variables[name]._replace(op=Op.SAME)
                case Nonterminal():
                    steps.append(next(targets))
                case Both(guard, inner):
                    moves = any(isinstance(each, Variable) for each in flatten(inner))
                    parts = self.steps(block, inner, targets, variables, stake if moves else None)
                    stake = None if moves else stake
                    guarded = _cut(block, *parts)._replace(guard=self.shared_column(guard, False))
                    steps.append(_as_step(block, guarded))
        return steps, stake


def _cut(block: Block, steps: list[Step], stake: Stake | None) -> Alternative:
    """Move parts of a body into columns of their own, until few steps vary in length."""
    elastic = [at for at, step in enumerate(steps) if step.least != step.most]
    bound = [at for at, step in enumerate(steps) if step.op in (Op.BIND, Op.SAME)]
    if len(elastic) <= 2:
        return Alternative(steps, stake)
    if not bound:
        half = elastic[len(elastic) // 2]
        return Alternative(_as_one(block, steps[:half]) + _as_one(block, steps[half:]), stake)
    first, last = bound[0], bound[-1] + 1
    if first > 0 or last < len(steps):
        middle = _as_step(block, _cut(block, steps[first:last], stake))
        return _cut(block, [*steps[:first], middle, *steps[last:]], None)
    joined = [steps[0]]
    for before, after in itertools.pairwise(bound):
        joined += [*_as_one(block, steps[before + 1 : after]), steps[after]]
    return Alternative(joined, stake)


def _as_one(block: Block, steps: list[Step]) -> list[Step]:
    if sum(step.least != step.most for step in steps) <= 1:
        return steps
    return [_as_step(block, _cut(block, steps, None))]


def _as_step(block: Block, alternative: Alternative) -> Step:
    column = block.new_column()
    block.columns[column].append(alternative)
    return Step(Op.LOCAL, column, NONE, *_lengths(alternative.steps))


def _lengths(steps: list[Step]) -> tuple[int, int]:
    least, most = sum(step.least for step in steps), sum(step.most for step in steps)
    return min(least, ENDLESS), min(most, ENDLESS)
