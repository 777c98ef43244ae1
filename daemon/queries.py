"""Answers to the requests that change nothing, from a running daemon or straight from a store."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import TypeAlias

from motifd.daemon import requests
from motifd.daemon.history import answers
from motifd.daemon.history.marks import Past
from motifd.daemon.requests import Answer, UnknownStreamError
from motifd.daemon.settings import Settings
from motifd.daemon.stored import StoredStream, stored_result, stored_settings
from motifd.daemon.streams.clock import now
from motifd.daemon.streams.corpus import Corpus
from motifd.daemon.streams.msps import mine_msps
from motifd.daemon.streams.phrases import containing, spell_phrase
from motifd.daemon.streams.stream import parts_for
from motifd.kernels.errors import MotifdError
from motifd.kernels.patterns import Patterns
from motifd.store import MSPS, Channel, Head, View

BATCHES_IN_A_PAGE = 16

AboutResult: TypeAlias = requests.Patterns | requests.Find | requests.Diff
AboutPast: TypeAlias = requests.Records | requests.Alerts | requests.History


def answer_from_store(view: View, name: str | None, request: requests.Request) -> Answer:
    """What the daemon would answer, as of its last commit. Mines only what it must."""
    heads = {stream: head for stream, head in view.heads().items() if not head.dropped}
    if name is None:
        return overview([status(n, head, stored_settings(view, n)) for n, head in heads.items()])
    if name not in heads:
        raise UnknownStreamError.among(name, list(heads))
    head, settings = heads[name], stored_settings(view, name)
    if isinstance(request, AboutPast):
        return look_back(view, name, head, request)
    if not isinstance(request, AboutResult):
        return status(name, head, settings)
    channel = head.channels[check_bias(request.bias, settings)]
    if isinstance(request, requests.Find):
        return find(view, _caught_up(view, name, head, request.bias), request)
    if isinstance(request, requests.Diff):
        load = partial(StoredStream.load, view, name, head, parts_for(None))
        if rewind := plan_rewind(view, name, head, request, load):
            return rewind()
        result = answer_from_store(view, name, requests.Patterns(request.bias))["patterns"]
        return diff(view, name, result, request)
    if request.min_support is not None:
        return plan_preview(StoredStream.load(view, name, head, parts_for(None)), request)()
    _check_productions(request)
    if request.bias and (request.productions or channel.version < head.version or channel.error):
        return patterns(_caught_up(view, name, head, request.bias), request)
    return _narrowed(stored_result(view, name, request.bias or MSPS), channel, settings, request)


def check_bias(bias: str | None, settings: Settings) -> str:
    """The channel that a request is about."""
    names = [source.name for source in settings.bias]
    if bias is not None and bias not in names:
        others = f"it has {', '.join(names)}; " if names else ""
        raise MotifdError(f"the stream has no bias {bias!r}: {others}`motifd set` adds one")
    return bias or MSPS


def status(name: str, head: Head, settings: Settings) -> Answer:
    msps = head.channels[MSPS]
    biases = {source.name: head.channels[source.name] for source in settings.bias}
    return {
        "stream": name,
        "records": head.next - head.first,
        "accepted": head.next,
        "rejected": head.rejected,
        "sequences": head.sequences,
        "tokens": head.tokens,
        "threshold": head.threshold,
        "patterns": msps.patterns,
        "revision": msps.revision,
        "alerts": {"new": 0, "surging": 0, "silent": 0} | head.alerts.counts,
        "biases": {
            bias: {
                "patterns": channel.patterns,
                "revision": channel.revision,
                "current": channel.version == head.version and not channel.error,
                "lag": head.next - max(channel.next, head.first),
                "error": channel.error,
            }
            for bias, channel in biases.items()
        },
        "settings": settings.to_dict(),
    }


def overview(streams: list[Answer]) -> Answer:
    counters = ("records", "accepted", "rejected")
    return {name: sum(each[name] for each in streams) for name in counters} | {"streams": streams}


def patterns(stored: StoredStream, request: requests.Patterns) -> Answer:
    """The miner must be at rest."""
    stream = stored.stream
    _check_productions(request)
    miner = stream.biases[request.bias] if request.bias else stream.msps
    found = miner.patterns(None if request.containing else request.top)
    answer = _narrowed(found, stored.head.channels[request.bias or MSPS], stream.settings, request)
    if not request.containing:
        answer["total"] = len(miner)
    if request.bias and request.productions:
        answer["patterns"] = stream.biases[request.bias].with_productions(answer["patterns"])
    return answer


def plan_preview(stored: StoredStream, request: requests.Patterns) -> Callable[[], Answer]:
    """The work of answering for another threshold. For a bias it may run on another thread."""
    corpus, channel = stored.stream.corpus, stored.head.channels[request.bias or MSPS]
    settings = corpus.settings.changed({"min_support": request.min_support})
    mine = _plan_mining(stored, corpus, request.bias, settings, productions=request.productions)
    return lambda: _narrowed(mine(), channel, settings, request)


def diff(view: View, name: str, result: Patterns, request: requests.Diff) -> Answer:
    past = Past(view, name, request.bias or MSPS)
    period = answers.Period.of(past, request, now())
    return answers.diff(*answers.recall(past, period), result, period, request.top)


def plan_rewind(
    view: View, name: str, head: Head, request: requests.Diff, load: Callable[[], StoredStream]
) -> Callable[[], Answer] | None:
    """The work of a diff by mining the past again, for a stream that still has all its records
    and reads their times. A replay of those passes hours between two marks.
    """
    settings, past = stored_settings(view, name), Past(view, name, request.bias or MSPS)
    if head.first or not head.next or settings.time is None:
        return None
    stored, catalogue = load(), past.catalogue()
    corpus = stored.stream.corpus
    period = answers.Period.ending(corpus.clock.read(now()), request)
    then, present = (
        _plan_mining(stored, each, request.bias, settings)
        for each in (corpus.as_of(period.since), corpus)
    )
    return lambda: answers.diff(
        catalogue, answers.Then.of(then(), period.since), present(), period, request.top
    )


def find(view: View, stored: StoredStream, request: requests.Find) -> Answer:
    """The miner must be at rest."""
    stream = stored.stream
    phrase = spell_phrase(request.text, stream.settings, stream.corpus)
    support, occurrences, numbers = stream.find(phrase, request.bias)
    numbers = numbers[numbers >= stored.head.first]
    newest = numbers[max(0, len(numbers) - request.limit) :].tolist()
    found = zip(newest, view.records(stored.name, newest), strict=True)
    return {
        "pattern": phrase.names,
        "support": support,
        "occurrences": occurrences,
        "total": len(numbers),
        "records": [{"number": number, "record": record} for number, record in found],
    }


def look_back(view: View, name: str, head: Head, request: AboutPast) -> Answer:
    if isinstance(request, requests.Records):
        return records(view, name, head, request)
    channel = check_bias(request.bias, stored_settings(view, name))
    if isinstance(request, requests.History):
        return answers.history(Past(view, name, channel), request)
    after = request.after if channel else max(request.after, head.alerts.total - request.limit)
    found = [alert for alert in view.alerts(name, after) if request.bias in (None, alert["bias"])]
    return {"total": head.alerts.total, "alerts": found[max(0, len(found) - request.limit) :]}


def records(view: View, name: str, head: Head, request: requests.Records) -> Answer:
    start = max(request.start, head.first)
    batches = islice(view.batches(name, start), BATCHES_IN_A_PAGE)
    page = [record for batch in batches for record in batch.records]
    return {"start": start, "end": head.next, "records": page}


def _plan_mining(
    stored: StoredStream,
    corpus: Corpus,
    bias: str | None,
    settings: Settings,
    *,
    productions: bool = False,
) -> Callable[[], Patterns]:
    if bias is None:
        return partial(mine_msps, corpus, settings, live=True)
    from motifd.daemon.streams.grammars import plan_mining

    return plan_mining(corpus, stored.stream.biases[bias].bias, settings, productions=productions)


def _check_productions(request: requests.Patterns) -> None:
    if request.productions and not request.bias:
        raise MotifdError("only grammars have productions: name a bias too")


def _narrowed(
    found: Patterns, channel: Channel, settings: Settings, request: requests.Patterns
) -> Answer:
    if request.containing is not None:
        found = containing(found, request.containing, settings, adjacent=request.bias is None)
    return {"revision": channel.revision, "total": len(found), "patterns": found.top(request.top)}


def _caught_up(view: View, name: str, head: Head, bias: str | None) -> StoredStream:
    """The corpus, with the bias if one is named. Nothing here needs the pair structure."""
    stored = StoredStream.load(view, name, head, parts_for(bias))
    if bias:
        stored.stream.biases[bias].plan()()
    return stored
