"""Writes a store of generated records, which every later version must open.

Run it once for each new stored format, and keep the earlier fixtures:

    python -m tests.store.make_fixture
"""

import asyncio
import json
import lzma
import random
import tempfile
from pathlib import Path

from motifd import Client
from motifd.daemon.stored import StoredStream
from motifd.store import Store
from motifd.store.schema import FORMAT
from tests.rig import Daemon, motifd

FIXTURES = Path(__file__).with_name("fixtures")
KEYED = {"symbols": "step", "key": "caller", "time": "at", "idle": "10m"}
STREAMS = {
    "notes": {"min_support": 5, "window": 150},
    "log": {"min_support": 4, "tokens": "template", "single": True},
    "calls": {"min_support": 8, "window": 120, "bias": "subsequences", **KEYED},
}


def generate(stream, numbers):
    """Each record follows from its number."""
    return [_record(stream, number, random.Random(number)) for number in numbers]


def _record(stream, number, dice):
    if stream == "notes":
        return " ".join(dice.choices(["the", "disk", "is", "full", "again", "café"], k=6))
    if stream == "log":
        host = f"192.0.2.{dice.randrange(99)}"
        return dice.choice([f"login from {host}", f"job {number} took 7 ms", f"{host} went away"])
    step = dice.choice(["dial", "ring", "answer", "hold", "hang-up"])
    return {"caller": dice.randrange(20), "step": step, "at": 1_700_000_000 + 9 * number}


async def feed(daemon, numbers):
    """Returns what must outlive an upgrade, once these records have been added."""
    async with Client(daemon.url) as client:
        for stream, settings in STREAMS.items() if numbers else ():
            await client.feed(stream, generate(stream, numbers), **settings)
        return {stream: await _results(client, stream) for stream in STREAMS}


async def _results(client, stream):
    status = await client.status(stream)
    found = {name: status[name] for name in ("records", "accepted", "sequences", "settings")}
    for bias in (None, *status["biases"]):
        patterns = await client.patterns(stream, bias=bias)
        found[bias or "patterns"] = sorted([p.id, list(p.pattern), p.support] for p in patterns)
    return found


def main():
    """Each stream gets a checkpoint, and then records and revisions that only a crash follows."""
    with tempfile.TemporaryDirectory() as folder, Daemon(folder) as daemon:
        asyncio.run(feed(daemon, range(300)))
        daemon.stop()
        _checkpoint_all(daemon.state)
        daemon.start()
        expected = asyncio.run(feed(daemon, range(300, 340)))
        daemon.kill()
        motifd("backup", Path(folder, "compact"), "--state", daemon.state)
        packed = lzma.compress(Path(folder, "compact", "data.mdb").read_bytes())
    (FIXTURES / f"format-{FORMAT}.mdb.xz").write_bytes(packed)
    (FIXTURES / f"format-{FORMAT}.json").write_text(json.dumps(expected) + "\n")


def _checkpoint_all(state):
    """The daemon would not bother, for streams so small."""
    with Store(state) as store:
        for name in STREAMS:
            with store.read() as view:
                stored = StoredStream.load(view, name, view.head(name))
            stored.stream.msps.catch_up()
            for miner in stored.stream.biases.values():
                miner.plan()()
            stored.checkpoint(store, list(stored.stream.biases))


if __name__ == "__main__":
    main()
