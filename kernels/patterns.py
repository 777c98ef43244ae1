"""Results, whether maximal sequential patterns or grammars, and how they change.

A result can hold millions of patterns, so it is a few flat arrays. An object for one pattern is
made only when someone looks at it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar, overload

import msgspec
import numpy as np

from motifd.kernels.arrays import Flags, Int64s, UInt32s, UInt64s
from motifd.kernels.columns import JsonWriter, gather_runs

if TYPE_CHECKING:
    import pandas

T = TypeVar("T")
PATTERNS_AT_A_TIME = 8192
STORED_ARRAYS = {"tokens": "<u4", "ends": "<i8", "supports": "<i8", "ids": "<u8"}


class Pattern(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One pattern, with the fields that it has in JSON."""

    id: str
    pattern: tuple[str, ...]
    support: int
    capped: bool = False
    """It reached `max_length`, so it may well go on."""
    text: str | None = None
    """A grammar's short readable form."""
    productions: tuple[str, ...] | None = None

    def __str__(self) -> str:
        if self.text is not None:
            return self.text
        has_phrases = any(" " in token.strip() for token in self.pattern)
        return (" → " if has_phrases else " ").join(self.pattern)


class Style(NamedTuple):
    """How tokens become a grammar's text: `Style("{", ", ", "}")` gives `{a, b}`."""

    opening: str
    separator: str
    closing: str


@dataclass(frozen=True, eq=False, repr=False)
class Patterns(Sequence[Pattern]):
    """A sequence of `Pattern`, by falling support. The arrays themselves are in any order."""

    names: list[str] = field(default_factory=list)
    tokens: UInt32s = field(default_factory=lambda: np.empty(0, np.uint32))
    """Indexes into `names`, pattern after pattern."""
    ends: Int64s = field(default_factory=lambda: np.empty(0, np.int64))
    """Where each pattern stops in `tokens`."""
    supports: Int64s = field(default_factory=lambda: np.empty(0, np.int64))
    ids: UInt64s = field(default_factory=lambda: np.empty(0, np.uint64))
    style: Style | None = None
    texts: list[str] | None = None
    """Each grammar's text, where no `style` can give it."""
    productions: list[list[str]] | None = None
    max_length: int | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Pattern]:
        for rows in self._ranked_rows():
            yield from self.take(rows)._objects()

    @overload
    def __getitem__(self, rank: int) -> Pattern: ...
    @overload
    def __getitem__(self, rank: slice) -> Self: ...
    def __getitem__(self, rank: int | slice) -> Pattern | Self:
        if isinstance(rank, slice):
            return self.take(self.ranking[rank])
        return next(self.take(self.ranking[[rank]])._objects())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Patterns | list):
            return NotImplemented
        return len(self) == len(other) and all(map(Pattern.__eq__, self, other))

    def __repr__(self) -> str:
        shown = [f"{str(pattern)!r}: {pattern.support}" for pattern in self.top(5)]
        more = [f"and {len(self) - 5:,} more"] if len(self) > 5 else []
        return f"<Patterns {', '.join(shown + more) or 'none'}>"

    @cached_property
    def lengths(self) -> Int64s:
        lengths = self.ends.copy()
        lengths[1:] -= self.ends[:-1]
        return lengths

    @cached_property
    def ranking(self) -> Int64s:
        """The rows by falling support, then falling length, then id."""
        by_id = np.argsort(self.ids)
        weights = self.supports * (self.lengths.max(initial=0) + 1) + self.lengths
        return by_id[np.argsort(-weights[by_id], kind="stable")]

    def top(self, count: int | None) -> Self:
        """The first `count`, without ranking the rest."""
        if count is None or count >= len(self):
            return self
        if count == 0:
            return self[:0]
        least = np.partition(self.supports, -count)[-count]
        return self.where(self.supports >= least)[:count]

    def where(self, wanted: Flags) -> Self:
        return self.take(np.flatnonzero(wanted))

    def take(self, rows: Int64s) -> Self:
        tokens, ends = gather_runs(self.tokens, self.ends, rows)
        return replace(
            self,
            tokens=tokens,
            ends=ends,
            supports=self.supports[rows],
            ids=self.ids[rows],
            texts=_pick(self.texts, rows),
            productions=_pick(self.productions, rows),
        )

    def json_lines(self) -> Iterator[bytes]:
        """One JSON object a line, some thousands of lines at a time."""
        for rows in self._ranked_rows():
            yield self._json.write(rows, b"\n")

    def json_array(self) -> bytes:
        objects = self._json.write(self.ranking, b",")[:-1] if len(self) else b""
        return b"[" + objects + b"]"

    def to_pandas(self) -> "pandas.DataFrame":
        """A frame with a row for each pattern. Needs pandas."""
        import pandas

        rows = [(p.id, p.pattern, str(p), p.support, p.capped) for p in self]
        return pandas.DataFrame(rows, columns=["id", "pattern", "text", "support", "capped"])

    def to_columns(self) -> dict[str, Any]:
        """Plain values for MessagePack, the same on every machine."""
        if not len(self):
            return {}
        used = self.without_unused_names()
        columns = {name: getattr(used, name) for name in self.__dataclass_fields__}
        for name, dtype in STORED_ARRAYS.items():
            columns[name] = columns[name].astype(dtype, copy=False).tobytes()
        return {name: column for name, column in columns.items() if column is not None}

    @classmethod
    def from_columns(cls, columns: dict[str, Any]) -> Self:
        if not columns:
            return cls()
        arrays = {name: np.frombuffer(columns[name], kind) for name, kind in STORED_ARRAYS.items()}
        style = Style(*columns["style"]) if "style" in columns else None
        fields: dict[str, Any] = columns | arrays | {"style": style}
        return cls(**fields)

    @staticmethod
    def joined(parts: Sequence["Patterns"]) -> "Patterns":
        """One after another. They take the style and the cap of the last."""
        parts = [part for part in parts if len(part)]
        if len(parts) < 2:
            return parts[0] if parts else NO_PATTERNS
        numbers: dict[str, int] = {}
        tokens = []
        for part in parts:
            renumbered = [numbers.setdefault(name, len(numbers)) for name in part.names]
            tokens.append(np.array(renumbered, np.uint32)[part.tokens])
        return replace(
            parts[-1],
            names=list(numbers),
            tokens=np.concatenate(tokens),
            ends=np.cumsum(np.concatenate([part.lengths for part in parts])),
            supports=np.concatenate([part.supports for part in parts]),
            ids=np.concatenate([part.ids for part in parts]),
            texts=_chained([part.texts for part in parts]),
            productions=_chained([part.productions for part in parts]),
        )

    def without_unused_names(self) -> Self:
        used = np.zeros(len(self.names), np.bool_)
        used[self.tokens] = True
        if used.all():
            return self
        renumbered = np.cumsum(used, dtype=np.uint32) - np.uint32(1)
        names = [self.names[index] for index in np.flatnonzero(used).tolist()]
        return replace(self, names=names, tokens=renumbered[self.tokens])

    def after(self, history: Sequence["Changes"]) -> "Patterns":
        """These patterns once each of the changes is made, in turn."""
        if not history:
            return self
        parts: list[Patterns] = [self]
        present = [True]
        for added, removed, updated in history:
            parts += [removed, added, updated]
            present += [False, True, True]
        ids = np.concatenate([part.ids for part in parts])
        is_last = np.zeros(len(ids), np.bool_)
        is_last[len(ids) - 1 - np.unique(ids[::-1], return_index=True)[1]] = True
        sizes = [len(part) for part in parts]
        stands = np.split(is_last & np.repeat(present, sizes), np.cumsum(sizes)[:-1])
        standing = [
            part.where(rows) for part, rows in zip(parts, stands, strict=True) if rows.any()
        ]
        return Patterns.joined(standing).without_unused_names()

    @cached_property
    def _json(self) -> JsonWriter:
        return JsonWriter(self)

    def _ranked_rows(self) -> Iterator[Int64s]:
        for start in range(0, len(self), PATTERNS_AT_A_TIME):
            yield self.ranking[start : start + PATTERNS_AT_A_TIME]

    def _objects(self) -> Iterator[Pattern]:
        words = [self.names[token] for token in self.tokens.tolist()]
        start = 0
        columns = zip(self.ids.tolist(), self.ends.tolist(), self.supports.tolist(), strict=True)
        for row, (id_, end, support) in enumerate(columns):
            tokens = tuple(words[start:end])
            text = None if self.texts is None else self.texts[row]
            if text is None and self.style:
                text = self.style.opening + self.style.separator.join(tokens) + self.style.closing
            productions = None if self.productions is None else tuple(self.productions[row])
            capped = len(tokens) == self.max_length
            yield Pattern(f"{id_:016x}", tokens, support, capped, text, productions)
            start = end


class Changes(NamedTuple):
    """The net effect of an update. An updated pattern keeps its id; all else about it may move."""

    added: Patterns
    removed: Patterns
    updated: Patterns

    @property
    def size(self) -> int:
        return len(self.added) + len(self.removed) + len(self.updated)

    @classmethod
    def between(cls, old: Patterns, new: Patterns) -> Self:
        _, in_old, in_new = np.intersect1d(
            old.ids, new.ids, assume_unique=True, return_indices=True
        )
        differs = old.supports[in_old] != new.supports[in_new]
        differs |= _shown_differently(old, in_old, new, in_new)
        return cls(
            added=new.take(np.delete(np.arange(len(new)), in_new)),
            removed=old.take(np.delete(np.arange(len(old)), in_old)),
            updated=new.take(in_new[differs]),
        )

    def to_columns(self) -> list[dict[str, Any]]:
        return [patterns.to_columns() for patterns in self]

    @classmethod
    def from_columns(cls, columns: list[dict[str, Any]]) -> Self:
        return cls(*map(Patterns.from_columns, columns))


NO_PATTERNS = Patterns()
NO_CHANGES = Changes(NO_PATTERNS, NO_PATTERNS, NO_PATTERNS)


def _chained(columns: list[list[T] | None]) -> list[T] | None:
    return None if None in columns else list(chain.from_iterable(filter(None, columns)))


def _pick(column: list[T] | None, rows: Int64s) -> list[T] | None:
    return None if column is None else [column[row] for row in rows.tolist()]


def _shown_differently(old: Patterns, in_old: Int64s, new: Patterns, in_new: Int64s) -> Flags:
    """Which patterns have another spelling or cap, though their id is the same."""
    lengths = new.lengths[in_new]
    differs: Flags = (lengths == old.max_length) != (lengths == new.max_length)
    if old.names == new.names[: len(old.names)]:
        return differs
    known = set(old.names)
    fresh = np.array([name not in known for name in new.names], np.bool_)
    if not fresh.any():
        return differs
    fresh_so_far = np.concatenate([[0], np.cumsum(fresh[new.tokens])])
    ends = new.ends[in_new]
    respelled: Flags = fresh_so_far[ends] > fresh_so_far[ends - lengths]
    return differs | respelled
