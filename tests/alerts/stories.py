"""Real records drawn at random, so that they are steady, with incidents planted in them."""

import csv
import random
from collections import defaultdict
from typing import NamedTuple

HEARTBEATS = ("watchdog heartbeat ok", "keepalive from the scheduler", "replica lease renewed")
NOVELTIES = (
    "ERROR disk quota exceeded on volume backup",
    "certificate has expired for the payment gateway",
    "kernel panic unable to mount root filesystem",
)
HEARTBEAT_PERIODS = (20, 60, 150)  # records
NOVELTY_SHARES = (0.1, 0.02, 0.005)
SURGE_SHARES = (0.1, 0.02, 0.005)  # the real messages nearest to these shares surge
CALM, INCIDENT = 6000, 4000  # records
LOGS = ("Android", "Apache", "BGL", "HDFS", "Linux", "OpenSSH", "Spark", "Zookeeper")


class Source(NamedTuple):
    name: str
    records: list
    messages: list
    """For each record, what kind of message it is."""
    settings: dict
    planted: object = str
    """Makes a record of a text."""


class Incident(NamedTuple):
    kind: str
    start: int
    stop: int
    message: object


class Story(NamedTuple):
    records: list
    messages: list
    incidents: list


def log_source(data, name, tokens):
    lines = (data / "logs" / f"{name}_2k.log").read_text().splitlines()
    with (data / "logs" / f"{name}_2k.log_structured.csv").open() as table:
        events = [row["EventId"] for row in csv.DictReader(table)]
    return Source(f"{name}, {tokens}", lines, events, {"tokens": tokens})


def table_source(data, file, symbols, **settings):
    with (data / "events" / file).open() as table:
        rows = list(csv.DictReader(table))
    return Source(
        file + (", keyed" if "key" in settings else ""),
        rows,
        [tuple(row[name] for name in symbols) for row in rows],
        {"symbols": symbols, **settings},
        lambda text: rows[0] | dict.fromkeys(symbols, text),
    )


def line_source(data, path):
    lines = [line for line in (data / path).read_text().split("\n") if line.strip()]
    return Source(path, lines, lines, {})


def sources(data):
    for number, name in enumerate(LOGS):
        yield log_source(data, name, ("log", "template", "words")[number % 3])
    yield table_source(data, "calls.csv", ["type", "direction"])
    yield table_source(data, "sepsis.csv", ["activity"], key="case_id")
    yield line_source(data, "events/hdfs_normal.txt")


def story(source, seed, rounds=3):
    """Each round has a new message, a tenfold surge and a stopped heartbeat, each less obvious."""
    chance, rows = random.Random(seed), defaultdict(list)
    for record, message in zip(source.records, source.messages, strict=True):
        rows[message].append(record)
    shares = {message: len(each) / len(source.records) for message, each in rows.items()}
    plan = []
    for turn in range(rounds):
        surging = min(shares, key=lambda message: abs(shares[message] / SURGE_SHARES[turn] - 1))
        plan += [("new", NOVELTIES[turn], NOVELTY_SHARES[turn]), ("silent", HEARTBEATS[turn], 0)]
        plan += [("surging", surging, 9 * shares.pop(surging))] if shares else []
    chance.shuffle(plan)
    told = Story([], [], [])

    def go_on(count, kind=None, subject=None, share=0):
        for _ in range(count):
            number = len(told.records)
            due = [
                text
                for offset, (text, period) in enumerate(
                    zip(HEARTBEATS, HEARTBEAT_PERIODS, strict=True)
                )
                if number % period == offset and text != subject
            ]
            if due:
                record, message = source.planted(due[0]), due[0]
            elif chance.random() * (1 + share) < share:
                record = source.planted(subject) if kind == "new" else chance.choice(rows[subject])
                message = subject
            else:
                place = chance.randrange(len(source.records))
                record, message = source.records[place], source.messages[place]
            told.records.append(record)
            told.messages.append(message)

    for kind, subject, share in plan:
        go_on(CALM)
        start = len(told.records)
        go_on(INCIDENT, kind, subject, share)
        told.incidents.append(Incident(kind, start, len(told.records), subject))
    go_on(CALM)
    return told


def judge(told, alerts):
    """The incidents that were missed, and the false alerts.

    An alert is true if it is the first of the right kind whose example is the planted message,
    from within the incident unless it has stopped. Any other is false, a repeat included.
    """
    missed, false = list(told.incidents), []
    for alert in alerts:
        hits = [
            each
            for each in missed
            if (each.kind, each.message) == (alert["kind"], told.messages[alert["record"]])
            and (each.kind == "silent" or each.start <= alert["record"] < each.stop)
        ]
        missed.remove(hits[0]) if hits else false.append(alert)
    return missed, false
