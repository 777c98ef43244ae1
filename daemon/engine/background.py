"""Grammar mining on threads of its own, so that a slow bias holds up nothing else."""

import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from motifd.daemon.engine.mail import Inbox, Task
from motifd.kernels.errors import MotifdError
from motifd.kernels.patterns import Changes

if TYPE_CHECKING:
    from motifd.daemon.streams.grammars import BiasMiner, Goal

log = logging.getLogger("motifd")
T = TypeVar("T")


def in_background(
    work: Callable[[], T], inbox: Inbox, finish: Callable[[T | MotifdError], object]
) -> threading.Thread:
    """Do the work on a new thread, then `finish` on the engine's."""

    def run() -> None:
        outcome: T | MotifdError
        try:
            outcome = work()
        except MotifdError as error:
            outcome = error
        except Exception as error:
            log.exception("mining failed")
            outcome = MotifdError(f"mining failed ({error!r}): see the daemon's log")
        inbox.put(partial(finish, outcome))

    thread = threading.Thread(target=run, name="motifd-bias", daemon=True)
    thread.start()
    return thread


class BiasRunner:
    """One bias's progress. While a job runs, only that job may touch the miner."""

    def __init__(self, miner: "BiasMiner") -> None:
        self.miner = miner
        self.nbytes = 0
        self.version = -1
        """The stream's version at the start of the last job that has ended."""
        self.waiting: list[tuple[int, Task]] = []
        """What to do once `version` has reached each number."""
        self.failed: Goal | None = None
        self.cancelled = False
        self._job: tuple[threading.Thread, Goal] | None = None

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    def should_start(self, version: int) -> bool:
        if self.is_busy or self.version >= version:
            return False
        if self.failed is None or self.waiting:
            return True
        # A search that ran away would do so again, until the threshold or the records are new.
        goal = self.miner.goal
        return (
            goal.threshold > self.failed.threshold * 1.2 or goal.span.first >= self.failed.span.next
        )

    def start(
        self,
        version: int,
        inbox: Inbox,
        finish: Callable[[Changes | MotifdError], object],
        work: Callable[[], Changes] | None = None,
    ) -> None:
        """Catch up, or do some other `work` that needs the miner."""
        goal = self.miner.goal

        def end(outcome: Changes | MotifdError) -> None:
            self._job = None
            if not self.cancelled:
                self.version = version
                self.failed = goal if isinstance(outcome, MotifdError) else None
                self.nbytes = 0 if self.failed else self.miner.nbytes
            finish(outcome)
            self.cancelled = False

        self._job = in_background(work or self.miner.plan(), inbox, end), goal

    def cancel_if_threshold_passed(self, factor: float) -> None:
        """A job for a far lower threshold could run for long after its result is of no use."""
        if self._job and self.miner.goal.threshold > self._job[1].threshold * factor:
            self.cancel()

    def cancel(self) -> None:
        if self._job:
            self.cancelled = True
            self.miner.cancel()

    def join(self, seconds: float) -> None:
        if self._job:
            self._job[0].join(seconds)

    def take_ready(self) -> list[Task]:
        ready = [task for version, task in self.waiting if version <= self.version]
        self.waiting = [each for each in self.waiting if each[0] > self.version]
        return ready
