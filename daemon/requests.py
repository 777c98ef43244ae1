"""What a client can ask. A request's name is its class's, in lower case."""

from typing import Annotated, Any, TypeAlias

import msgspec

from motifd.daemon.limits import HISTORY_IDS
from motifd.kernels.errors import MotifdError

Answer: TypeAlias = dict[str, Any]
"""Plain values, but for "patterns", which may hold a `Patterns`."""

Count = Annotated[int, msgspec.Meta(ge=0, lt=1 << 62)]
Label = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_.-]{1,64}$")]
PatternId = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}$")]


class UnknownStreamError(MotifdError):
    @classmethod
    def among(cls, name: str, known: list[str]) -> "UnknownStreamError":
        others = f"there are {', '.join(sorted(known)[:20])}" if known else "there are none yet"
        return cls(f"there is no stream {name!r} ({others}): `motifd feed` creates one")


class NotNowError(MotifdError):
    """The request is fine, and may be sent again later."""


class Request(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    id: Annotated[str, msgspec.Meta(max_length=128)] | int | None = None
    """Comes back in the reply."""

    @classmethod
    def name(cls) -> str:
        return cls.__name__.lower()


class Ping(Request):
    """Is the daemon there, and is it still working on the request with this id?"""

    about: str | None = None


class Open(Request):
    """Create the stream if need be, and take over a source from any earlier feeder."""

    settings: dict[str, Any] = {}
    feeder: Label | None = None
    source: Label | None = None


class Feed(Request):
    """A feeder numbers its batches from 1. Only the next in turn is taken."""

    feeder: Label
    number: Count
    records: list[Any] = []
    rejections: list[tuple[str, str]] = []
    """What the feeder could not read, to be counted and published."""
    source: Label | None = None
    cursor: Annotated[bytes, msgspec.Meta(max_length=1 << 25)] | None = None
    """The place in the source after this batch."""


class Flush(Request):
    """Bring the retained patterns up to date now."""


class Set(Request):
    """A `bias` among the settings joins the stream's biases. An empty list drops them all."""

    settings: dict[str, Any] = {}
    discard: bool = False
    drop_bias: list[str] = []


class Drop(Request):
    pass


class Status(Request):
    pass


class Patterns(Request):
    bias: str | None = None
    min_support: int | str | None = None
    containing: str | None = None
    top: Count | None = None
    productions: bool = False


class Find(Request):
    text: str
    bias: str | None = None
    limit: Count = 10
    """How many of the records to return, counting back from the newest."""


class Records(Request):
    """A page of the original records, from the one numbered `start`."""

    start: Count = 0


class Alerts(Request):
    """The newest alerts whose number is above `after`. Without a bias, those of every kind."""

    limit: Count = 100
    after: Count = 0
    bias: str | None = None


class History(Request):
    """When each of these patterns was first and last seen, and its support over time."""

    ids: Annotated[list[PatternId], msgspec.Meta(max_length=HISTORY_IDS)]
    bias: str | None = None


class Diff(Request):
    """The patterns that came, went and moved: of each, the `top` that moved most."""

    since: str = "1h"
    bias: str | None = None
    top: Count | None = 20


REQUESTS = {kind.name(): kind for kind in Request.__subclasses__()}


FAILURES = {"unknown_stream": UnknownStreamError, "not_now": NotNowError, "refused": MotifdError}


def failure(error: Exception) -> Answer:
    kind = next((name for name, kind in FAILURES.items() if isinstance(error, kind)), "refused")
    return {"error": str(error), "kind": kind}


def raise_if_failure(answer: Answer) -> Answer:
    if "error" in answer:
        raise FAILURES.get(answer["kind"], MotifdError)(answer["error"])
    return answer
