"""Frequent grammars by definition: every production written out, every choice in every order.

It shares only the parsed form of a bias with the product.
"""

import itertools
import re
from typing import NamedTuple

from motifd.kernels.grammar.bias import Both, Member, Nonterminal, Token, Variable


class Rule(NamedTuple):
    kind: str
    body: tuple  # ("token", text), ("set", tokens), ("name", head, mark) or ("both", head, body)
    name: tuple  # (the production's index, its values)


class TooMany(Exception):
    pass


def members(bias, sequences):
    tokens = sorted({token for sequence in sequences for token in sequence})

    def listed(token_set, token):
        return (
            re.fullmatch(token_set.regex, token) if token_set.regex else token in token_set.tokens
        )

    return {
        each.name: [token for token in tokens if bool(listed(each, token)) != each.negated]
        for each in bias.sets
    }


def written_out(bias, sets):
    """Each head's rules, without variables."""

    def convert(symbol, values):
        match symbol:
            case Token(text):
                return ("token", text)
            case Variable(name):
                return ("token", values[name])
            case Member(name):
                return ("set", frozenset(sets[name]))
            case Nonterminal(name, mark):
                return ("name", name, mark)
            case Both(guard, body):
                return ("both", guard, tuple(convert(each, values) for each in body))

    rules = {production.head: [] for production in bias.productions}
    for index, production in enumerate(bias.productions):
        for tokens in itertools.product(*(sets[name] for _, name in production.variables)):
            values = dict(zip(dict(production.variables), tokens, strict=True))
            body = tuple(convert(symbol, values) for symbol in production.body)
            rules[production.head].append(Rule(production.kind, body, (index, tokens)))
    return rules


def with_names(body, change):
    """Apply `change(head, mark)` to each nonterminal, from left to right."""
    return tuple(
        ("name", *change(*symbol[1:]))
        if symbol[0] == "name"
        else ("both", symbol[1], with_names(symbol[2], change))
        if symbol[0] == "both"
        else symbol
        for symbol in body
    )


def heads_in(body):
    """The heads that a body reads. One still marked @ stands for its rules as they were written."""
    for symbol in body:
        if symbol[0] == "name":
            yield ("written", symbol[1]) if symbol[2] == "@" else symbol[1]
        elif symbol[0] == "both":
            yield symbol[1]
            yield from heads_in(symbol[2])


class Space:
    """A grammar is a dictionary of heads to rules. A copy's head says where it was made."""

    def __init__(self, bias, sequences):
        self.bias = bias
        self.sequences = [tuple(sorted(set(each)) if bias.sorted else each) for each in sequences]
        self.written = written_out(bias, members(bias, sequences))

    def starting_grammar(self):
        grammar = {("written", head): self.copied(head) for head in self.written}
        for head, rules in self.written.items():
            grammar[head] = [
                self.extended(grammar, head, rule) if rule.kind in ("fixed", "default") else rule
                for rule in rules
            ]
        return grammar

    def copied(self, head):
        return [
            Rule(
                "default" if rule.kind == "default" else "select",
                with_names(rule.body, lambda name, mark: (name, mark and "@")),
                rule.name,
            )
            for rule in self.written[head]
        ]

    def extended(self, grammar, head, rule):
        """The substituting local copies of a rule that has become fixed."""
        places = itertools.count()

        def copy(name, mark):
            place = next(places)
            if mark != "@":
                return name, ""
            grammar["copy", head, rule.name, place] = self.copied(name)
            return ("copy", head, rule.name, place), ""

        return Rule("fixed", with_names(rule.body, copy), rule.name)

    def restrictions(self, grammar):
        for head in self.reachable(grammar):
            for rule in grammar[head] if head[0] != "written" else []:
                if rule.kind in ("select", "delete"):
                    refined = dict(grammar)
                    if rule.kind == "select":
                        refined[head] = [self.extended(refined, head, rule)]
                    else:
                        refined[head] = [each for each in grammar[head] if each != rule]
                    yield (head, rule.name), refined

    def reachable(self, grammar):
        heads = [self.bias.start]
        for head in heads:
            for rule in grammar[head]:
                heads += [each for each in dict.fromkeys(heads_in(rule.body)) if each not in heads]
        return heads

    def support(self, grammar):
        rules = {head: grammar[head] for head in self.reachable(grammar)}
        total = 0
        for sequence in filter(None, self.sequences):
            ends = recognise(rules, sequence)[self.bias.start]
            span = self.bias.span or len(sequence)
            starts = sum(any(0 < end - at <= span for end in row) for at, row in enumerate(ends))
            counts = {
                "entire": len(sequence) in ends[0],
                "substring": starts > 0,
                "positions": starts,
            }
            total += counts[self.bias.support]
        return total


def recognise(rules, sequence):
    """For each head and position, where it can end: the least fixed point of the rules."""
    ends = {head: [set() for _ in range(len(sequence) + 1)] for head in rules}

    def after(body, start):
        places = {start}
        for symbol in body:
            places = {end for at in places for end in step(symbol, at)}
        return places

    def step(symbol, at):
        if symbol[0] == "name":
            return ends[next(heads_in([symbol]))][at]
        if symbol[0] == "both":
            return ends[symbol[1]][at] & after(symbol[2], at)
        tokens = symbol[1] if symbol[0] == "set" else [symbol[1]]
        return [at + 1] if at < len(sequence) and sequence[at] in tokens else []

    for start in reversed(range(len(sequence) + 1)):
        changed = True
        while changed:
            changed = False
            for head in reversed(rules):
                found = set().union(*(after(rule.body, start) for rule in rules[head]))
                changed |= found != ends[head][start]
                ends[head][start] = found
    return ends


def frequent_grammars(bias, sequences, min_support, limit=60):
    """The support of each frequent set of choices. A choice is (head, (production, values))."""
    space = Space(bias, sequences)
    found, seen = {}, set()
    waiting = [(frozenset(), space.starting_grammar())]
    for choices, grammar in waiting:
        for choice, refined in space.restrictions(grammar):
            made = choices | {choice}
            if made in seen:
                continue
            seen.add(made)
            in_reach = {head for head, _ in made} <= set(space.reachable(refined))
            if in_reach and (support := space.support(refined)) >= min_support:
                found[made] = support
                waiting.append((made, refined))
                if len(found) > limit or len(made) > 12:
                    raise TooMany
    return found


def reported(found, report, contains):
    """What `closed` or `maximal` leaves. `contains(large, small)` is strict."""
    return {
        small: support
        for small, support in found.items()
        if report == "all"
        or not any(
            (report == "maximal" or found[large] == support) and contains(large, small)
            for large in found
        )
    }
