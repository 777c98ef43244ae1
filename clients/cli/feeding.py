"""`motifd feed`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from motifd.clients.cli import inputs, options
from motifd.clients.cli.display import counted
from motifd.clients.cli.terminal import complain, print_json

REPEAT_SECONDS = 60


@click.command()
@click.argument("stream")
@inputs.files
@click.option("--follow", is_flag=True, help="Keep reading as the files grow and rotate.")
@options.settings
@options.encoding
@options.as_json
@options.access
def feed(
    stream: str,
    files: list[Path | None],
    follow: bool,
    given: dict[str, Any],
    encoding: str | None,
    json: bool,
    access: dict[str, Any],
) -> None:
    """Send files, or stdin, to a stream. It is created on first use.

    Exits with 0 only once the daemon has confirmed that every record is on disk.
    """
    import asyncio

    from motifd.clients.link import Link
    from motifd.clients.mining import Tally
    from motifd.clients.shipping import Shipment
    from motifd.daemon.memory import calm_the_collector
    from motifd.daemon.mqtt.access import BrokerAccess

    calm_the_collector()
    link = Link(BrokerAccess(**access))
    say = _now_and_then()
    link.on_fault = lambda fault: say(f"waiting: {fault}")
    shipment = Shipment(link, stream, given, encoding, say)

    async def send() -> Tally:
        try:
            if follow and None not in files:
                return await shipment.follow([path for path in files if path])
            return await shipment.send(files, inputs.read_all)
        finally:
            await link.close()

    tally = asyncio.run(send())
    tally.report(complain)
    if json:
        print_json({"stream": stream, "accepted": tally.accepted, "rejected": tally.rejected})
    else:
        print(f"Stored {counted(tally.accepted, 'record')} in {stream}.")


def _now_and_then() -> Callable[[str], None]:
    said: dict[str, float] = {}

    def say(reason: str) -> None:
        if time.monotonic() >= said.get(reason, 0):
            said[reason] = time.monotonic() + REPEAT_SECONDS
            complain(reason)

    return say
