import asyncio
import json

import aiomqtt
import msgpack
import pytest

import motifd
from motifd.daemon import requests
from tests.rig import Daemon, supports


def lines(start, stop):
    return [f"user u{number % 7} opened file f{number // 3}" for number in range(start, stop)]


async def test_feed_query_change_and_drop(any_daemon):
    async with motifd.Client(any_daemon.url) as client:
        tally = await client.feed("s", [*lines(0, 40), {"no": "text"}], min_support=3)
        assert (tally.accepted, tally.rejected) == (40, 1)
        assert await client.patterns("s") == motifd.mine(lines(0, 40), min_support=3)
        assert await client.patterns("s", min_support=6) == motifd.mine(lines(0, 40), min_support=6)
        assert await client.patterns("s", top=2) == motifd.mine(lines(0, 40), min_support=3)[:2]
        assert supports(await client.patterns("s", containing="File F3")) == {
            ("opened", "file", "f3"): 3
        }
        found = await client.find("s", "u0 opened", limit=1)
        assert (found["support"], found["records"]) == (
            6,
            [{"number": 35, "record": lines(35, 36)[0]}],
        )

        with pytest.raises(motifd.MotifdError, match="discard 30 of the records"):
            await client.set("s", window=10)
        with pytest.raises(motifd.MotifdError, match="tokens = 'words'"):
            await client.set("s", tokens="chars")
        assert (await client.set("s", window=10, min_support=2, discard=True))["records"] == 10
        assert await client.patterns("s") == motifd.mine(lines(30, 40), min_support=2)

        await client.drop("s")
        with pytest.raises(motifd.MotifdError, match="no stream"):
            await client.status("s")


async def test_a_batch_counts_once_and_only_in_its_turn(daemon):
    async with motifd.Client(daemon.url) as client:
        await client.link.ask("s", requests.Open())
        confirmed = []
        for number in [1, 1, 3, 2, 3, 2]:
            batch = requests.Feed(feeder="f", number=number, records=[f"r{number}"])
            confirmed.append((await client.link.ask("s", batch))["confirmed"])
        assert confirmed == [1, 1, 1, 2, 3, 3]
        assert (await client.link.ask("s", requests.Records()))["records"] == ["r1", "r2", "r3"]


@pytest.mark.parametrize("bias", [None, "subsequences"])
async def test_a_subscription_stays_exact_across_a_gap(any_daemon, bias):
    given = {"min_support": 3, "window": 30, "bias": bias}
    async with motifd.Client(any_daemon.url) as client, client.subscribe("s", bias=bias) as copy:
        for start in (0, 20):
            await client.feed("s", lines(start, start + 20), **given)
            await copy.catch_up()
            assert copy.patterns == {p.id: p for p in motifd.mine(lines(0, start + 20), **given)}
        # The subscriber is not running meanwhile, and with the embedded broker is cut off.
        any_daemon.stop()
        any_daemon.start()
        any_daemon.cli("feed", "s", stdin="\n".join(lines(40, 60)))
        await copy.catch_up()
        assert copy.patterns == {p.id: p for p in motifd.mine(lines(0, 60), **given)}


async def test_a_large_change_comes_in_parts_that_replay_exactly(any_daemon):
    documents = [f"w{number // 2} x{number // 2}" for number in range(24_000)]
    async with aiomqtt.Client("127.0.0.1", any_daemon.port) as plain:
        await plain.subscribe("motifd/s/changes", qos=1)
        async with motifd.Client(any_daemon.url) as client:
            await client.feed("s", documents, min_support=2)
            last = (await client.status("s"))["revision"]
        copy, seen = {}, []
        async for message in plain.messages:
            part = json.loads(message.payload)
            seen.append((part["revision"], part["part"]))
            copy |= supports(part["added"] + part["updated"])
            if (part["revision"], part["part"]) == (last, part["parts"]):
                break
    assert len(seen) > last
    assert seen == sorted(set(seen))
    assert copy == supports(motifd.mine(documents, min_support=2))


async def test_biases_come_and_go_on_a_running_stream(daemon, tmp_path):
    (own := tmp_path / "pairs.bias").write_text(
        "support substring\nS -> @A @A\nA -> x for x in any"
    )
    async with motifd.Client(daemon.url) as client:
        await client.feed("s", lines(0, 30), min_support=4, bias="itemsets")
        assert set((await client.set("s", bias=own))["biases"]) == {"itemsets", "pairs"}
        for name, bias in [("itemsets", "itemsets"), ("pairs", own)]:
            expected = motifd.mine(lines(0, 30), min_support=4, bias=bias)
            assert await client.patterns("s", bias=name) == expected != []
        assert (await client.find("s", "user u1", bias="itemsets"))["support"] == 5
        preview = await client.patterns("s", bias="itemsets", min_support=2)
        assert preview == motifd.mine(lines(0, 30), min_support=2, bias="itemsets")

        assert list((await client.set("s", drop_bias="itemsets"))["biases"]) == ["pairs"]
        with pytest.raises(motifd.MotifdError, match="no bias 'itemsets'"):
            await client.patterns("s", bias="itemsets")
        with pytest.raises(motifd.MotifdError, match="cannot name a bias"):
            await client.link.ask("s", requests.Set({"bias": str(own)}))
        (broken := tmp_path / "broken.bias").write_text("S -> @Missing")
        with pytest.raises(motifd.MotifdError, match="line 1"):
            await client.set("s", bias=broken)


async def test_a_runaway_bias_holds_up_nothing_and_is_never_shown_in_part(daemon):
    wide = [" ".join(f"t{number}" for number in range(60))] * 2
    async with motifd.Client(daemon.url) as client:
        await client.feed("s", wide, min_support=2, bias="itemsets")
        await client.feed("s", ["t1 t2"])
        assert len(await client.patterns("s")) == 1
        with pytest.raises(motifd.MotifdError, match="support"):
            await client.patterns("s", bias="itemsets")
        assert (await client.status("s"))["biases"]["itemsets"]["error"]
        await client.set("s", min_support=3)
        assert len(await client.patterns("s", bias="itemsets")) == 3


async def test_a_time_window_empties_in_silence(daemon):
    async with motifd.Client(daemon.url) as client, client.subscribe("s") as copy:
        await client.feed("s", ["a b", "a b"], min_support=2, window="1s")
        assert supports((await anext(copy)).added) == {("a", "b"): 2}
        assert supports((await asyncio.wait_for(anext(copy), 20)).removed) == {("a", "b"): 2}
        assert (await client.status("s"))["records"] == 0


async def test_msgpack_output_under_another_prefix_from_other_topics(tmp_path, broker):
    config = """
        output = "msgpack"
        prefix = "site/a"
        [streams.s]
        min_support = 2
        topics = ["logs/#", "logs/+"]
    """
    with Daemon(tmp_path, broker, config=config) as daemon:
        async with aiomqtt.Client("127.0.0.1", daemon.port) as plain:
            await plain.subscribe("site/a/s/changes", qos=1)
            await plain.publish("logs/one", "a b", qos=1)
            await plain.publish("site/a/s/in", "a b", qos=1)
            change = msgpack.unpackb((await anext(plain.messages)).payload)
        assert supports(change["added"]) == {("a", "b"): 2}
        async with motifd.Client(daemon.url, prefix="site/a") as client:
            assert (await client.status("s"))["records"] == 2


async def test_symbols_are_found_as_a_table_shows_them(daemon):
    rows = [{"case": case, "step": step} for case in "xy" for step in ("Sign in", "Pay bill")]
    async with motifd.Client(daemon.url) as client:
        await client.feed("s", rows, key="case", symbols="step")
        for text in ("Sign in → Pay bill", "Sign in Pay bill", "Pay bill"):
            assert (await client.find("s", text))["support"] == 2
            assert len(await client.patterns("s", containing=text)) == 1
        assert len(await client.patterns("s", containing="Pay bill → Sign in")) == 0


async def test_a_client_that_has_reached_the_daemon_waits_for_it(daemon):
    async with motifd.Client(daemon.url) as client:
        await client.feed("s", ["one"])
        daemon.stop()
        daemon.start(wait=False)
        await client.feed("s", ["two"])
        assert (await client.status("s"))["records"] == 2
