"""Fuzzing by mutation: valid inputs are damaged a little, so most still reach the kernels.

Each case follows from its seed. `make fuzz` runs this under AddressSanitizer and UBSan.

    python -m tests.ops.fuzz --seconds 60
    python -m tests.ops.fuzz --target messages --seed 1234 --seconds 0    # that case alone
"""

import argparse
import gzip
import json
import random
import re
import sys
import time
from collections import Counter
from itertools import count
from pathlib import Path

import msgspec

from motifd.daemon.alerts.lookout import Lookout
from motifd.daemon.records import decode_message
from motifd.daemon.settings import Settings
from motifd.daemon.streams.grammars import plan_mining
from motifd.daemon.streams.msps import mine_msps
from motifd.daemon.streams.phrases import spell_phrase
from motifd.daemon.streams.stream import Stream
from motifd.kernels import grammar
from motifd.kernels.errors import MotifdError

PRESETS = sorted(Path(grammar.__file__).with_name("presets").glob("*.bias"))
WORD = re.compile(r'"[^"]*"|/[^/]*/|->|\w[\w-]*|[^ ]')
BIASES = [WORD.findall(re.sub("#.*", "", preset.read_text())) for preset in PRESETS]
SYNTAX = [*'|&@^*+?(){},="/\\\n', "()", '"a"', '"("', "/[ab]/", "{0,2}", "{3}", "0", "1", "2"]
SYNTAX += ["\nspan 3\n", "\nsorted\n", "\nsupport positions\n", "delete", "select", "default"]
SYNTAX += [", y in any", "y", "not", "999999999999"]
LINES = [
    "2026-03-01T10:00:00.123Z sshd[812]: Failed password for root from 192.0.2.7 port 2201",
    "Mar  1 10:00:07 host kernel: \x1b[31mdisk sda1\x1b[0m 97.5% full at /var/log/a_b.1 (0x7f3a)",
    '2001:db8::1 - [01/Mar/2026:10:00:09 +0100] "GET /a?id=550e8400-e29b-41d4-a716-446655440000"',
    "Ünï c\u0327ode İ ß 日本語 한글 \U0001f600 a\u0301\u0316 __",
    "(a(b)(c(a)))",
    "a a a a a b a b a b",
]
ROWS = [{"text": line, "k": n % 2, "t": 1_772_000_000 + 40 * n} for n, line in enumerate(LINES)]
MESSAGES = {
    "text": "\n".join(LINES).encode(),
    "json": "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS).encode(),
    "msgpack": b"".join(map(msgspec.msgpack.encode, ROWS)),
    "csv": b'text,k,t\n"a, ""b""\nc",1,2026-03-01 10:00:00\na b c,2,1772000000\na b,1,1772000099\n',
    "spmf": b"1 -1 2 -1 3 -1 -2\n1 -1 2 -1 -2\n",
}


def mutated(dice, items, spare, edits):
    items = list(items)
    for _ in range(edits):
        at, other, length = dice.randrange(len(items) + 1), dice.randrange(len(items) + 1), 1
        if dice.random() < 0.3:
            length = dice.randrange(12)
        items[at : at + dice.choice([0, length])] = dice.choice(
            [[], [dice.choice(spare)], items[other : other + length] * dice.choice([1, 1, 1, 40])]
        )
    return items


def result(patterns):
    return sorted((each.id, each.support) for each in patterns)


def copied(snapshot):
    return {name: array.copy() for name, array in snapshot.items()}


def restored(stream):
    return Stream(stream.settings, copied(stream.save(list(stream.biases))))


def biases(dice):
    """A damaged preset is refused in one line, or its live result is that of the batch."""
    words = dice.choice(BIASES)
    text = " ".join(mutated(dice, words, SYNTAX + dice.choice(BIASES), dice.randrange(3)))
    given = {"bias": [{"name": "fuzz", "text": text}], "min_support": dice.randint(1, 3)}
    given |= {"tokens": "chars", "window": dice.randint(2, 6)}
    stream = Stream(
        Settings().changed(given | {"report": dice.choice(["all", "closed", "maximal"])})
    )
    for _ in range(3):
        trees = ["".join(mutated(dice, "(a(b))", "ab()", dice.randrange(3))) for _ in range(3)]
        stream.corpus.add([tree[:7] for tree in trees], 0)
        stream.advance(None)
        miner = stream.biases["fuzz"]
        miner.plan()()
        afresh = plan_mining(stream.corpus, miner.bias, stream.settings, productions=True)()
        assert result(miner.patterns()) == result(afresh), text
        stream = restored(stream)


def messages(dice):
    """Damaged messages pass through a stream, whose live result is that of the batch."""
    form = dice.choice(list(MESSAGES))
    given = {
        "format": dice.choice([form, form, None]),
        "tokens": dice.choice(["words", "split", "chars", "brackets", "log", "template"]),
        "window": dice.choice([None, 1, 7, "2m"]),
        "min_support": dice.choice([1, 2, 3, "30%"]),
        "count": dice.choice(["documents", "occurrences"]),
        "max_length": dice.choice([None, "none", 1, 4]),
        "time": dice.choice([None, None, "leading" if form == "text" else "t"]),
    }
    key = {"key": r"(\w)" if form == "text" else "k", "idle": dice.choice([None, "1m"])}
    stream = Stream(Settings().changed(given | dice.choice([{}, {"single": True}, key])))
    lookout = Lookout()
    for arrival in range(1_772_000_000 * 10**6, 1_772_000_100 * 10**6, 20 * 10**6):
        payload = bytes(mutated(dice, MESSAGES[form], range(256), dice.randrange(12)))
        if dice.random() < 0.1:
            payload = bytes(mutated(dice, gzip.compress(payload), range(256), dice.randrange(2)))
        records = decode_message(payload, stream.settings).records * dice.choice([1, 1, 1, 100])
        if accepted := stream.corpus.add(records, arrival).records:
            lookout.observe(stream.corpus, accepted, arrival)
        stream.advance(None)
        afresh = mine_msps(stream.corpus, stream.settings, live=True)
        assert result(stream.msps.patterns()) == result(afresh), given
        json.loads(afresh.json_array())
        stream.find(spell_phrase("a b", stream.settings, stream.corpus), None)
        if dice.random() < 0.3:
            stream, lookout = restored(stream), Lookout(copied(lookout.save()))


TARGETS = {"biases": biases, "messages": messages}


def run_case(target, seed):
    try:
        TARGETS[target](random.Random(seed))
    except MotifdError as error:
        refusal = str(error)
    else:
        return "mined"
    assert "\n" not in refusal, refusal
    return "refused"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", choices=TARGETS, nargs="+", default=list(TARGETS))
    parser.add_argument("--seconds", type=float, default=60, help="for each target")
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32))
    options = parser.parse_args()
    for target in options.target:
        outcomes, deadline = Counter(), time.monotonic() + options.seconds
        for seed in count(options.seed):
            print(f"\r{target}, seed {seed} ", end="", file=sys.stderr)  # a crash leaves this
            outcomes[run_case(target, seed)] += 1
            if time.monotonic() > deadline:
                break
        print(dict(outcomes), flush=True)


if __name__ == "__main__":
    main()
