"""Runs the benchmark suites and prints Markdown tables: `python -m benchmarks [SUITE...]`."""

import importlib
import pkgutil

import click

from benchmarks import suites
from benchmarks.harness import duration, yardstick

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__)]
VERDICTS = {True: "met", False: "**missed**", None: ""}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(SUITES))
def main(names: tuple[str, ...]) -> None:
    """Run the named suites, or all of them."""
    print(f"Y = {duration(yardstick())}")
    for name in names or SUITES:
        print(f"\n### {name}\n\n| Work | Measured | Target | |\n|---|---|---|---|")
        for row in importlib.import_module(f"{suites.__name__}.{name}").rows():
            print(
                f"| {row.work} | {row.measured} | {row.target} | {VERDICTS[row.met]} |", flush=True
            )


main()
