"""`make demo`: a daemon of its own, a story fed to it, and what it finds.

On a terminal it plays until Ctrl-C. Otherwise it ends once it has shown an alert and a grammar.
"""

import asyncio
import contextlib
import math
import re
import signal
import socket
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path

import click
import story

import motifd

CONFIG = Path(__file__).with_name("motifd.toml")
SHOWN = {("logs", None): 3, ("phones", "same-contact"): 2, ("traces", "subtrees"): 1}
"""The results to follow, and how many changes of each to show at a time."""
REPORT_SECONDS = 2
PATIENCE = 60  # seconds to wait for the alert, when nobody is there to give up


class Demo:
    def __init__(self, client: motifd.Client, page: str) -> None:
        self._client, self._page = client, page
        self._start = time.monotonic()
        self._alerted, self._found_grammar = asyncio.Event(), asyncio.Event()

    async def play(self, *, endless: bool) -> None:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._follow(*where, n)) for where, n in SHOWN.items()]
            tasks += [group.create_task(self._listen(stream)) for stream, _ in SHOWN]
            tasks.append(group.create_task(self._feed()))
            try:
                async with asyncio.timeout(None if endless else PATIENCE):
                    await self._found_grammar.wait()
                    await self._alerted.wait()
            except TimeoutError:
                raise motifd.MotifdError(f"no alert or no grammar came in {PATIENCE} s") from None
            await asyncio.sleep(math.inf if endless else REPORT_SECONDS)
            for task in tasks:
                task.cancel()

    async def _feed(self) -> None:
        due = time.monotonic()
        for beat in story.beats():
            if beat.caption:
                click.secho(f"\n{beat.caption}", bold=True)
            await asyncio.gather(*(self._client.feed(*each) for each in beat.records.items()))
            due = max(due + 1 / story.BEATS_A_SECOND, time.monotonic() - 1)
            await asyncio.sleep(due - time.monotonic())

    async def _follow(self, stream: str, bias: str | None, most: int) -> None:
        """A subscription keeps an exact copy. Show how that differs from what was last shown."""
        async with self._client.subscribe(stream, bias=bias) as copy:
            shown: dict[str, motifd.Pattern] = {}
            due = 0.0
            async for _ in copy:
                if time.monotonic() >= due and copy.patterns:
                    due = time.monotonic() + REPORT_SECONDS
                    self._compare(stream, bias, shown, copy.patterns, most)
                    shown = dict(copy.patterns)

    def _compare(
        self,
        stream: str,
        bias: str | None,
        old: dict[str, motifd.Pattern],
        new: dict[str, motifd.Pattern],
        most: int,
    ) -> None:
        """Patterns that came, then those that went; or failing both, the one that grew most."""
        by_support = sorted((old | new).values(), key=lambda pattern: -pattern.support)
        changes = [("+", "green", each) for each in by_support if each.id not in old]
        changes += [("-", "red", each) for each in by_support if each.id not in new]
        if not changes and bias is None:
            growth = {each: each.support / old[each.id].support for each in by_support}
            changes = [("~", "yellow", max(growth, key=growth.__getitem__))]
        for mark, colour, pattern in changes[:most]:
            kind = click.style(f"{mark} {'grammar' if bias else 'pattern'}", colour)
            self._say(stream, f"{kind} {pattern.support:>6,}  {pattern}")
            if bias:
                self._found_grammar.set()

    async def _listen(self, stream: str) -> None:
        async with self._client.alerts(stream) as alerts:
            async for alert in alerts:
                view = f"stream={stream}{f'&bias={alert.bias}' if alert.bias else ''}&id={alert.id}"
                self._say(stream, click.style(f"! ALERT {alert.summary}", "red", bold=True))
                click.echo(f"{'':15}for example: {alert.example}")
                click.echo(f"{'':15}see {self._page}#{view}")
                if alert.kind == "new":
                    self._alerted.set()

    def _say(self, stream: str, text: str) -> None:
        click.echo(f"{time.monotonic() - self._start:4.0f} s  {stream:<7}{text}")


@contextlib.asynccontextmanager
async def daemon(folder: Path) -> AsyncIterator[tuple[str, str]]:
    """Yields the addresses of its broker and of its page. Both are on free loopback ports."""
    with socket.create_server(("127.0.0.1", 0)) as trial:
        listen = f"127.0.0.1:{trial.getsockname()[1]}"
    log = folder / "daemon.log"
    with log.open("w") as output:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "motifd", "run", "--config", CONFIG),
            *("--state", folder / "state", "--listen", listen, "--web", "127.0.0.1:0"),
            stdout=output,
            stderr=output,
        )
    try:
        while "ready on" not in (said := log.read_text()):
            if process.returncode is not None:
                raise motifd.MotifdError(f"the daemon did not start: {log.read_text().strip()}")
            await asyncio.sleep(0.05)
        yield f"mqtt://{listen}", re.findall(r"http://\S+", said)[0]
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await process.wait()


async def run(folder: Path) -> None:
    this, loop = asyncio.current_task(), asyncio.get_running_loop()
    assert this
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, lambda: this.cancelling() or this.cancel())
    async with daemon(folder) as (broker, page), motifd.Client(broker) as client:
        endless = sys.stdout.isatty()
        click.secho(f"The live page is at {page}", bold=True)
        if endless:
            command = Path(sys.executable).with_name("motifd")
            click.echo(f"In another terminal, try: {command} patterns logs --broker {broker}")
            click.echo("Ctrl-C ends the demo, and leaves nothing behind.")
        await Demo(client, page).play(endless=endless)


def main() -> None:
    failure = None
    try:
        with tempfile.TemporaryDirectory(prefix="motifd-demo-") as folder:
            asyncio.run(run(Path(folder)))
        click.echo("\nThat is all. On a terminal the demo plays on, so that you can use the page.")
    except* (asyncio.CancelledError, BrokenPipeError):
        pass
    except* motifd.MotifdError as errors:
        failure = f"demo: {errors.exceptions[0]}"
    sys.exit(failure)


if __name__ == "__main__":
    main()
