"""What the page asks for, put together from the engine's answers."""

import asyncio
from typing import Annotated

import msgspec

from motifd.daemon import queries, requests
from motifd.daemon.engine import Engine
from motifd.daemon.records.model import excerpt
from motifd.daemon.requests import Answer, Count
from motifd.daemon.settings import Positive, Settings
from motifd.daemon.streams.clock import now
from motifd.daemon.streams.corpus import Corpus
from motifd.daemon.streams.msps import mine_msps
from motifd.daemon.web.errands import Ration, ask
from motifd.daemon.web.evidence import Evidence
from motifd.daemon.web.tables import Arrears, Order, Table
from motifd.kernels.arrays import Snapshot
from motifd.kernels.errors import MotifdError
from motifd.kernels.patterns import NO_PATTERNS, Pattern, Patterns
from motifd.store import Store

ROWS = 50
ALERTS = 50
SHOWN_TOKENS, TOKEN_CHARACTERS, TEXT_CHARACTERS = 300, 400, 2000
SHOWN_SETTINGS = ("tokens", "symbols", "key", "window")
OPENED = 64  # patterns that stay readable after they have left the result


class Choice(msgspec.Struct, frozen=True, kw_only=True):
    """Which result: a stream's own, or one of its biases', at its threshold or at another."""

    stream: str
    bias: str | None = None
    min_support: Positive | None = None


class Listing(Choice, frozen=True, kw_only=True):
    search: Annotated[str, msgspec.Meta(max_length=1000)] = ""
    order: Order = "support"
    reverse: bool = False
    offset: Count = 0


class Opening(Choice, frozen=True, kw_only=True):
    id: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}$")]


class Views:
    def __init__(self, engine: Engine, store: Store) -> None:
        self._engine, self._store = engine, store
        self._statuses = Ration[Answer](keep=1, stale_after=1)
        self._alerts = Ration[Answer](keep=8, stale_after=2)
        self._tables = Ration[Table](keep=4, stale_after=5)
        self._pages = Ration[Answer](keep=16, stale_after=5)
        # A bias can take any time, so its work has queues of its own.
        self._msp_previews = Ration[Table](keep=2, stale_after=600)
        self._bias_previews = Ration[Table](keep=2, stale_after=600)
        self._msp_evidence = Ration[Answer](keep=8, stale_after=30)
        self._bias_evidence = Ration[Answer](keep=8, stale_after=30)
        self._opened: dict[tuple[str, str | None, str], Pattern] = {}

    async def streams(self, patience: float) -> list[Answer]:
        """Each stream's status; as it last was, if the engine is too busy to say in time."""
        try:
            async with asyncio.timeout(patience):
                status = await self._statuses.get(None, lambda: self._ask(None, requests.Status()))
        except TimeoutError:
            status = self._statuses.last(None) or {}
        return list(status.get("streams", []))

    async def alerts(self, choice: Choice) -> Answer:
        """The newest first."""
        alerts = await self._recent_alerts(choice.stream)
        return {"alerts": [each | _brief(_pattern_of(each)) for each in reversed(alerts)]}

    async def page(self, listing: Listing) -> Answer:
        table = await self._table(listing)
        return await self._pages.get(listing, lambda: self._page_of(table, listing))

    async def pattern(self, opening: Opening) -> Answer:
        table = await self._table(opening)
        listed = table.with_id(opening.id)
        alerts = reversed(await self._recent_alerts(opening.stream))
        alert = next(
            (a for a in alerts if (a["bias"], a["id"]) == (opening.bias, opening.id)), None
        )
        pattern = self._remembered(opening, listed or (_pattern_of(alert) if alert else None))
        evidence = Evidence(self._engine, self._store, opening.stream, opening.bias, pattern)

        async def gather() -> Answer:
            history = await self._history(opening, [pattern.id])
            try:
                await self._refuse_if_stopped(opening)
                return history | await evidence.gather(table.settings)
            except MotifdError as error:
                return history | {"passages": [], "problem": str(error)}

        key = opening.stream, opening.bias, opening.id
        found = await (self._bias_evidence if opening.bias else self._msp_evidence).get(key, gather)
        support = listed.support if listed else found.get("support", 0)
        more = {"support": support, "listed": listed is not None, "style": table.patterns.style}
        return _brief(pattern) | found | more | {"alert": alert}

    async def _table(self, choice: Choice) -> Table:
        stream, bias, support = key = choice.stream, choice.bias, choice.min_support
        if support is None:
            return await self._tables.get((stream, bias), lambda: self._current(choice))
        if bias is None:
            return await self._msp_previews.get(key, lambda: self._preview_of_msps(stream, support))
        return await self._bias_previews.get(
            key, lambda: self._preview_of_bias(stream, bias, support)
        )

    async def _current(self, choice: Choice) -> Table:
        """From the journal, so that it need not wait for a bias, and costs the engine a read."""
        held = self._tables.last((choice.stream, choice.bias))

        def read(status: Answer) -> tuple[Table, Arrears | None]:
            settings = Settings().changed(status["settings"])
            channel = queries.check_bias(choice.bias, settings)
            revision = status["biases"].get(choice.bias, status)["revision"]
            if held and (held.revision, held.settings) == (revision, settings):
                return held, None
            with self._store.read() as view:
                arrears = Arrears.read(
                    view, choice.stream, channel, held.revision if held else None
                )
            return Table(
                held.patterns if held else NO_PATTERNS, revision, settings, choice.bias
            ), arrears

        table, arrears = await ask(self._engine, choice.stream, requests.Status(), read)
        if arrears:
            table.patterns = await asyncio.to_thread(arrears.applied_to, table.patterns)
        return table

    async def _preview_of_msps(self, stream: str, min_support: int) -> Table:
        """Mines a copy of the window, so that the engine need not stop for it."""

        def copy(status: Answer) -> tuple[int, Settings, Snapshot]:
            corpus = self._engine.roster.get(stream).stream.corpus
            arrays = {name: array.copy() for name, array in corpus.save().items()}
            return status["revision"], corpus.settings, arrays

        revision, settings, arrays = await ask(self._engine, stream, requests.Status(), copy)

        def mine() -> Patterns:
            corpus = Corpus(settings)
            corpus.restore(arrays)
            return mine_msps(corpus, settings.changed({"min_support": min_support}), live=True)

        return Table(await asyncio.to_thread(mine), revision, settings, None)

    async def _preview_of_bias(self, stream: str, bias: str, min_support: int) -> Table:
        own = await self._table(Choice(stream=stream, bias=bias))
        status = await self._ask(stream, requests.Status())
        is_current = status["biases"].get(bias, {}).get("current")
        # A higher threshold only drops grammars, though it can make others maximal.
        if (
            is_current
            and min_support >= _bias_threshold(status)
            and own.settings.report != "maximal"
        ):
            frequent = own.patterns.supports >= min_support
            patterns = await asyncio.to_thread(own.patterns.where, frequent)
            return Table(patterns, own.revision, own.settings, bias)
        found = await self._ask(stream, requests.Patterns(bias, min_support))
        return Table(found["patterns"], found["revision"], own.settings, bias)

    async def _page_of(self, table: Table, listing: Listing) -> Answer:
        def cut() -> Answer:
            rows = table.rows(listing.search, listing.order, reverse=listing.reverse)
            offset = min(listing.offset, max(0, len(rows) - 1) // ROWS * ROWS)
            rows_here = rows[offset : offset + ROWS].copy()
            by_id = {each.id: each for each in table.patterns.take(rows_here)}
            return {
                "revision": table.revision,
                "total": len(table.patterns),
                "matching": len(rows),
                "offset": offset,
                "size": ROWS,
                "highest": int(table.patterns.supports.max(initial=0)),
                "style": table.patterns.style,
                "rows": [_brief(by_id[f"{n:016x}"]) for n in table.patterns.ids[rows_here]],
            }

        page = await asyncio.to_thread(cut)
        return page | await self._history(listing, [row["id"] for row in page["rows"]])

    def _remembered(self, opening: Opening, pattern: Pattern | None) -> Pattern:
        key = opening.stream, opening.bias, opening.id
        before = self._opened.pop(key, None)
        if (pattern := pattern or before) is None:
            raise MotifdError("this pattern has left the result: choose another from the table")
        self._opened[key] = pattern
        if len(self._opened) > OPENED:
            del self._opened[next(iter(self._opened))]
        return pattern

    async def _refuse_if_stopped(self, choice: Choice) -> None:
        """A query makes a search that ran away try again, and the page asks every second."""
        status = await self._ask(choice.stream, requests.Status())
        if error := status["biases"].get(choice.bias, {}).get("error"):
            raise MotifdError(error)

    async def _recent_alerts(self, stream: str) -> list[Answer]:
        request = requests.Alerts(limit=ALERTS)
        return list((await self._alerts.get(stream, lambda: self._ask(stream, request)))["alerts"])

    async def _history(self, choice: Choice, ids: list[str]) -> Answer:
        def with_clock(answer: Answer) -> Answer:
            """Its times are the stream's, which for a replay are long past."""
            clock = self._engine.roster.get(choice.stream).stream.corpus.clock
            return answer | {"now": clock.read(now()) // 1000}

        return await ask(
            self._engine, choice.stream, requests.History(ids, choice.bias), with_clock
        )

    async def _ask(self, stream: str | None, request: requests.Request) -> Answer:
        return await ask(self._engine, stream, request, lambda answer: answer)


def for_the_page(status: Answer) -> Answer:
    """A stream's status, less the settings that can be long."""
    settings = {name: v for name, v in status["settings"].items() if name in SHOWN_SETTINGS}
    return status | {"settings": settings, "bias_threshold": _bias_threshold(status)}


def _bias_threshold(status: Answer) -> int:
    """A bias takes a percentage of the sequences, even where the stream counts occurrences."""
    min_support = status["settings"].get("min_support", Settings().min_support)
    return Settings(min_support=min_support).threshold(status["sequences"])


def _pattern_of(alert: Answer) -> Pattern:
    text = alert["text"] if alert["bias"] else None
    return Pattern(alert["id"], tuple(alert["pattern"]), 0, text=text)


def _brief(pattern: Pattern) -> Answer:
    """A pattern can be as long as a book. `length` tells the page that there is more."""
    return {
        "id": pattern.id,
        "pattern": [excerpt(token, TOKEN_CHARACTERS) for token in pattern.pattern[:SHOWN_TOKENS]],
        "length": len(pattern.pattern),
        "support": pattern.support,
        "capped": pattern.capped,
        "text": pattern.text and excerpt(pattern.text, TEXT_CHARACTERS),
    }
