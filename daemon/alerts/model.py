"""An alert, as it is stored, published and handed to clients."""

from typing import TYPE_CHECKING, Any, Literal

import msgspec

from motifd.daemon.protocol import timestamp
from motifd.daemon.records.model import excerpt
from motifd.kernels.patterns import Pattern

if TYPE_CHECKING:
    from motifd.kernels.alerts import Finding

EXAMPLE_CHARACTERS = 1000
NAME_CHARACTERS = 200


class Alert(msgspec.Struct, kw_only=True):
    stream: str = ""
    number: int = 0
    """Counts up by one in each stream."""
    incident: int = 0
    """Its own number, unless it is a grammar's account of an incident already told."""
    kind: Literal["new", "surging", "silent"]
    time: str
    bias: str | None = None
    id: str
    pattern: tuple[str, ...]
    text: str
    whole_stream: bool
    """All records surged or stopped together. The pattern is then the stream's most frequent."""
    rate_before: float
    rate_now: float
    rate_unit: str
    first_seen: str
    last_seen: str
    since: str
    """When the change began."""
    record: int
    """The example's number."""
    example: str
    surprise: float
    """The log of the test's likelihood ratio."""
    summary: str = ""

    def __str__(self) -> str:
        return self.summary

    @classmethod
    def of(
        cls, finding: "Finding", pattern: Pattern | None, example: str, per: str = "records"
    ) -> "Alert":
        """The stream and the numbers are filled in when it is told."""
        scale, unit = (60, "per minute") if finding.by_time else (1000, f"per 1,000 {per}")
        before, now = _rounded(finding.before * scale), _rounded(finding.now * scale)
        text = str(pattern) if pattern else "the whole stream"
        return cls(
            kind=finding.kind,
            time=timestamp(finding.time),
            id=pattern.id if pattern else "",
            pattern=pattern.pattern if pattern else (),
            text=text,
            whole_stream=pattern is None,
            rate_before=before,
            rate_now=now,
            rate_unit=unit,
            first_seen=timestamp(finding.first_seen),
            last_seen=timestamp(finding.last_seen),
            since=timestamp(finding.since),
            record=finding.example,
            example=example,
            surprise=round(finding.surprise, 1),
            summary=(
                f"{finding.kind}: {excerpt(text, NAME_CHARACTERS)} "
                f"(from {before:,.10g} to {now:,.10g} {unit})"
            ),
        )


def example_text(record: Any) -> str:
    text = record if isinstance(record, str) else msgspec.json.encode(record).decode()
    return excerpt(text, EXAMPLE_CHARACTERS)


def _rounded(rate: float) -> float:
    return float(f"{rate:.3g}")
