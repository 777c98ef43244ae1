"""`motifd run`: starts the parts in order, keeps them going, and stops them in order."""

import asyncio
import contextlib
import logging
import signal
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NoReturn

import msgspec

from motifd.daemon.config import Config
from motifd.daemon.engine import CommitFailedError, Engine
from motifd.daemon.memory import calm_the_collector, cap_allocations
from motifd.daemon.mqtt.connection import either
from motifd.daemon.mqtt.embedded import EmbeddedBroker
from motifd.daemon.mqtt.outbox import Outbox
from motifd.daemon.mqtt.session import Session, first_of
from motifd.daemon.notify import notify, watchdog_seconds
from motifd.daemon.web import Listener
from motifd.kernels.errors import MotifdError
from motifd.store import Store

log = logging.getLogger("motifd")

DRAIN_SECONDS = 20
RELOADABLE = ("streams", "remote_changes", "memory_limit", "max_streams", "max_keys")


async def serve(read_config: Callable[[], Config]) -> None:
    """Run until SIGTERM or SIGINT. SIGHUP reads the config again."""
    cap_allocations()
    calm_the_collector()
    try:
        await _serve(read_config)
    except CommitFailedError as error:
        raise MotifdError(str(error)) from None
    log.info("stopped")


async def _serve(read_config: Callable[[], Config]) -> None:
    loop, config = asyncio.get_running_loop(), read_config()
    stop, reload = asyncio.Event(), asyncio.Event()
    for number, event in {signal.SIGTERM: stop, signal.SIGINT: stop, signal.SIGHUP: reload}.items():
        loop.add_signal_handler(number, event.set)

    async with contextlib.AsyncExitStack() as parts:
        store = parts.enter_context(Store(config.folder))
        web = None if config.web == "off" else parts.enter_context(Listener(config))
        broker = None if config.broker else EmbeddedBroker(config)
        access = msgspec.structs.replace(config, broker=str(broker.address)) if broker else config
        _ = access.address, access.login(), access.tls()  # fail now, not once streams are loaded
        thread = parts.enter_context(ThreadPoolExecutor(1, "motifd-engine"))
        outbox = Outbox()
        engine = await loop.run_in_executor(thread, Engine, config, store, outbox)
        if broker:
            await parts.enter_async_context(broker)
        session = Session(config, access, engine, outbox)
        parts.callback(engine.stop)
        running = loop.run_in_executor(thread, engine.run)

        def on_online() -> None:
            kind = "the embedded broker" if broker else "the broker"
            log.info("ready on %s at %s, with its state in %s", kind, access.address, store.folder)
            notify("READY=1", f"STATUS=connected to {access.address}")

        try:
            async with asyncio.TaskGroup() as group:
                tasks: list[asyncio.Task[Any]] = [
                    *([group.create_task(web.serve(engine, store, session.online))] if web else []),
                    group.create_task(session.run(on_online)),
                    group.create_task(_reload_on(reload, read_config, engine, session)),
                    group.create_task(_report_to_systemd(session, engine)),
                    *([group.create_task(broker.keep_running())] if broker else []),
                ]
                await either(running, group.create_task(stop.wait()))
                stop.set()
                notify("STOPPING=1")
                await session.close_intake(0 if running.done() else DRAIN_SECONDS)
                engine.stop()
                await asyncio.wait([running])
                await session.say_goodbye(DRAIN_SECONDS)
                for task in tasks:
                    task.cancel()
        except ExceptionGroup as errors:
            raise first_of(errors) from None
        await running
        await loop.run_in_executor(thread, engine.save_marks)


async def _reload_on(
    asked: asyncio.Event, read_config: Callable[[], Config], engine: Engine, session: Session
) -> NoReturn:
    while True:
        await asked.wait()
        asked.clear()
        notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            edited, old = await asyncio.to_thread(read_config), engine.roster.config
        except MotifdError as error:
            log.error("%s; keeping the settings in force", error)
        else:
            config = msgspec.structs.replace(old, **{n: getattr(edited, n) for n in RELOADABLE})
            if config != edited:
                log.warning("only %s change without a restart", ", ".join(RELOADABLE))
            for fault in await _configure(engine, config):
                log.error("%s; that stream keeps the settings in force", fault)
            session.apply(config)
            log.info("read the config again")
        notify("READY=1")


async def _configure(engine: Engine, config: Config) -> list[str]:
    faults: Future[list[str]] = Future()
    engine.inbox.put(lambda: faults.set_result(engine.configure(config)))
    return await asyncio.shield(asyncio.wrap_future(faults))


async def _report_to_systemd(session: Session, engine: Engine) -> None:
    """A broker that is absent at the start is no failure: the daemon waits for it."""
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(session.online.wait(), 1)
    if not session.online.is_set():
        notify("READY=1", "STATUS=waiting for the broker")
    while seconds := watchdog_seconds():
        if engine.has_moved_within(seconds):
            notify("WATCHDOG=1")
        await asyncio.sleep(seconds)
