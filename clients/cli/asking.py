"""The commands that ask one thing, of the daemon or of its store."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from motifd.clients.cli import display, options
from motifd.clients.cli.display import counted, table
from motifd.clients.cli.terminal import print_json, safe
from motifd.daemon import requests
from motifd.daemon.requests import Answer

Ask = Callable[[str | None, requests.Request], Answer]


@contextmanager
def asking(access: dict[str, Any], state: Path | None = None) -> Iterator[Ask]:
    if state:
        from motifd.daemon.queries import answer_from_store
        from motifd.store import Store

        with Store(state, readonly=True) as store, store.read() as view:
            yield lambda stream, request: answer_from_store(view, stream, request)
        return
    import asyncio

    from motifd.clients.link import Link
    from motifd.daemon.mqtt.access import BrokerAccess

    link = Link(BrokerAccess(**access))
    with asyncio.Runner() as loop:
        try:
            yield lambda stream, request: loop.run(link.ask(stream, request))
        finally:
            loop.run(link.close())


@click.command()
@click.argument("stream")
@options.bias
@click.option("--min-support", metavar="N|P%", help="Another threshold, for this query alone.")
@click.option("--containing", metavar="TEXT", help="Only patterns that hold this phrase.")
@options.output
@options.state
@options.access
def patterns(
    stream: str,
    bias: str | None,
    min_support: str | None,
    containing: str | None,
    output: options.Output,
    state: Path | None,
    access: dict[str, Any],
) -> None:
    """Show a stream's current patterns."""
    top = display.wanted_rows(output)
    request = requests.Patterns(bias_name(bias), min_support, containing, top, output.productions)
    with asking(access, state) as ask:
        answer = ask(stream, request)
    display.show_patterns(answer["patterns"], answer["total"], output)


@click.command()
@click.argument("stream")
@click.argument("text", nargs=-1, required=True)
@options.bias
@click.option("--limit", type=click.IntRange(0), default=10, help="Show the newest N records.")
@options.as_json
@options.state
@options.access
def find(
    stream: str,
    text: tuple[str, ...],
    bias: str | None,
    limit: int,
    json: bool,
    state: Path | None,
    access: dict[str, Any],
) -> None:
    """Show the support of any phrase, and the records that hold it."""
    with asking(access, state) as ask:
        found = ask(stream, requests.Find(" ".join(text), bias_name(bias), limit))
    if json:
        return print_json(found)
    if found["records"]:
        rows = [(each["number"], display.record_text(each["record"])) for each in found["records"]]
        table(("record", "text"), rows)
    left_out = found["total"] - len(found["records"])
    records = counted(found["total"], "record")
    where = f"{counted(found['occurrences'], 'occurrence')} in {records}"
    print(
        f"{safe(' '.join(found['pattern']))}: support {found['support']:,}, "
        + (f"in sequences of {records} in all" if bias else where)
        + (f", {left_out:,} not shown: see --limit" if left_out else "")
    )


@click.command("set")
@click.argument("stream")
@options.settings
@click.option("--drop-bias", multiple=True, metavar="NAME", help="Stop mining this bias.")
@click.option("--discard", is_flag=True, help="Allow a window that loses records for good.")
@options.as_json
@options.access
def set_(
    stream: str,
    given: dict[str, Any],
    drop_bias: tuple[str, ...],
    discard: bool,
    json: bool,
    access: dict[str, Any],
) -> None:
    """Change a running stream's threshold, window or biases.

    --bias adds a bias, or replaces the one of that name. `--bias none` drops them all.
    """
    if not (given or drop_bias):
        raise click.UsageError("give a setting to change, such as --min-support 5")
    dropped = [bias_name(name) or "" for name in drop_bias]
    with asking(access) as ask:
        _show_status(ask(stream, requests.Set(given, discard, dropped)), json)


@click.command()
@click.argument("stream", required=False)
@options.as_json
@options.state
@options.access
def status(stream: str | None, json: bool, state: Path | None, access: dict[str, Any]) -> None:
    """Show the counters of one stream, or of all."""
    with asking(access, state) as ask:
        _show_status(ask(stream, requests.Status()), json)


@click.command()
@click.argument("stream")
@options.state
@options.access
def export(stream: str, state: Path | None, access: dict[str, Any]) -> None:
    """Print the original records in a stream's window, as JSON lines."""
    from motifd.kernels.errors import MotifdError

    with asking(access, state) as ask:
        page = ask(stream, requests.Records())
        end = page["end"]
        while page["records"]:
            print_json(*page["records"][: end - page["start"]])
            if (start := page["start"] + len(page["records"])) >= end:
                break
            if (page := ask(stream, requests.Records(start)))["start"] != start:
                raise MotifdError("the window overtook the export: use --state, which cannot be")


@click.command()
@click.argument("stream")
@options.access
def drop(stream: str, access: dict[str, Any]) -> None:
    """Delete a stream with its records, and clear its retained topics."""
    with asking(access) as ask:
        dropped = ask(stream, requests.Drop())
    print(f"Dropped {stream} and its {counted(dropped['records'], 'record')}.")


def bias_name(given: str | None) -> str | None:
    """People also name a bias by the file that it came from."""
    return Path(given).stem if given and given.lower().endswith(".bias") else given


def _show_status(status: Answer, json: bool) -> None:
    if json:
        return print_json(status)
    streams = status.get("streams", [status])
    columns = ("stream", "records", "rejected", "sequences", "tokens", "threshold", "patterns")
    if streams:
        table(
            (*columns, "revision"), [tuple(s[c] for c in (*columns, "revision")) for s in streams]
        )
    else:
        print("No streams yet: `motifd feed` creates one.")
    for line in _remarks(status, streams):
        print(safe(line))


def _remarks(status: Answer, streams: list[Answer]) -> Iterator[str]:
    for stream in streams:
        for name, bias in stream["biases"].items():
            state = f"{counted(bias['patterns'], 'grammar')} at revision {bias['revision']:,}"
            if not bias["current"]:
                state += ", catching up"
                state += f" on {counted(bias['lag'], 'record')}" if bias["lag"] else ""
            yield f"{stream['stream']}, bias {name}: {bias['error'] or state}"
        for remark in filter(None, (stream.get("fault"), stream.get("warning"))):
            yield f"{stream['stream']}: {remark}"
    if "streams" not in status:
        shown = status["settings"] | {"bias": list(status["biases"])}
        flags = [
            f"{name} = {', '.join(value) if isinstance(value, list | tuple) else value}"
            for name, value in shown.items()
            if value != []
        ]
        yield f"settings: {'; '.join(flags) or 'the defaults'}"
    elif status.get("fault"):
        yield status["fault"]
    if strays := status.get("strays"):
        yield f"{counted(strays, 'message')} came for streams that could not be created."
    if status.get("broker_losses"):
        yield "The broker has dropped messages from plain publishers: enlarge its queue."
