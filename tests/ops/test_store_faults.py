"""A daemon whose disk is full, whose store is damaged, or one of whose streams fails."""

import asyncio
import signal

import lmdb
import pytest

from motifd import Client, MotifdError, mine
from motifd.store.schema import key
from tests.ops.support import (
    Plain,
    eventually,
    limit_file_size,
    on_linux,
    refusal,
    sentences,
    until_status,
)
from tests.rig import Daemon, motifd, supports, wait_until

LINES = sentences(6000)


async def fill_the_disk(daemon, client):
    """Returns a feed that cannot be confirmed."""
    await client.feed("s", LINES[:100])
    limit_file_size(daemon, (daemon.state / "data.mdb").stat().st_size)
    feeding = asyncio.create_task(client.feed("s", LINES[100:]))
    await eventually(lambda: "if the disk is full" in daemon.log)
    return feeding


@on_linux
async def test_a_full_disk_confirms_nothing_says_so_and_is_waited_out(any_daemon):
    with Plain(any_daemon.port, "motifd/status") as plain:
        async with Client(any_daemon.url) as client:
            feeding = await fill_the_disk(any_daemon, client)
            plain.publish("motifd/s/in", ["from a plain publisher"])
            status = await client.status("s")
            assert (status["records"], "disk" in status["fault"]) == (100, True)
            assert supports(await client.patterns("s")) == supports(mine(LINES[:100]))
            await eventually(lambda: plain.last("status").get("fault"))
            assert not feeding.done()

            limit_file_size(any_daemon)
            await feeding
            await until_status(client, "s", records=len(LINES) + 1, fault=None)
            await eventually(lambda: plain.last("status")["fault"] is None)


@on_linux
async def test_a_stop_on_a_full_disk_loses_nothing(tmp_path, mosquitto):
    with Daemon(tmp_path, mosquitto) as daemon, Plain(daemon.port, "motifd/status") as plain:
        async with Client(daemon.url) as client:
            feeding = await fill_the_disk(daemon, client)
            daemon.process.send_signal(signal.SIGTERM)
            assert daemon.process.wait(30) == 1
            assert "all that was confirmed is safe" in daemon.log
            wait_until(lambda: plain.last("status") == {"status": "offline"})
            daemon.start()
            await feeding
            assert supports(await client.patterns("s")) == supports(mine(LINES))
            assert (await client.status("s"))["records"] == len(LINES)
        assert "Traceback" not in daemon.log


def test_a_second_daemon_and_a_damaged_store_are_refused(tmp_path):
    with Daemon(tmp_path) as daemon:
        assert "another motifd is already using" in refusal(Daemon(tmp_path))
        daemon.cli("feed", "s", stdin="\n".join(LINES))
        daemon.stop()
    data = daemon.state / "data.mdb"
    data.write_bytes(half := data.read_bytes()[: data.stat().st_size // 2])
    assert "truncated" in refusal(daemon)
    assert "truncated" in motifd("patterns", "s", "--state", daemon.state, check=False).stderr
    assert data.read_bytes() == half


async def test_a_failed_stream_leaves_the_others_running_and_can_be_dropped(daemon):
    async with Client(daemon.url) as client:
        for name in ("good", "bad"):
            await client.feed(name, ["a b", "a b"])
    daemon.kill()
    with lmdb.open(str(daemon.state), max_dbs=32, lib_version=0) as environment:
        records = environment.open_db(b"records")
        with environment.begin(records, write=True) as transaction:
            place = key("bad", 2)
            transaction.put(place, transaction.get(place).replace(b"a b", b"a c"))
    daemon.start()
    assert "damaged" in motifd("check", "--state", daemon.state, check=False).stderr
    async with Client(daemon.url) as client:
        await client.feed("good", ["a b"])
        assert (await client.status())["failed"] == ["bad"]
        with pytest.raises(MotifdError, match="damaged"):
            await client.patterns("bad")
        with Plain(daemon.port, "motifd/bad/rejected") as plain:
            plain.publish("motifd/bad/in", ["c"])
            assert "failed" in wait_until(lambda: plain.last("rejected"))["reason"]
        await client.drop("bad")
        await client.feed("bad", ["d", "d"])
        assert supports(await client.patterns("bad")) == {("d",): 2}
        assert supports(await client.patterns("good")) == {("a", "b"): 3}


async def test_a_backup_taken_under_load_restores_and_a_subscriber_follows_it(tmp_path, mosquitto):
    with Daemon(tmp_path, mosquitto) as daemon:
        async with Client(daemon.url) as client, client.subscribe("s") as copy:
            await client.feed("s", LINES[:50], min_support=3)
            backup = ("backup", tmp_path / "copy" / "state", "--state", daemon.state)
            backing_up, fed = asyncio.create_task(asyncio.to_thread(motifd, *backup)), 50
            while not backing_up.done() or fed < 100:
                await client.feed("s", LINES[fed : (fed := fed + 10)])
                await asyncio.sleep(0.02)
            await backing_up
            await client.feed("s", ["only in the original"] * 3)
            await copy.catch_up()
            daemon.stop()
            assert "already holds a store" in motifd(*backup, check=False).stderr

            with Daemon(tmp_path / "copy", mosquitto):
                kept = LINES[: (await client.status("s"))["records"]]
                while (await client.status("s"))["revision"] <= copy.revision:
                    kept += (fresh := [f"new{len(kept)}"] * 3)
                    await client.feed("s", fresh)
                await copy.catch_up()
                assert supports(copy.patterns.values()) == supports(mine(kept, min_support=3))


async def test_drop_clears_the_retained_topics(any_daemon):
    async with Client(any_daemon.url) as client:
        await client.feed("s", ["a b", "a b"], bias="itemsets")
        await client.patterns("s", bias="itemsets")
        await client.feed("t", ["a b", "a b"])
        await client.drop("s")
    with Plain(any_daemon.port, "motifd/s/#", "motifd/t/patterns") as plain:
        wait_until(lambda: plain.heard("t/patterns"))
        assert [each.topic for each in plain.messages if each.retain] == ["motifd/t/patterns"]
