"""`motifd diff` and `motifd alerts`."""

from pathlib import Path
from typing import Any

import click

from motifd.clients.cli import options
from motifd.clients.cli.asking import asking, bias_name
from motifd.clients.cli.display import shortened, table
from motifd.clients.cli.terminal import print_json
from motifd.daemon import requests
from motifd.daemon.requests import Answer

TABLE_ROWS = 10
COLOURS = {"new": "green", "surging": "red", "silent": "yellow"}
GROUPS = ("came", "went", "moved")


@click.command()
@click.argument("stream")
@click.option("--since", metavar="TIME", default="1h", help="How long ago.  [default: 1h]")
@options.bias
@click.option(
    "--top",
    type=click.IntRange(0),
    metavar="N",
    help="Only N of each kind.  [default: 10 in a table]",
)
@options.as_json
@options.state
@options.access
def diff(
    stream: str,
    since: str,
    bias: str | None,
    top: int | None,
    json: bool,
    state: Path | None,
    access: dict[str, Any],
) -> None:
    """Show which patterns came, went and moved."""
    request = requests.Diff(since, bias_name(bias), TABLE_ROWS if top is None and not json else top)
    with asking(access, state) as ask:
        answer = ask(stream, request)
    if json:
        return print_json(*({"change": group} | each for group in GROUPS for each in answer[group]))
    rows = [
        (group, each["before"], each["support"], each["text"])
        for group in GROUPS
        for each in answer[group]
    ]
    if rows:
        table(("change", "before", "now", "pattern"), rows)
    counts = ", ".join(f"{answer['totals'][group]:,} {group}" for group in GROUPS)
    left_out = sum(answer["totals"].values()) - len(rows)
    more = f"; {left_out:,} not shown: see --top or --json" if left_out else ""
    print(f"Since {answer['as_of']}: {counts}{more}")


@click.command()
@click.argument("stream")
@options.bias
@click.option(
    "--limit", type=click.IntRange(0), default=20, help="Show the newest N.  [default: 20]"
)
@options.as_json
@options.state
@options.access
def alerts(
    stream: str,
    bias: str | None,
    limit: int,
    json: bool,
    state: Path | None,
    access: dict[str, Any],
) -> None:
    """Show a stream's recent alerts."""
    with asking(access, state) as ask:
        found = ask(stream, requests.Alerts(limit, bias=bias_name(bias)))["alerts"]
    for alert in found:
        show_alert(alert, json)
    if not (found or json):
        print("No alerts.")


def show_alert(alert: Answer, json: bool) -> None:
    if json:
        return print_json(alert)
    kind = click.style(f"{alert['kind']:<7}", COLOURS[alert["kind"]], bold=True)
    bias = f" ({alert['bias']})" if alert["bias"] else ""
    seen = "last" if alert["kind"] == "silent" else "first"
    click.echo(
        f"{alert['time']}  {kind}  {shortened(alert['text'] + bias)}\n"
        f"    from {alert['rate_before']:,.10g} to {alert['rate_now']:,.10g} {alert['rate_unit']}; "
        f"{seen} seen {alert[f'{seen}_seen']}\n"
        f"    record {alert['record']:,}: {shortened(alert['example'])}"
    )
