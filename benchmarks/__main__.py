"""Runs the benchmark suites and prints Markdown tables: `python -m benchmarks [SUITE...]`."""

import contextlib
import importlib
import multiprocessing
import os
import pkgutil
import signal
import time

import click

from benchmarks import suites
from benchmarks.harness import duration, yardstick

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__)]
LONG = ("document_peers", "hundred_million", "matrix", "soak")
FIRST = ("documents", "logs", "messages", "queries", "many_streams", "awkward", "restart")
USUAL = [*FIRST, *(name for name in SUITES if name not in FIRST + LONG)]
USUAL_SECONDS = 150
VERDICTS = {True: "met", False: "**missed**", None: ""}


@click.command(epilog=f"These take minutes each, and run only when named: {', '.join(LONG)}.")
@click.argument("names", nargs=-1, type=click.Choice(SUITES))
def main(names: tuple[str, ...]) -> None:
    """Run the named suites, or all the short ones."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"Y = {duration(yardstick())}", flush=True)
    failed = [name for name in names or USUAL if not run(name, None if names else USUAL_SECONDS)]
    if failed:
        raise click.ClickException(f"these suites did not finish: {', '.join(failed)}")


def run(name: str, seconds: float | None) -> bool:
    """In a process of its own, so that a crash or a hang costs only this suite."""
    start, load = time.monotonic(), os.getloadavg()[0]
    suite = multiprocessing.get_context("fork").Process(target=report, args=[name])
    suite.start()
    try:
        suite.join(seconds)
        finished = suite.exitcode == 0
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(suite.pid, signal.SIGKILL)  # with any daemon that it left
    outcome = "Took" if finished else "**Failed** after"
    print(f"\n{outcome} {time.monotonic() - start:.0f} s, from a load of {load:.1f}.", flush=True)
    return finished


def report(name: str) -> None:
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    print(f"\n### {name}\n\n| Work | Measured | Target | |\n|---|---|---|---|", flush=True)
    for row in importlib.import_module(f"{suites.__name__}.{name}").rows():
        print(f"| {row.work} | {row.measured} | {row.target} | {VERDICTS[row.met]} |", flush=True)


main()
