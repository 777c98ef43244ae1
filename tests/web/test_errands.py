import asyncio

import pytest

from motifd.daemon.web.errands import Ration
from motifd.kernels.errors import MotifdError


class Jobs:
    def __init__(self):
        self.started, self.begun, self.finish = [], asyncio.Event(), asyncio.Event()
        self.ration = Ration(keep=2, stale_after=60)

    def ask(self, key):
        async def work():
            self.started.append(key)
            self.begun.set()
            await self.finish.wait()
            if key == "bad":
                raise MotifdError("it ran away")
            return key

        return asyncio.create_task(self.ration.get(key, work))


async def test_askers_share_one_job():
    jobs = Jobs()
    askers = [jobs.ask("a") for _ in range(20)]
    jobs.finish.set()
    assert await asyncio.gather(*askers) == ["a"] * 20
    assert jobs.started == ["a"]


async def test_a_dragged_slider_costs_the_first_preview_and_the_last():
    jobs = Jobs()
    asker = jobs.ask(0)
    await jobs.begun.wait()
    for support in range(1, 50):
        asker.cancel()
        asker = jobs.ask(support)
        await asyncio.sleep(0)
    assert jobs.started == [0]
    jobs.finish.set()
    assert await asker == 49
    assert jobs.started == [0, 49]


async def test_a_failure_is_not_tried_again_at_once():
    jobs = Jobs()
    jobs.finish.set()
    for _ in range(2):
        with pytest.raises(MotifdError, match="ran away"):
            await jobs.ask("bad")
    assert jobs.started == ["bad"]


async def test_only_the_newest_results_are_kept():
    jobs = Jobs()
    jobs.finish.set()
    for key in "abc":
        await jobs.ask(key)
    assert [jobs.ration.last(key) for key in "abc"] == [None, "b", "c"]
