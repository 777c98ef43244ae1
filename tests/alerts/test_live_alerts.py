"""Alerts from a real daemon, by each of the ways that they reach a person."""

import asyncio
import json
import random
import subprocess

import aiomqtt
import pytest

from motifd import Client, MotifdError
from tests.rig import MOTIFD, Daemon, Mosquitto, json_lines, motifd, wait_until

USUAL = ["user logged in", "cache miss for key", "request served quickly", "job queued for later"]
NEW = "disk quota exceeded on volume"


def steady(count, extra=None, seed=0):
    chance = random.Random(seed)
    return [extra if extra and n % 5 == 0 else chance.choice(USUAL) for n in range(count)]


def lines(records):
    return "\n".join(records)


async def test_an_alert_reaches_the_topic_and_the_client(any_daemon):
    async with (
        Client(any_daemon.url) as client,
        client.alerts("app") as alerts,
        aiomqtt.Client("127.0.0.1", any_daemon.port) as listener,
    ):
        await listener.subscribe("motifd/app/alerts", qos=1)
        await client.feed("app", steady(20_000) + steady(50, NEW))
        alert = await asyncio.wait_for(anext(alerts), 20)
        published = json.loads((await asyncio.wait_for(anext(listener.messages), 20)).payload)
        found = await client.patterns("app", min_support=10, containing=NEW)
        assert not await client.patterns("app", containing=NEW), "it is far below the threshold"
        assert (await client.status("app"))["alerts"] == {"new": 1, "surging": 0, "silent": 0}
    assert (alert.number, alert.kind, alert.text, alert.example) == (1, "new", NEW, NEW)
    assert alert.id == found[0].id == published["id"]
    assert (published["rate_before"], published["rate_now"]) == (0, 200)


def test_watch_prints_alerts(daemon):
    command = [MOTIFD, "watch", "app", "--alerts", "--json", "--broker", daemon.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watch:
        try:
            assert b"watching app" in watch.stderr.readline()
            daemon.cli("feed", "app", stdin=lines(steady(2000) + steady(100, f"{NEW} \x1b[2J")))
            assert json.loads(watch.stdout.readline())["kind"] == "new"
        finally:
            watch.kill()
    shown = daemon.cli("alerts", "app").stdout
    assert NEW in shown
    assert "from 0 to 200 per 1,000 records" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_a_restart_repeats_nothing_and_forgets_nothing(daemon, end):
    daemon.cli("feed", "app", "--window", 500, stdin=lines(steady(3000) + steady(100, NEW)))
    getattr(daemon, end)()
    stored = json_lines(motifd("alerts", "app", "--json", "--state", daemon.state).stdout)
    daemon.start()
    daemon.cli("feed", "app", stdin=lines(steady(100, NEW) + steady(30, "fan has stalled")))
    alerts = daemon.json("alerts", "app")
    assert [(each["number"], each["text"]) for each in alerts] == [(1, NEW), (2, "fan has stalled")]
    assert stored == alerts[:1]


async def test_sensitivity_switches_alerts_off_and_on(daemon):
    async with Client(daemon.url) as client:
        await client.feed("app", steady(2000) + steady(100, NEW), sensitivity="off")
        await client.set("app", sensitivity="normal")
        await client.feed("app", steady(2000) + steady(100, "fan has stalled"))
        with pytest.raises(MotifdError, match="off, low, normal or high"):
            await client.set("app", sensitivity="loud")
    assert [each["text"] for each in daemon.json("alerts", "app")] == ["fan has stalled"]


def test_a_grammar_tells_of_the_same_incident_once(daemon):
    daemon.cli("feed", "app", "--bias", "itemsets", stdin=lines(steady(2000)))
    daemon.cli("feed", "app", stdin=lines(steady(400, NEW)))
    (grammar,) = wait_until(lambda: daemon.json("alerts", "app", "--bias", "itemsets"))
    assert (grammar["kind"], grammar["pattern"]) == ("new", sorted(NEW.split()))
    assert grammar["id"] in {p["id"] for p in daemon.json("patterns", "app", "--bias", "itemsets")}
    assert [each["incident"] for each in daemon.json("alerts", "app")] == [1, 1]


async def test_a_stream_that_goes_quiet_is_told_of_once(daemon):
    async with Client(daemon.url) as client, client.alerts("app") as alerts:
        for _ in range(30):
            await client.feed("app", ["watchdog heartbeat ok"])
            await asyncio.sleep(0.2)
        alert = await asyncio.wait_for(anext(alerts), 60)
        assert (alert.kind, alert.whole_stream, alert.record) == ("silent", True, 29)
        assert alert.pattern == ("watchdog", "heartbeat", "ok")
        await client.set("app", min_support=3)
        assert (await client.status("app"))["alerts"]["silent"] == 1


async def test_time_off_the_broker_is_not_silence(tmp_path):
    with Mosquitto(tmp_path) as broker, Daemon(tmp_path, broker) as daemon:
        async with Client(daemon.url) as client:
            for _ in range(30):
                await client.feed("app", ["watchdog heartbeat ok"])
                await asyncio.sleep(0.2)
        broker.kill()
        await asyncio.sleep(12)
        assert not motifd("alerts", "app", "--json", "--state", daemon.state).stdout
        broker.start()
        async with Client(daemon.url) as client:
            await client.status("app")
            await asyncio.sleep(1.5)
            assert (await client.status("app"))["alerts"]["silent"] == 0


async def test_a_grammar_tells_of_what_no_word_or_neighbour_shows(daemon):
    chance, words = random.Random(1), [f"w{letter}" for letter in "abcdefghijklmnopqrst"]
    records = [chance.choices(words, k=6) for _ in range(6000)]
    for record in records[5000::10]:
        record[1::2] = ["wa", "wb", "wc"]
    async with Client(daemon.url) as client, client.alerts("app") as alerts:
        for part in (records[:5000], records[5000:]):
            await client.feed("app", map(" ".join, part), bias="subsequences")
            await client.patterns("app", bias="subsequences", top=0)
        alert = await asyncio.wait_for(anext(alerts), 20)
    assert (alert.kind, alert.bias, alert.text) == ("surging", "subsequences", "wa … wb … wc")


async def test_a_grammar_s_example_is_the_record_of_its_sequence_that_shows_it(daemon):
    bodies = steady(1500) + steady(300, NEW, seed=1)
    rows = [{"id": n, "text": t} for n, body in enumerate(bodies) for t in ("hello there", body)]
    async with Client(daemon.url) as client, client.alerts("app", bias="substrings") as alerts:
        await client.feed("app", rows, key="id", tokens="template", bias="substrings")
        alert = await asyncio.wait_for(anext(alerts), 20)
    assert NEW in alert.text
    assert NEW in alert.example
