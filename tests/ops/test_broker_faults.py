"""A broker that is absent, restarts, drops messages or is cut off."""

import asyncio
import shutil
import signal
import subprocess
import time

import pytest

from motifd import Client, mine
from tests.fixtures import require
from tests.ops.support import Plain, Proxy, eventually, refusal, sentences, stalled, until_status
from tests.rig import MOSQUITTO, Daemon, Mosquitto, supports, wait_until


@pytest.fixture
def leaky(tmp_path):
    """Mosquitto as it comes: it queues 1,000 messages, and drops the rest."""
    require(MOSQUITTO, "Mosquitto")
    with Mosquitto(tmp_path, "allow_anonymous true\n") as broker:
        yield broker


async def test_the_daemon_waits_for_its_broker_and_retains_again_after_a_restart(
    tmp_path, mosquitto
):
    mosquitto.kill()
    daemon = Daemon(tmp_path, mosquitto)
    try:
        daemon.start(wait=False)
        wait_until(lambda: "cannot reach the broker" in daemon.log)
        mosquitto.start()
        async with Client(daemon.url) as client:
            await client.feed("s", ["a b", "a b"])
        mosquitto.kill()
        mosquitto.start()
        with Plain(mosquitto.port, "motifd/s/patterns", "motifd/status") as plain:
            wait_until(lambda: plain.last("status").get("records") == 2)
            assert supports(wait_until(lambda: plain.last("patterns"))["patterns"]) == {
                ("a", "b"): 2
            }
            daemon.kill()
            wait_until(lambda: plain.last("status") == {"status": "offline"})
    finally:
        daemon.kill()


async def test_the_embedded_broker_is_started_again(daemon):
    async with Client(daemon.url) as client:
        await client.feed("s", ["a b"])
    assert daemon.kill_broker()
    wait_until(lambda: daemon.log.count("ready on") == 2)
    async with Client(daemon.url) as client:
        await client.feed("s", ["a b"])
        assert supports(await client.patterns("s")) == {("a", "b"): 2}
    assert "the embedded broker died" in daemon.log


async def test_a_burst_waits_in_the_embedded_broker_and_a_stop_takes_it_first(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    with Plain(daemon.port) as plain:
        plain.publish("motifd/s/in", [line + " " * 5000 for line in sentences(8000)])
    daemon.process.send_signal(signal.SIGCONT)
    daemon.stop()
    assert daemon.json("status", "s", "--state", daemon.state)[0]["records"] == 8000


def test_an_overwritten_buffer_is_reported(tmp_path):
    with (
        Daemon(tmp_path, config='broker_buffer = "4MB"') as daemon,
        Plain(daemon.port, "motifd/status") as plain,
    ):
        with stalled(daemon):
            for _ in range(20):
                plain.publish("motifd/s/in", ["a" + " " * 20_000] * 30)
                time.sleep(0.03)
        wait_until(lambda: plain.last("status").get("broker_losses"))
        assert "the broker dropped messages" in daemon.log


async def test_messages_dropped_while_the_daemon_was_away_are_reported(tmp_path, leaky):
    with Daemon(tmp_path, leaky) as daemon, Plain(leaky.port) as plain:
        async with Client(daemon.url) as client:
            plain.publish("motifd/s/in", sentences(500))
            await until_status(client, "s", records=500)
            assert (await client.status())["broker_losses"] == 0
            daemon.stop()
            plain.publish("motifd/s/in", sentences(1500))
            daemon.start()
            await eventually(lambda: "the broker dropped messages" in daemon.log)
            assert (await client.status())["broker_losses"] == 1


async def test_a_feeder_loses_nothing_to_a_broker_that_drops(tmp_path):
    require(MOSQUITTO, "Mosquitto")
    settings = "allow_anonymous true\nmax_queued_messages 1\nmax_inflight_messages 1\n"
    lines = [f"{line} {' ' * 20_000}" for line in sentences(500)]
    with Mosquitto(tmp_path, settings) as broker, Daemon(tmp_path, broker) as daemon:
        async with Client(daemon.url) as client:
            assert (await client.feed("s", lines)).accepted == len(lines)
            assert supports(await client.patterns("s")) == supports(mine(lines))


async def test_redeliveries_count_once_and_unpublished_changes_go_out(tmp_path, mosquitto):
    """The daemon commits, but the broker hears neither its acknowledgements nor its changes."""
    with (
        Proxy(mosquitto) as proxy,
        Daemon(tmp_path, proxy) as daemon,
        Plain(mosquitto.port, "motifd/s/changes") as plain,
    ):
        proxy.is_mute = True
        plain.publish("motifd/s/in", ["the same"] * 10)
        stored = ("status", "--state", daemon.state)
        wait_until(lambda: daemon.json(*stored)[0]["records"] == 10)
        daemon.kill()
        proxy.cut()
        assert plain.heard("changes") == []
        daemon.start()
        plain.publish("motifd/s/in", ["the same", "the end"])
        async with Client(mosquitto.url) as client:
            await eventually(lambda: _holds(client, "end"))
            status = await client.status("s")
        assert status["records"] == 12
        wait_until(lambda: plain.last("changes").get("revision") == status["revision"])
        revisions = [change["revision"] for change in plain.heard("changes")]
        assert revisions == list(range(1, status["revision"] + 1))


async def _holds(client, text):
    return (await client.find("s", text))["support"]


async def test_cut_connections_cost_a_feeder_and_a_subscriber_nothing(tmp_path, mosquitto):
    lines = sentences(600)
    with Proxy(mosquitto) as proxy, Daemon(tmp_path, proxy) as daemon:
        async with Client(proxy.url) as client, client.subscribe("s") as copy:
            await client.feed("s", [], min_support=3)
            for start in range(0, 600, 200):
                async with Client(proxy.url) as own:
                    await own.status()
                    feeding = asyncio.create_task(own.feed("s", lines[start : start + 200]))
                    await asyncio.sleep(start / 20_000)
                    proxy.cut()
                    await feeding
            await copy.catch_up()
        assert supports(copy.patterns.values()) == supports(mine(lines, min_support=3))
        assert "Traceback" not in daemon.log


async def test_daemons_share_a_broker_by_their_prefixes(tmp_path, mosquitto):
    with Daemon(tmp_path / "one", mosquitto) as one:
        assert "its own --prefix" in refusal(Daemon(tmp_path / "two", mosquitto))
        with Daemon(tmp_path / "two", mosquitto, config='prefix = "site/two"') as two:
            async with Client(one.url) as first, Client(two.url, prefix="site/two") as second:
                await first.feed("s", ["a"])
                await second.feed("s", ["b", "c"])
                assert [(await each.status())["records"] for each in (first, second)] == [1, 2]


def publish_lines(daemon, topic, lines):
    require(shutil.which("mosquitto_pub"), "Mosquitto's clients")
    command = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(daemon.port), "-q", "1", "-l"]
    subprocess.run([*command, "-t", topic], input="\n".join(lines), text=True, check=True)


def test_neither_a_reload_nor_a_stop_loses_the_embedded_broker_s_backlog(tmp_path):
    with Daemon(tmp_path, config='[streams.s]\ntopics = "logs/a"') as daemon:
        daemon.process.send_signal(signal.SIGSTOP)
        publish_lines(daemon, "logs/a", sentences(3000))
        daemon.config.write_text('[streams.s]\ntopics = "logs/#"')
        daemon.process.send_signal(signal.SIGHUP)
        daemon.process.send_signal(signal.SIGCONT)
        wait_until(lambda: "needs a restart" in daemon.log)
        daemon.stop()
        assert daemon.start().json("status", "s")[0]["records"] == 3000


def test_messages_for_a_stream_that_cannot_be_made_are_counted(tmp_path):
    with Daemon(tmp_path, config="remote_changes = false") as daemon:
        publish_lines(daemon, "motifd/typo/in", ["a", "b"])
        wait_until(lambda: daemon.json("status")[0]["strays"] == 2)
        assert "typo" in daemon.log
