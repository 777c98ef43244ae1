"""Made-up records of a shop and a phone network, in which things go wrong now and then."""

import random
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

BEATS_A_SECOND = 5
LINES_A_BEAT, CALLS_A_BEAT, TRACES_A_BEAT = 50, 16, 6

# Each line, and how often it comes.
EVERYDAY = {
    "INFO web: served product page {n} to {ip} in {ms}ms": 30,
    "INFO cache: hit for key price:{n}": 20,
    "INFO search: query returned {few} results in {ms}ms": 14,
    "INFO cart: added item {n} to cart {id}": 10,
    "INFO auth: session {id} opened from {ip}": 7,
    "INFO cache: miss for key price:{n}, loading from the database": 5,
    "INFO orders: order {n} confirmed with {few} items": 4,
    "INFO payments: charged {ms}.99 EUR for order {n}": 4,
    "INFO mail: receipt for order {n} queued": 3,
    "INFO stock: reserved {few} units on shelf {n}": 2,
    "WARN db: slow query took {n}ms on connection {few}": 1.2,
    "WARN auth: wrong password from {ip}": 1,
}
HEARTBEAT = "INFO replica: heartbeat acknowledged at offset {n}"

CONTACTS = ["home", "office", "bank", "dentist", "school", "garage", "taxi", "gym", "landlord"]
# What a subscriber's dealings with one contact look like, and how often.
HABITS = {
    ("call-in",): 6,
    ("call-out",): 6,
    ("text-in",): 3,
    ("text-in", "text-out"): 5,
    ("missed-call", "call-out"): 4,
    ("missed-call", "voicemail"): 2,
    ("text-out", "call-in"): 1,
}
# The services that each one calls, and how likely it is to.
CALLS = {
    "checkout": {"auth": 0.9, "cart": 0.9, "payments": 0.7, "mail": 0.3},
    "cart": {"cache": 0.8, "stock": 0.4},
    "payments": {"fraud": 0.5, "bank": 0.9},
    "stock": {"db": 0.9},
}


class Scene(NamedTuple):
    seconds: int
    caption: str
    line: str = ""
    """A line that takes up a fifth of the log."""
    has_heartbeat: bool = True
    habit: tuple[str, ...] = ()
    """One that makes up a fifth of the dealings."""


class Beat(NamedTuple):
    caption: str | None
    records: dict[str, list[object]]
    """By stream."""


OPENING = [
    Scene(6, "An ordinary day: a shop's logs and traces, and a phone network's call records."),
    Scene(
        14,
        "The payment gateway starts to time out.",
        "ERROR payments: gateway timed out after {few}s, order {n} is on hold",
    ),
]
EVER_AFTER = [
    Scene(6, "The errors stop."),
    Scene(20, "Calls are cut off, and people dial again.", habit=("cut-off", "call-out")),
    Scene(8, "Someone is guessing passwords.", "WARN auth: wrong password from {ip}"),
    Scene(10, "They give up."),
    Scene(10, "The database's replica stops answering.", has_heartbeat=False),
    Scene(60, "The replica is back."),
]


def beats() -> Iterator[Beat]:
    """Never ends. Play `BEATS_A_SECOND` of them a second."""
    chance = random.Random(1)
    scenes = OPENING
    while True:
        for scene in scenes:
            calls = _calls(scene, chance)
            for beat in range(scene.seconds * BEATS_A_SECOND):
                records: dict[str, list[object]] = {
                    "logs": [_filled(line, chance) for line in _lines(scene, chance)],
                    "phones": [next(calls) for _ in range(_about(CALLS_A_BEAT, chance))],
                    "traces": [
                        _trace("checkout", chance) for _ in range(_about(TRACES_A_BEAT, chance))
                    ],
                }
                yield Beat(None if beat else scene.caption, records)
        scenes = EVER_AFTER


def _about(count: int, chance: random.Random) -> int:
    return round(count * chance.uniform(0.6, 1.4))


def _lines(scene: Scene, chance: random.Random) -> list[str]:
    count = _about(LINES_A_BEAT, chance)
    lines = chance.choices(list(EVERYDAY), list(EVERYDAY.values()), k=count)
    lines = [scene.line if scene.line and chance.random() < 0.2 else line for line in lines]
    return lines + [HEARTBEAT] * scene.has_heartbeat


def _filled(line: str, chance: random.Random) -> str:
    message = line.format(
        n=chance.randrange(1000, 9999),
        few=chance.randrange(2, 12),
        ms=chance.randrange(3, 250),
        id=f"{chance.getrandbits(32):08x}a7",
        ip=f"192.0.2.{chance.randrange(1, 255)}",
    )
    return f"{datetime.now():%Y-%m-%d %H:%M:%S} {message}"


def _calls(scene: Scene, chance: random.Random) -> Iterator[dict[str, str]]:
    while True:
        subscriber, contact = f"555-01{chance.randrange(100):02}", chance.choice(CONTACTS)
        usual = chance.choices(list(HABITS), list(HABITS.values()))[0]
        for event in scene.habit if scene.habit and chance.random() < 0.2 else usual:
            yield {"subscriber": subscriber, "contact": contact, "event": event}


def _trace(service: str, chance: random.Random) -> str:
    called = [name for name, odds in CALLS.get(service, {}).items() if chance.random() < odds]
    return f"({service}{''.join(_trace(name, chance) for name in called)})"
