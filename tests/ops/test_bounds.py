"""Limits that are too large to reach, tested at a smaller size on the real engine and store."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from motifd import MotifdError
from motifd.daemon import requests
from motifd.daemon.config import Config
from motifd.daemon.engine import Call, Engine, ledgers
from motifd.daemon.mqtt import outbox
from motifd.store import Store


@asynccontextmanager
async def engine_without_a_broker(folder):
    loop = asyncio.get_running_loop()

    async def ask(request):
        answer = loop.create_future()
        engine.inbox.put(
            Call("s", lambda: request, lambda a: loop.call_soon_threadsafe(answer.set_result, a))
        )
        return requests.raise_if_failure(await answer)

    with Store(folder) as store:
        engine = Engine(Config(), store, outbox.Outbox())
        running = asyncio.create_task(asyncio.to_thread(engine.run))
        try:
            await ask(requests.Open(settings={"min_support": 1}))
            yield ask
        finally:
            engine.stop()
            await running


async def test_intake_stops_while_too_many_changes_wait_for_the_broker(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "OUTBOX_BYTES", 50_000)
    async with engine_without_a_broker(tmp_path) as ask:
        await ask(requests.Feed(feeder="f", number=1, records=[f"w{n}" for n in range(2000)]))
        with pytest.raises(requests.NotNowError, match="broker"):
            await ask(requests.Feed(feeder="f", number=2, records=["more"]))
        assert (await ask(requests.Status()))["records"] == 2000


async def test_feeders_and_followed_files_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(ledgers, "FEEDERS", 2)
    async with engine_without_a_broker(tmp_path) as ask:
        for name in "abc":
            await ask(requests.Feed(feeder=name, number=1, records=[name]))
        for name, confirmed in {"a": 0, "b": 2, "c": 2}.items():
            answer = await ask(requests.Feed(feeder=name, number=2, records=[name]))
            assert answer["confirmed"] == confirmed

        for source in "xy":
            await ask(requests.Open(feeder="a", source=source))
        with pytest.raises(MotifdError, match="already follows 2 files"):
            await ask(requests.Open(feeder="a", source="z"))
