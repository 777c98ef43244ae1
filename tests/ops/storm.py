"""Kills the daemon, the broker and the feeders at random moments, while records pour in.

It judges nothing. It leaves evidence in a folder, which verifier.py reads in another process.

    python -m tests.ops.storm --kills 1000
"""

import argparse
import asyncio
import json
import logging
import random
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from paho.mqtt import client as paho
from paho.mqtt import publish

from motifd import Client, MotifdError
from tests.rig import LOSSLESS, MOTIFD, Daemon, Mosquitto, Process, wait_until

# "durable" is a Mosquitto that is only ever stopped cleanly, so it can be held to losing nothing.
BROKERS = ("embedded", "mosquitto", "durable")
KILLS_IN_A_ROUND = 34
WORDS = [f"w{number}" for number in range(30)]
CONFIG = """
[streams.lines]
min_support = 8
[streams.calls]
symbols = ["step"]
key = "caller"
window = 300
min_support = 6
bias = ["itemsets"]
"""

logging.getLogger("paho").setLevel(logging.CRITICAL)  # it complains of each clean disconnection


class Command(Process):
    def __init__(self, daemon, *arguments):
        self._command = [MOTIFD, *map(str, arguments), "--broker", daemon.url]
        self._log = daemon.folder / "feeders.log"

    def start(self):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log)
        return self


class Witness:
    """A plain subscriber that writes down every change that it hears, and each new session."""

    def __init__(self, port, path, *, durable):
        self.heard = Counter()
        self._file = path.open("wb")
        self._client = paho.Client(
            paho.CallbackAPIVersion.VERSION2, "witness", clean_session=not durable
        )
        self._client.on_connect, self._client.on_message = self._connected, self._hear
        self._client.on_subscribe = lambda *_: self.heard.update(["subscribed"])
        self._client.reconnect_delay_set(0.02, 0.02)
        self._client.connect("127.0.0.1", port)
        self._client.loop_start()
        wait_until(lambda: self.heard["subscribed"])

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()
        self._file.close()

    def _connected(self, client, userdata, flags, *_):
        if not flags.session_present:
            self._file.write(b"null\n")
            client.subscribe([("motifd/+/changes", 1), ("motifd/+/grammars/+/changes", 1)])

    def _hear(self, client, userdata, message):
        self._file.write(message.payload + b"\n")
        self.heard[message.topic.split("/")[1]] += 1


class Storm:
    def __init__(self, folder, kind, seed):
        self.kills = Counter()
        self._folder, self._kind, self._dice = folder, kind, random.Random(seed)
        self._words = random.Random(seed)  # apart, so that timing does not change who is killed
        self._serial, self._calm = count(), False
        self._evidence = {"broker": kind, "files": [], "sent": [], "plain": [], "written": {}}

    async def run(self, kills):
        with ExitStack() as self._running:
            self._start()
            async with Client(self._daemon.url) as client, client.subscribe("lines") as copy:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._write_logs())
                    tasks.create_task(self._feed_files())
                    tasks.create_task(self._feed_from_python(client))
                    following = tasks.create_task(_drain(copy))
                    for _ in range(kills):
                        await self._kill_one()
                    self._calm = True
                    following.cancel()
                await self._let_it_settle(client)
                await copy.catch_up()
                self._evidence["copy"] = [[p.pattern, p.support] for p in copy.patterns.values()]
            self._stop()
        (self._folder / "evidence.json").write_text(json.dumps(self._evidence))

    def _start(self):
        enter, folder, durable = self._running.enter_context, self._folder, self._kind == "durable"
        saving = f"persistence true\npersistence_location {folder}/\n" if durable else ""
        self._broker = None
        if self._kind != "embedded":
            self._broker = enter(Mosquitto(folder, LOSSLESS + saving))
        self._daemon = enter(Daemon(folder, self._broker, config=CONFIG))
        self._witness = Witness(self._daemon.port, folder / "heard.jsonl", durable=durable)
        self._running.callback(self._witness.close)
        self._followers = {
            name: enter(Command(self._daemon, "feed", name, folder / f"{name}.log", "--follow"))
            for name in ("lines", "calls")
        }
        self._one_off = None

    async def _kill_one(self):
        """Mostly in the thick of the work; now and then while the last victim is starting."""
        dice = self._dice
        victim = dice.choices(["daemon", "broker", "follower", "feeder"], [5, 2, 2, 1])[0]
        busy, name = dice.random() < 0.75, dice.choice(list(self._followers))
        pause, gently = dice.uniform(0, 0.1 if busy else 0.7), dice.random() < 0.1
        if busy:
            await self._until_heard(name)
            if self._kind == "durable":
                await asyncio.to_thread(self._publish_plainly)
                pause /= 10
        await asyncio.sleep(pause)
        self.kills[await asyncio.to_thread(self._kill, victim, name, gently)] += 1

    def _kill(self, victim, name, gently):
        """Returns who it was. The daemon stands in for a victim that is not running."""
        assert self._daemon.process.poll() is None, self._daemon.log
        if victim == "follower":
            self._followers[name].kill()
            return victim
        if victim == "feeder" and self._one_off and self._one_off.process.poll() is None:
            self._one_off.kill()
            return victim
        if victim == "broker" and self._broker:
            self._broker.stop() if self._kind == "durable" else self._broker.kill()
            self._broker.start()
            return "clean restart" if self._kind == "durable" else victim
        if victim == "broker" and self._daemon.is_ready and self._daemon.kill_broker():
            return victim
        if gently:
            self._daemon.process.send_signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self._daemon.process.wait(0.02)
        self._daemon.kill()
        finished = self._daemon.process.returncode != -signal.SIGKILL
        self._daemon.start(wait=False)
        return "clean restart" if finished else "daemon"

    async def _until_heard(self, name):
        before = self._witness.heard[name]
        async with asyncio.timeout(120):
            while self._witness.heard[name] == before:
                self._restart_followers()
                await asyncio.sleep(0.005)

    def _restart_followers(self):
        """As systemd would. One also ends if there is no daemon when it starts."""
        for follower in self._followers.values():
            if follower.process.poll() is not None:
                follower.start()

    def _line(self):
        return " ".join([f"n{next(self._serial)}", *self._words.choices(WORDS, range(30), k=6)])

    def _call(self):
        """Large, so that the window soon leaves enough garbage to call for a checkpoint."""
        caller, step = self._words.randrange(60), self._words.choice(WORDS[:12])
        return json.dumps(
            {"n": next(self._serial), "caller": caller, "step": step, "_": "x" * 4000}
        )

    async def _write_logs(self):
        """Lines are cut anywhere, and the files are rotated now and then."""
        rest = {"lines": "", "calls": ""}
        written = self._evidence["written"] = dict.fromkeys(rest, 0)
        for beat in count(1):
            for name, make in {"lines": self._line, "calls": self._call}.items():
                number = 300 if beat == 1 else 8  # even the shortest storm must leave patterns
                fresh = "".join(make() + "\n" for _ in range(number))
                written[name] += number
                rotate, text = beat % 150 == 0, rest[name] + fresh
                cut = len(text) - (0 if rotate or self._calm else self._words.randrange(20))
                rest[name], log = text[cut:], self._folder / f"{name}.log"
                _append(self._folder / f"{name}.truth", fresh)
                _append(log, text[:cut])
                if rotate and self._witness.heard[name]:  # a first start takes only the newest
                    log.rename(f"{log}-{beat:08}")
            if self._calm:
                return
            await asyncio.sleep(0.03)

    async def _feed_files(self):
        while not self._calm:
            path, lines = self._folder / "file.txt", [self._line() for _ in range(300)]
            path.write_text("\n".join(lines))
            with Command(self._daemon, "feed", "files", path) as self._one_off:
                code = await asyncio.to_thread(self._one_off.process.wait)
            self._evidence["files"].append({"lines": lines, "code": code})
            await asyncio.sleep(0 if self._calm else 0.7)

    async def _feed_from_python(self, client):
        while not self._calm:
            lines = [self._line() for _ in range(20)]
            with suppress(MotifdError):  # it could not start, and then none of these may count
                await client.feed("python", lines)
                self._evidence["sent"] += lines
            await asyncio.sleep(0.05)

    def _publish_plainly(self):
        lines = [self._line() for _ in range(150)]
        publish.multiple([("motifd/plain/in", line, 1) for line in lines], port=self._daemon.port)
        self._evidence["plain"] += lines

    async def _let_it_settle(self, client):
        """If records were lost this times out, and the verifier says which."""
        await asyncio.to_thread(wait_until, lambda: self._daemon.is_ready, 120)
        wanted = self._evidence["written"] | {"plain": len(self._evidence["plain"])}
        with suppress(TimeoutError):
            async with asyncio.timeout(90):
                for name, number in wanted.items():
                    while number and await _accepted(client, name) < number:
                        self._restart_followers()
                        await asyncio.sleep(0.05)
        await client.patterns("calls", bias="itemsets")

    def _stop(self):
        for follower in self._followers.values():
            follower.kill()
        self._daemon.stop()
        if self._broker:  # once the witness hears this, it has heard all before it
            publish.single("motifd/end/changes", "0", 1, port=self._daemon.port)
            wait_until(lambda: self._witness.heard["end"])


def _append(path, text):
    with path.open("a") as file:
        file.write(text)


async def _drain(subscription):
    async for _ in subscription:
        pass


async def _accepted(client, name):
    try:
        return (await client.status(name))["accepted"]
    except MotifdError:
        return 0


def verify(folder):
    command = [sys.executable, Path(__file__).with_name("verifier.py"), folder]
    return subprocess.run(command, capture_output=True, text=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000, help="not counting clean restarts")
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32))
    parser.add_argument("--broker", choices=BROKERS, nargs="+", default=BROKERS)
    options, kills = parser.parse_args(), Counter()
    for seed in count(options.seed):
        if (left := options.kills - kills.total() + kills["clean restart"]) <= 0:
            break
        folder = Path(tempfile.mkdtemp(prefix="motifd-storm-"))
        kind = options.broker[seed % len(options.broker)]
        print(f"seed {seed}, {kind} broker, evidence in {folder}", flush=True)
        storm = Storm(folder, kind, seed)
        asyncio.run(storm.run(min(left, KILLS_IN_A_ROUND)))
        kills += storm.kills
        verdict = verify(folder)
        print(f"{verdict.stdout}{verdict.stderr}so far: {dict(kills)}", flush=True)
        if verdict.returncode:
            sys.exit(1)
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
