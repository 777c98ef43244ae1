"""`/metrics`, in Prometheus's formats."""

from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from motifd.daemon.requests import Answer
from motifd.daemon.web.vitals import Vitals

VERSION = version("motifd")

# A metric's name, the key of its value in a status, and its help.
OF_STREAM = (
    ("records_accepted_total", "accepted", "Records that are on disk."),
    ("records_rejected_total", "rejected", "Records that could not be read."),
    ("window_records", "records", "Records in the window."),
    ("window_sequences", "sequences", "Sequences in the window."),
    ("window_tokens", "tokens", "Tokens in the window."),
    ("min_support", "threshold", "The support that a maximal pattern needs now."),
    ("patterns", "patterns", "Maximal sequential patterns."),
    ("revisions_total", "revision", "Revisions of the maximal patterns."),
    ("stream_memory_bytes", "memory", "Memory that the stream's structures hold."),
    ("stream_fault", "fault", "1 if the stream has failed or is at the memory limit."),
)
OF_BIAS = (
    ("grammars", "patterns", "Frequent grammars."),
    ("grammar_revisions_total", "revision", "Revisions of the frequent grammars."),
    ("bias_lag_records", "lag", "Records that the bias has yet to take in."),
    ("bias_fault", "error", "1 if the bias's search has stopped."),
)


class _Readings(Collector):
    def __init__(self, streams: list[Answer], vitals: Vitals) -> None:
        self._streams, self._vitals = streams, vitals

    def collect(self) -> Iterator[Metric]:
        yield from self._of_daemon()
        streams = {(each["stream"],): each for each in self._streams}
        biases = {
            (each["stream"], name): bias
            for each in self._streams
            for name, bias in each["biases"].items()
        }
        for name, key, help_ in OF_STREAM:
            values = {labels: each.get(key) for labels, each in streams.items()}
            yield _family(name, help_, ("stream",), values)
        alerts = {
            (each["stream"], kind): count
            for each in self._streams
            for kind, count in each["alerts"].items()
        }
        yield _family("alerts_total", "Alerts raised.", ("stream", "kind"), alerts)
        for name, key, help_ in OF_BIAS:
            values = {labels: each[key] for labels, each in biases.items()}
            yield _family(name, help_, ("stream", "bias"), values)

    def _of_daemon(self) -> Iterator[Metric]:
        vitals, engine = self._vitals, self._vitals.engine
        readings = (
            ("healthy", not vitals.trouble, "1 if /healthz answers 200."),
            ("broker_connected", vitals.is_connected, "1 if connected to the broker."),
            ("strays_total", engine.strays, "Messages for streams that could not be created."),
            ("broker_losses_total", engine.losses, "Times the broker was seen to drop messages."),
            ("store_writable", not engine.fault, "0 while nothing can be committed."),
            ("store_bytes", vitals.store.nbytes, "Size of the store's file."),
            ("waiting_messages", len(engine.inbox.messages.items), "Messages not yet mined."),
            ("streams", len(self._streams), "Streams."),
        )
        for name, value, help_ in readings:
            yield _family(name, help_, (), {(): value})
        yield _family("build_info", "Always 1.", ("version",), {(VERSION,): 1})


def exposition(streams: list[Answer], vitals: Vitals, accept: str) -> tuple[bytes, str]:
    """The body and its content type."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Readings(streams, vitals))
    encode, content_type = choose_encoder(accept)
    return encode(registry), content_type


def _family(name: str, help_: str, labels: tuple[str, ...], values: Mapping[Any, Any]) -> Metric:
    """A fault's text counts as 1, and its absence as 0."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"motifd_{name}", help_, labels=labels)
    for key, value in values.items():
        family.add_metric(key, 1 if isinstance(value, str) else float(value or 0))
    return family
