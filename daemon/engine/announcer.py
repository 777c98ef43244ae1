"""What the daemon says unasked: changes, retained results, rejections and its status."""

from collections.abc import Callable
from functools import partial
from typing import Any

from motifd.daemon.config import Config
from motifd.daemon.engine.mail import Outlet, Publication
from motifd.daemon.protocol import Topics, change_messages, encode, timestamp
from motifd.daemon.records import Rejection
from motifd.kernels.patterns import Changes, Patterns
from motifd.store import Channel, Head, View

REJECTIONS_AT_A_TIME = 1000


class Announcer:
    def __init__(self, config: Config, outlet: Outlet) -> None:
        self.top = config.top
        self.delivered: set[str] = set()
        """The streams whose heads have a `published` that is not on disk yet."""
        self._topics = Topics(config.prefix)
        self._encode: Callable[[dict[str, Any]], bytes] = partial(encode, encoding=config.output)
        self._outlet = outlet

    def changes(
        self, stream: str, bias: str, channel: Channel, revision: int, time: int, changes: Changes
    ) -> None:
        def mark_published() -> None:
            channel.published = revision
            self.delivered.add(stream)

        topic = self._topics.of(stream, "changes", bias)
        header = _header(stream, bias) | {"revision": revision, "time": timestamp(time)}
        *others, last = map(self._encode, change_messages(header, changes))
        publications = [Publication(topic, payload) for payload in others]
        self._outlet.publish([*publications, Publication(topic, last, on_taken=mark_published)])

    def alert(self, head: Head, alert: dict[str, Any]) -> None:
        def mark_published() -> None:
            head.alerts.published = alert["number"]
            self.delivered.add(alert["stream"])

        topic = self._topics.of(alert["stream"], "alerts")
        self._outlet.publish([Publication(topic, self._encode(alert), on_taken=mark_published)])

    def unpublished(self, view: View, stream: str, head: Head) -> None:
        """Send what an earlier run committed but did not see the broker take."""
        for bias, channel in head.channels.items():
            if channel.published < channel.revision and not channel.patterns:
                self.clear_patterns(stream, bias)  # if it is still open, it is retained again
            for revision in view.journal(stream, bias, channel.published):
                changes = Changes.from_columns(revision.columns)
                self.changes(stream, bias, channel, revision.number, revision.time, changes)
        for alert in view.alerts(stream, head.alerts.published):
            self.alert(head, alert)

    def patterns(self, stream: str, bias: str, channel: Channel, time: int, top: Patterns) -> None:
        message = _header(stream, bias) | {"revision": channel.revision, "time": timestamp(time)}
        message |= {"total": channel.patterns, "patterns": top}
        if channel.error:
            message["error"] = channel.error
        self._retain(self._topics.of(stream, "patterns", bias), self._encode(message))

    def clear_patterns(self, stream: str, bias: str) -> None:
        self._retain(self._topics.of(stream, "patterns", bias), b"")

    def rejections(self, stream: str, rejections: list[Rejection], time: int) -> None:
        header = {"stream": stream, "time": timestamp(time)}
        messages: list[dict[str, Any]] = [
            header | rejection._asdict() for rejection in rejections[:REJECTIONS_AT_A_TIME]
        ]
        if len(rejections) > len(messages):
            messages[-1]["more"] = len(rejections) - len(messages)
        topic = self._topics.of(stream, "rejected")
        self._outlet.publish([Publication(topic, self._encode(each)) for each in messages])

    def status(self, status: dict[str, Any]) -> None:
        self._retain(self._topics.status, self._encode(status))

    def _retain(self, topic: str, payload: bytes) -> None:
        self._outlet.publish([Publication(topic, payload, retain=True)])


def _header(stream: str, bias: str) -> dict[str, Any]:
    return {"stream": stream, "bias": bias} if bias else {"stream": stream}
