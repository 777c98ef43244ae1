"""The commands that need no daemon, broker or store."""

import gc
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from motifd.clients.cli import display, inputs, options
from motifd.clients.cli.terminal import complain, print_json, safe

if TYPE_CHECKING:
    from motifd.daemon.records import Batch


@click.command()
@inputs.files
@options.settings
@options.encoding
@options.output
def mine(
    files: list[Path | None], given: dict[str, Any], encoding: str | None, output: options.Output
) -> None:
    """Mine files once, with no daemon."""
    gc.disable()  # records hold no cycles, and looking for some takes long
    from motifd.clients.mining import mine_batches, settings_from

    settings = settings_from(given)

    def batches() -> "Iterator[Batch]":
        yield from inputs.read_all([(path, settings) for path in files], encoding)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python could not act on it inside a kernel

    patterns = mine_batches(batches(), settings, complain, productions=output.productions)
    display.show_patterns(patterns, len(patterns), output)


@click.command()
@inputs.files
@options.settings
@options.encoding
@options.as_json
def tokens(
    files: list[Path | None], given: dict[str, Any], encoding: str | None, json: bool
) -> None:
    """Show how records are tokenised."""
    from motifd.clients.mining import Tally, fill, settings_from
    from motifd.daemon.streams.corpus import Corpus

    corpus, tally = Corpus(settings_from(given)), Tally()

    def show_and_forget() -> None:
        rows = corpus.spelt_records()
        if json:
            print_json(*rows)
        else:
            print("".join(f"{safe(' | '.join(row))}\n" for row in rows), end="", flush=True)
        corpus.drop_before(corpus.span.next)
        corpus.release()

    batches = inputs.read_all([(path, corpus.settings) for path in files], encoding)
    for _ in fill(corpus, batches, tally):
        if corpus.settings.tokens != "template":  # a template is final only at the end
            show_and_forget()
    show_and_forget()
    tally.report(complain)


@click.command()
@click.argument("bias")
@click.option("--max-gap", metavar="N", help=options.SETTINGS["max_gap"][1])
def explain(bias: str, max_gap: str | None) -> None:
    """Say what a bias matches, which engine it gets, and why."""
    from motifd.clients.mining import settings_from
    from motifd.daemon.streams.grammars import read_biases
    from motifd.kernels.grammar.fast import explain

    for parsed in read_biases(settings_from({"bias": bias, "max_gap": max_gap})):
        print("\n".join(map(safe, str(explain(parsed)).splitlines())))
