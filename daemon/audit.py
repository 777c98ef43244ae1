"""`motifd check`: mine a stream's stored records again, and compare."""

from collections.abc import Iterator
from typing import NamedTuple

from motifd.daemon.stored import StoredStream, stored_result
from motifd.daemon.streams.corpus import Corpus
from motifd.daemon.streams.msps import mine_msps
from motifd.kernels.patterns import Changes, Patterns
from motifd.store import MSPS, Head, View


class Verdict(NamedTuple):
    subject: str
    patterns: int
    differences: int


def audit(view: View, name: str, head: Head) -> Iterator[Verdict]:
    stream = StoredStream.load(view, name, head).stream
    settings = stream.settings
    # Templates depend on records that have left, so those tokens stand as they were assigned.
    corpus = (
        stream.corpus if settings.tokens == "template" else _read_again(view, name, stream.corpus)
    )
    expected = mine_msps(corpus, settings, live=True)
    yield _compare("published patterns", stored_result(view, name, MSPS), expected)
    stream.msps.catch_up()
    yield _compare("pair structure", stream.msps.patterns(), expected)
    for bias, miner in stream.biases.items():
        from motifd.daemon.streams.grammars import plan_mining

        channel = head.channels[bias]
        if channel.error:
            continue
        expected = plan_mining(corpus, miner.bias, settings)()
        if channel.version == head.version:
            yield _compare(f"published {bias}", stored_result(view, name, bias), expected)
        miner.plan()()
        yield _compare(f"miner of {bias}", miner.patterns(), expected)


def _read_again(view: View, name: str, stored: Corpus) -> Corpus:
    corpus = Corpus(stored.settings)
    for batch in view.batches(name, stored.span.first):
        corpus.add(batch.records, batch.arrival, replay=True)
    return corpus


def _compare(subject: str, found: Patterns, expected: Patterns) -> Verdict:
    return Verdict(subject, len(expected), Changes.between(found, expected).size)
