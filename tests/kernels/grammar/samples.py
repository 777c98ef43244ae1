"""Data and biases in the form that the grammar miners take."""

import csv
import itertools
import re

import numpy as np

from motifd.kernels.arrays import Delta
from motifd.kernels.grammar import mine, parse_bias, preset_source
from motifd.kernels.grammar.pacing import Pacer
from motifd.kernels.grammar.workspace import general_engine


class AlwaysFollow(Pacer):
    """Takes the incremental path however little it gains."""

    def should_follow(self, moved):
        return True

    def should_keep_counts(self, moved):
        return True


class Feed:
    """A window of (key, tokens) records that makes deltas. It reuses token ids at once."""

    def __init__(self):
        self.records = []
        self.ids = {}

    def move(self, records, expired=0):
        del self.records[:expired]
        if expired:
            held = {token for _, tokens in self.records for token in tokens}
            self.ids = {text: number for text, number in self.ids.items() if text in held}
        taken = set(self.ids.values())
        free = (number for number in itertools.count() if number not in taken)
        last = {key: at for at, (key, _) in enumerate(self.records)}
        links, tokens = [], []
        for key, texts in records:
            at = len(self.records)
            links.append(0 if key is None else at - last.get(key, at))
            last[key] = at
            self.records.append((key, texts))
            for text in texts:
                if text not in self.ids:
                    self.ids[text] = next(free)
                tokens.append(self.ids[text])
        columns = (links, [len(texts) for _, texts in records], tokens)
        delta = Delta(expired, *(np.array(column, np.uint32) for column in columns))
        return delta, {number: text for text, number in self.ids.items()}

    def sequences(self):
        joined = {}
        for at, (key, tokens) in enumerate(self.records):
            joined.setdefault(at if key is None else (key,), []).extend(tokens)
        return list(joined.values())


def batch(sequences):
    """The delta and names of some whole sequences."""
    delta, names = Feed().move([(None, list(sequence)) for sequence in sequences])
    return delta, [names[number] for number in range(len(names))]


def preset(name, **parameters):
    return parse_bias(preset_source(name), name=name, parameters=parameters)


def mined(bias, sequences, min_support, **options):
    """The general engine's results for a bias, or the text of one."""
    if isinstance(bias, str):
        bias = parse_bias(bias, name="test")
    return mine(bias, *batch(sequences), min_support, **{"engines": general_engine} | options)


def supports(patterns):
    found = {each.pattern: each.support for each in patterns}
    assert len(found) == len(patterns)
    return found


def split_lines(path):
    return [line.split() for line in path.read_text().splitlines() if line.strip()]


def bracket_lines(path):
    return [re.findall(r"[()]|[^()\s]+", line) for line in path.read_text().splitlines()]


def call_records(data, fields=("contact", "type", "direction")):
    with (data / "events/calls.csv").open() as rows:
        return [
            (row["user"], [f"{name}={row[name]}" for name in fields])
            for row in csv.DictReader(rows)
        ]
