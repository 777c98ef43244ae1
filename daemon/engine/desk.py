"""What the engine does for each kind of request."""

from collections.abc import Callable
from functools import partial
from typing import Any

from motifd.daemon import queries, requests
from motifd.daemon.engine.background import in_background
from motifd.daemon.engine.live import LiveStream, Surroundings
from motifd.daemon.engine.roster import Roster
from motifd.daemon.requests import Answer, NotNowError, Request, failure
from motifd.daemon.settings import Settings
from motifd.daemon.stored import stored_settings
from motifd.daemon.streams.clock import now
from motifd.kernels.errors import MotifdError
from motifd.store import StoreError

PREVIEWS = 4  # how many searches for other thresholds may run at once

Respond = Callable[[Answer], None]


class Desk:
    """Any method may raise MotifdError, having changed nothing."""

    def __init__(self, roster: Roster, surroundings: Surroundings) -> None:
        self._roster = roster
        self._store, self._inbox, self._announcer, self._work_on = surroundings
        self._previews = 0

    def serve(self, name: str | None, request: Request, respond: Respond, size: int) -> None:
        """Respond now, or when a commit or a bias allows. `size` is the request's, in bytes."""
        if isinstance(request, requests.Open) and name and name not in self._roster:
            self._roster.create(name, request.settings)
        if isinstance(request, requests.Status):
            return respond(self.status(name))
        if name in self._roster.failed and isinstance(request, requests.Records | requests.Drop):
            return respond(self._salvage(name, request))
        live = self._roster.get(name)
        match request:
            case requests.Patterns() | requests.Find() | requests.Diff():
                self._query(live, request, respond)
            case requests.Records() | requests.Alerts() | requests.History():
                with self._store.read() as view:
                    respond(queries.look_back(view, live.name, live.head, request))
            case requests.Flush():
                live.retain(flush=True)
                if live.stored.has_much_unsaved_work:
                    live.checkpoint()
                respond({"warning": live.stream.corpus.misfit})
            case requests.Feed():
                reason = self._roster.budget.pause_of(live, size)
                if reason and live.feeders.is_next(request):  # one that is stored is confirmed
                    raise NotNowError(reason)
                self._write(live, partial(live.feed, request, now()), respond)
            case requests.Open():
                self._write(live, partial(self._open, live, request), respond)
            case requests.Set():
                self._roster.check_remote_change()
                given = _with_other_biases(
                    request.settings, live.stream.settings, request.drop_bias
                )
                change = partial(live.change, given, now(), discard=request.discard)
                self._write(live, change, lambda _: self._flushed_status(live, respond))
            case requests.Drop():
                self._roster.check_remote_change()
                self._write(live, partial(self._drop, live), respond)

    def status(self, name: str | None) -> Answer:
        roster = self._roster
        if name is None:
            return queries.overview(
                [self.status(n) for n in sorted([*roster.live, *roster.failed])]
            )
        if name in roster.failed:
            with self._store.read() as view:
                status = queries.status(name, roster.heads[name], stored_settings(view, name))
            return status | {"fault": f"it has failed ({roster.failed[name]}): see the log"}
        live = roster.get(name)
        status = queries.status(name, live.head, live.stream.settings)
        status["warning"] = live.stream.corpus.misfit
        return status | {"memory": live.nbytes, "fault": roster.budget.pause_of(live)}

    def _salvage(self, name: str, request: requests.Records | requests.Drop) -> Answer:
        """A stream that cannot run can still be exported, and dropped."""
        head = self._roster.heads[name]
        if isinstance(request, requests.Records):
            with self._store.read() as view:
                return queries.records(view, name, head, request)
        self._roster.check_remote_change()
        self._roster.drop_failed(name)
        for channel in head.channels:
            self._announcer.clear_patterns(name, channel)
        return {"stream": name, "records": head.next - head.first}

    def _write(self, live: LiveStream, work: Callable[[], Any], respond: Respond) -> None:
        self._work_on(live, lambda: live.replies.append(partial(respond, work())))

    def _flushed_status(self, live: LiveStream, respond: Respond) -> None:
        live.retain(flush=True)
        respond(self.status(live.name))

    def _open(self, live: LiveStream, request: requests.Open) -> Answer:
        # A feeder decodes its own files, so their form says nothing of the stream's.
        given = {n: v for n, v in request.settings.items() if n not in ("format", "columns")}
        given = _with_other_biases(given, live.stream.settings, [])
        if live.stream.settings.changed(given) != live.stream.settings:
            self._roster.check_remote_change()
            live.change(given, now(), discard=False)
        cursor = None
        if request.source and request.feeder:
            cursor = live.feeders.take_over(request.source, request.feeder, live.writes)
        return {"settings": live.stream.settings.to_dict(), "cursor": cursor}

    def _drop(self, live: LiveStream) -> Answer:
        live.drop(now())
        del self._roster.live[live.name]
        return {"stream": live.name, "records": len(live.stream.corpus)}

    def _query(self, live: LiveStream, request: queries.AboutResult, respond: Respond) -> None:
        runner = live.runners.get(queries.check_bias(request.bias, live.stream.settings))
        if isinstance(request, requests.Patterns) and request.min_support is not None:
            work = queries.plan_preview(live.stored, request)
            return self._preview(work, respond) if runner else respond(work())
        if isinstance(request, requests.Diff):
            with self._store.read() as view:
                rewind = queries.plan_rewind(
                    view, live.name, live.head, request, lambda: live.stored
                )
            if rewind:
                return self._preview(rewind, respond) if runner else respond(rewind())

        def answer() -> Answer:
            if runner and live.runners.get(request.bias or "") is not runner:
                raise NotNowError("the bias changed while the query waited for it: ask again")
            if runner and runner.failed:
                raise MotifdError(live.head.channels[request.bias or ""].error)
            if isinstance(request, requests.Patterns):
                return queries.patterns(live.stored, request)
            with self._store.read() as view:
                if isinstance(request, requests.Diff):
                    miner = runner.miner if runner else live.stream.msps
                    return queries.diff(view, live.name, miner.patterns(), request)
                return queries.find(view, live.stored, request)

        if runner is None:
            return respond(answer())
        runner.waiting.append((live.head.version, lambda: respond(attempt(answer))))
        live.carry_on()

    def _preview(self, work: Callable[[], Answer], respond: Respond) -> None:
        def finish(outcome: Answer | MotifdError) -> None:
            self._previews -= 1
            respond(failure(outcome) if isinstance(outcome, MotifdError) else outcome)

        if self._previews >= PREVIEWS:
            raise NotNowError("the daemon is busy with other thresholds: ask again soon")
        self._previews += 1
        in_background(work, self._inbox, finish)


def _with_other_biases(given: dict[str, Any], old: Settings, dropped: list[str]) -> dict[str, Any]:
    """Naming a bias adds it. The others stay, unless they are dropped."""
    for name in dropped:
        queries.check_bias(name, old)
    if "bias" in given and not given["bias"]:
        return given
    named = Settings().changed({"bias": given.get("bias")}).bias
    biases = {source.name: source for source in (*old.bias, *named)}
    return given | {"bias": [source for name, source in biases.items() if name not in dropped]}


def attempt(work: Callable[[], Answer]) -> Answer:
    try:
        return work()
    except (MotifdError, StoreError) as error:
        return failure(error)
