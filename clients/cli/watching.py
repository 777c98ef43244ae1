"""`motifd watch`."""

from typing import TYPE_CHECKING, Any

import click
import msgspec

from motifd.clients.cli import options
from motifd.clients.cli.asking import bias_name
from motifd.clients.cli.display import counted, shortened
from motifd.clients.cli.looking_back import show_alert
from motifd.clients.cli.terminal import complain, print_json

if TYPE_CHECKING:
    from motifd.clients.subscription import Update

MARKS = {"added": ("+", "green"), "removed": ("-", "red"), "updated": ("~", "yellow")}


@click.command()
@click.argument("stream")
@click.option("--alerts", is_flag=True, help="Only what is new, surging or silent.")
@options.bias
@click.option("--top", type=click.IntRange(0), default=5, help="Show N of each kind a revision.")
@options.as_json
@options.access
def watch(
    stream: str, alerts: bool, bias: str | None, top: int, json: bool, access: dict[str, Any]
) -> None:
    """Show a stream's changes, or its alerts, as they happen."""
    import asyncio

    from motifd.clients.client import Client

    async def follow() -> None:
        async with (
            Client(**access) as client,
            client.subscribe(stream, bias=bias_name(bias)) as copy,
        ):
            complain(
                f"watching {stream} from revision {copy.revision:,}, "
                f"with {counted(len(copy.patterns), 'pattern')}"
            )
            async for update in copy:
                print_json(update) if json else _show(update, len(copy.patterns), top)

    async def follow_alerts() -> None:
        async with Client(**access) as client, client.alerts(stream, bias=bias_name(bias)) as told:
            complain(f"watching {stream} for alerts")
            async for alert in told:
                show_alert(msgspec.to_builtins(alert), json)

    asyncio.run(follow_alerts() if alerts else follow())


def _show(update: "Update", total: int, top: int) -> None:
    counts = ", ".join(f"{len(getattr(update, kind)):,} {kind}" for kind in MARKS)
    heading = f"{update.time}  revision {update.revision:,}: {counts}; {total:,} in all"
    click.secho(heading, bold=True)
    for kind, (mark, colour) in MARKS.items():
        for pattern in getattr(update, kind)[:top]:
            click.echo(
                f"{click.style(f'{mark} {pattern.support:>7,}', colour)}  {shortened(pattern)}"
            )
