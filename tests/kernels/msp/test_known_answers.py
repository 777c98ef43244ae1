"""Real data gives the published answers, in one batch and in a hundred updates."""

import csv
import hashlib
import json
import math
import re
from itertools import pairwise

import pytest

from motifd.kernels.msp import PairStructure, mine
from tests.kernels.msp.support import as_dict, delta_of, links_of, replay


def lines(split, key=None):
    def read(path):
        return [(key, split(line)) for line in path.read_text().split("\n") if line.strip()]

    return read


def rows(key, *symbols):
    def read(path):
        with path.open() as file:
            return [
                (row[key], [f"{s}={row[s]}" if len(symbols) > 1 else row[s] for s in symbols])
                for row in csv.DictReader(file)
            ]

    return read


def words(line):
    return re.findall(r"\w+", line.lower())


def items(line):
    return [item for item in line.split() if item not in ("-1", "-2")]


READERS = {
    "text/presidents.txt --min-support 2": lines(words),
    "text/reuters21578.txt --min-support 1%": lines(words),
    "text/reuters21578.txt --min-support 15": lines(words),
    "text/reuters21578.txt --min-support 2": lines(words),
    "text/smith_wealth_of_nations.txt --single --min-support 2": lines(words, "all"),
    "text/reuters21578.txt --min-support 15 --window 5000": lines(words),
    "text/esadeladesad.txt --single --tokens chars --min-support 2": lines(list, "all"),
    "text/jefferson_autobiography.txt --single --min-support 2": lines(words, "all"),
    "text/smith_wealth_of_nations.txt --single --min-support 15 --window 10000": lines(
        words, "all"
    ),
    "events/hdfs_abnormal.txt --tokens split --min-support 20": lines(str.split),
    "events/hadoop_normal.txt --tokens split --min-support 2": lines(str.split),
    "events/hadoop_normal.txt --single --tokens split --min-support 5": lines(str.split, "all"),
    "events/hadoop_normal.txt --single --tokens split --min-support 5 --max-length 20": lines(
        str.split, "all"
    ),
    "events/sepsis.csv --key case_id --symbols activity --min-support 5%": rows(
        "case_id", "activity"
    ),
    "events/bms1.spmf --min-support 30": lines(items),
    "events/calls.csv --key user --symbols type,direction --min-support 20 --window 20000": rows(
        "user", "type", "direction"
    ),
    "events/calls.csv --key user --symbols contact,type,direction --count occurrences "
    "--min-support 25": rows("user", "contact", "type", "direction"),
}


def number(arguments, flag):
    found = re.search(rf"--{flag} (\d+)", arguments)
    return found and int(found[1])


def digest(patterns, names):
    text = [f"{n}\t{' '.join(names[token] for token in run)}\n" for run, n in patterns.items()]
    return hashlib.sha256(b"".join(sorted(line.encode() for line in text))).hexdigest()


@pytest.mark.parametrize("arguments", READERS)
def test_known_answer(data, arguments):
    answers = json.loads((data.parent / "answers.json").read_text())
    expected = next(answer["sha256"] for answer in answers if answer["args"] == arguments)
    keys, texts = zip(*READERS[arguments](data / arguments.split()[0]), strict=True)
    ids = {}
    records = [[ids.setdefault(token, len(ids)) for token in text] for text in texts]
    window = number(arguments, "window") or len(records)
    options = {
        "occurrences": "--single" in arguments or "occurrences" in arguments,
        "max_length": number(arguments, "max-length"),
    }

    def min_support(stop):
        given = number(arguments, "min-support")
        sequences = stop if keys[0] is None else len(set(keys[:stop]))
        return max(2, math.ceil(given * sequences / 100)) if "%" in arguments else given

    whole = delta_of(records[-window:], links_of(keys[-window:]))
    assert digest(as_dict(mine(whole, min_support(len(records)), **options)), list(ids)) == expected

    structure = PairStructure(linked=keys[0] is not None, **options)
    structure.patience = math.inf
    links, replayed = links_of(keys), {}
    for start, stop in pairwise([*range(0, len(records), len(records) // 100 + 1), len(records)]):
        first = max(0, stop - window)
        open_links = [links[i] if i - links[i] >= first else 0 for i in range(start, stop)]
        delta = delta_of(records[start:stop], open_links, first - max(0, start - window))
        replay(replayed, structure.update(delta, min_support(stop)))
    assert digest(replayed, list(ids)) == expected
