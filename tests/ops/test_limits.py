"""The daemon at its limits, under a cap on its memory. tests/records has those of the decoders."""

import asyncio
import gzip
import re
import signal
from pathlib import Path

import pytest

from motifd import Client, MotifdError, mine
from motifd.daemon import limits, requests
from motifd.daemon.settings import Settings
from motifd.daemon.stored import StoredStream, stored_result
from motifd.daemon.streams.stream import Stream
from motifd.kernels.patterns import NO_CHANGES
from motifd.store import MSPS, Head, Store, Writes
from tests.fixtures import require
from tests.ops.support import (
    Plain,
    eventually,
    memory_cap,
    on_linux,
    sentences,
    stalled,
    until_status,
)
from tests.rig import LOSSLESS, MOSQUITTO, Daemon, Mosquitto, supports, wait_until

pytestmark = [on_linux, pytest.mark.timeout(90)]


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("capped"), **memory_cap(1500)) as daemon:
        yield daemon
    assert "ERROR" not in daemon.log, daemon.log


@pytest.fixture
async def client(capped):
    async with Client(capped.url) as client:
        yield client


def reload(daemon, config):
    before = daemon.log.count("read the config again")
    daemon.config.write_text(config)
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: daemon.log.count("read the config again") > before)


PAST_A_LIMIT = {
    "message": (lambda: b"a\n" * (limits.MESSAGE_BYTES // 2 + 1), "64 MiB"),
    "gzip": (lambda: gzip.compress(b"a" * limits.MIB) * 4000, "64 MiB"),
    "record": (lambda: b"a" * (limits.RECORD_BYTES + 1), "16 MiB"),
    "nesting": (lambda: b'{"text": "a", "b": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "nested"),
    "tokens": (lambda: b"a " * (limits.RECORD_TOKENS + 1), "5,000,000 tokens"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
async def test_a_message_past_a_limit_is_rejected_and_the_next_is_taken(capped, client, name):
    payload, cause = PAST_A_LIMIT[name]
    with Plain(capped.port, f"motifd/{name}/rejected") as plain:
        plain.publish(f"motifd/{name}/in", [payload(), "a b"])
        assert cause in wait_until(lambda: plain.last("rejected"), 60)["reason"]
    await until_status(client, name, records=1, rejected=1, tokens=2)


async def test_tokens_and_keys_may_be_longer_than_a_key_of_the_store(client):
    token, keys = "t" * 100_000, ["k" * 500_000 + end for end in "aab"]
    records = [{"text": token, "who": key} for key in keys]
    await client.feed("long", records, key="who", min_support=2)
    status = await client.status("long")
    assert (status["sequences"], status["memory"] < 900_000) == (2, True)
    assert supports(await client.patterns("long")) == {(token,): 2}


async def test_an_oversized_bias_and_a_slow_expression_are_refused(client):
    bias = {"name": "large", "text": 'S -> "a"\n' * 100_000}
    with pytest.raises(MotifdError, match="65,536"):
        await client.feed("bias", ["a"], bias=[bias])
    tally = await client.feed("regex", ["x=1", "a" * 5000 + "!", "x=2"], key=r"^((?:a|aa)+$|x=\d)")
    assert (tally.accepted, tally.rejected) == (2, 1)


async def test_a_malformed_request_is_refused(capped):
    junk = [b"[" * 100_000, b"\x81\xa2id" + b"\x91" * 100_000, b"\xdf\xff\xff\xff\xff", b"\xff{"]
    junk += [b'{"feeder": "f", "number": 1, "records": ' + b"[" * 100_000, b'{"id": "\xff"}']
    with Plain(capped.port, "motifd/s/reply/feed") as plain:
        plain.publish("motifd/s/request/feed", junk)
        wait_until(lambda: len(plain.messages) == len(junk))
    assert all(b"refused" in reply.payload for reply in plain.messages)


async def test_streams_and_keys(tmp_path):
    with Daemon(tmp_path, config="max_streams = 1\nmax_keys = 100", **memory_cap(1000)) as daemon:
        async with Client(daemon.url) as client:
            records = [{"text": "a", "who": number} for number in range(100)]
            await client.feed("s", records, key="who")
            with pytest.raises(MotifdError, match="max_streams"):
                await client.feed("another", ["a"])
            assert "max_keys" in (await client.status("s"))["fault"]
            feeding = asyncio.create_task(client.feed("s", [{"text": "a", "who": "new"}]))
            await asyncio.sleep(0.1)
            assert not feeding.done()
            reload(daemon, "max_keys = 200")
            assert (await feeding).accepted == 1


async def test_at_the_memory_limit_a_stream_waits_and_the_others_go_on(tmp_path):
    lines = sentences(60_000, words=20, vocabulary=300)
    with (
        Daemon(tmp_path, config='memory_limit = "10MB"', **memory_cap(1000)) as daemon,
        Plain(daemon.port, "motifd/status", "motifd/+/rejected") as plain,
    ):
        async with Client(daemon.url) as client:
            feeding = asyncio.create_task(client.feed("large", lines))
            await eventually(lambda: plain.last("status").get("paused") == ["large"])
            status = await client.status("large")
            assert "memory limit of 10 MB" in status["fault"]
            assert 0 < status["records"] == status["accepted"] < len(lines)
            held = lines[: status["records"]]
            assert supports(await client.patterns("large")) == supports(mine(held))

            await client.feed("small", ["a b"])
            plain.publish("motifd/large/in", ["not taken"])
            assert "memory limit" in (await eventually(lambda: plain.last("rejected")))["reason"]
            assert not feeding.done()

            await client.set("large", window=1000, discard=True)
            assert (await feeding).accepted == len(lines)
            assert supports(await client.patterns("large")) == supports(mine(lines[-1000:]))
            await eventually(lambda: plain.last("status")["paused"] == [])

            giant = requests.Feed(feeder="f", number=1, records=["a " * 500_000] * 20)
            with pytest.raises(MotifdError, match="at once would pass the memory limit"):
                await client.link.ask("small", giant)


async def test_a_step_that_outgrows_the_machine_is_undone(tmp_path):
    """One long sequence in which nothing repeats: at a support of 1, its patterns are huge."""
    lines = sentences(150, words=2000, vocabulary=5000)
    with Daemon(tmp_path, **memory_cap(600)) as daemon:
        async with Client(daemon.url) as client:
            await client.feed("s", lines, min_support=50)
            before = supports(await client.patterns("s"))
            with pytest.raises(MotifdError, match="out of memory"):
                await client.set("s", min_support=1, max_length=1000)
            status = await until_status(client, "s", fault=None)
            assert status["settings"] == {"min_support": 50}
            assert supports(await client.patterns("s")) == before
        assert "Traceback" not in daemon.log


async def test_a_reload_applies_the_good_streams_and_names_the_bad(tmp_path):
    with Daemon(tmp_path, config="[streams.a]\n[streams.b]\n") as daemon:
        async with Client(daemon.url) as client:
            await client.feed("a", ["x"])
            reload(
                daemon,
                '[streams.a]\ntokens = "chars"\n'
                '[streams.c]\nbias = "no-such"\ntopics = "logs/c"\n'
                '[streams.b]\nmin_support = 7\ntopics = "logs/b"\n',
            )
            assert "[streams.a]: the stream's records were read with tokens" in daemon.log
            assert "[streams.c]: " in daemon.log
            with Plain(daemon.port, "motifd/c/rejected") as plain:
                await eventually(lambda: plain.publish("logs/c", ["x"]) or plain.last("rejected"))
                plain.publish("logs/b", ["x"])
            await until_status(client, "b", records=1, threshold=7)

            daemon.config.write_text("not TOML")
            daemon.process.send_signal(signal.SIGHUP)
            await eventually(lambda: "keeping the settings in force" in daemon.log)
            assert [each["stream"] for each in (await client.status())["streams"]] == ["a", "b"]


def test_the_journal_is_folded_but_keeps_what_is_not_published(tmp_path):
    with Store(tmp_path) as store:
        stored, writes = StoredStream("s", Head(), Stream(Settings())), Writes()
        stored.add(["a", "a"], 0, writes)
        last = stored.journal(MSPS, stored.advance(0), 0, writes)
        while not stored.journal_is_long:
            last = stored.journal(MSPS, NO_CHANGES, 0, writes)
        assert last <= limits.JOURNAL_REVISIONS
        stored.write_head(writes)
        store.commit(writes)
        with store.read() as view:
            assert StoredStream.load(view, "s", view.head("s")).journal_is_long
        stored.head.channels[MSPS].published = last - 2
        stored.fold_journal(store, [])
        with store.read() as view:
            assert [each.number for each in view.journal("s", MSPS, 0)] == [last - 1, last]
            assert supports(stored_result(view, "s", MSPS)) == {("a",): 2}


def resident_megabytes(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(r"RssAnon:\s+(\d+)", status)[1]) >> 10


async def test_a_flood_waits_in_the_broker_and_does_not_hold_up_a_stop(tmp_path):
    require(MOSQUITTO, "Mosquitto")
    with (
        Mosquitto(tmp_path, f"{LOSSLESS}max_inflight_messages 60000\n") as broker,
        Daemon(tmp_path, broker, config="[streams.s]\nwindow = 10") as daemon,
        Plain(broker.port) as plain,
    ):
        before = resident_megabytes(daemon)
        with stalled(daemon):
            plain.publish("motifd/s/in", ["a" + " " * limits.MIB] * 160)
            await eventually(lambda: resident_megabytes(daemon) > before + 60)
            await asyncio.sleep(0.3)
            assert resident_megabytes(daemon) < before + 120
            daemon.process.send_signal(signal.SIGTERM)
        assert daemon.process.wait(60) == 0
        assert daemon.json("status", "s", "--state", daemon.state)[0]["accepted"] < 160
        daemon.start()
        plain.publish("motifd/end/in", ["a"])
        async with Client(daemon.url) as client:
            await until_status(client, "end", records=1)
            assert (await client.status("s"))["accepted"] == 160
