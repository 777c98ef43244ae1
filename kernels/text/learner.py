"""Learns log templates from masked lines, one line at a time and in bounded memory.

Templates are filed by their frame: the wording that all their lines share. A line joins the
template of its frame that takes it in with the least doubt, or starts a new one. Two rules catch
values that passed for wording or names, once there are too many of them to be events:

- when CROWD frames differ in just one word, the next gets a wildcard there;
- when one frame has CROWD templates, the next has wildcards between all its words.

What is learnt depends on nothing but the lines and their order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgpack
import numpy as np

from motifd.kernels.arrays import Snapshot
from motifd.kernels.text.labels import hash_frame, hash_text
from motifd.kernels.text.merging import merge
from motifd.kernels.text.outline import FIRM, MAX_FIELDS, VALUE, WILDCARD, Outline, outline_of

CROWD = 24
SHORTEST_CROWDED_FRAME = 3
BUDGET_BYTES = 16 << 20
ROUNDS_PER_BUDGET = 16


@dataclass(slots=True)
class Template:
    key: int
    """The hash of the text that it was born with. Never 0."""
    frame: int
    outline: Outline
    takes_all: bool = False

    @property
    def nbytes(self) -> int:
        """A fixed estimate, so that every Python version forgets at the same moment."""
        return 500 + 80 * len(self.outline.fields) + sum(map(len, self.outline.fields))


class Learner:
    def __init__(self, stop_words: Sequence[str]) -> None:
        self._stop_words = frozenset(word.lower() for word in stop_words)
        self._templates: dict[int, Template] = {}  # the least recently used first
        self._frames: dict[int, list[Template]] = {}  # each list in order of birth
        self._variants: dict[int, int] = {}  # new frames of this round, by each near frame
        self._grown = 0  # bytes, in this round
        self.nbytes = 0

    def learn(self, line: str) -> int:
        """The key of the line's template, which is widened or created as need be."""
        outline = outline_of(line, self._stop_words)
        frame, near = hash_frame(outline.frame())
        template, widened = self._best(outline, frame, near) or self._create(outline, frame, near)
        self._templates[template.key] = self._templates.pop(template.key)
        if widened != template.outline and len(widened.fields) <= 2 * MAX_FIELDS:
            before = template.nbytes
            template.outline = widened
            self._grow(template.nbytes - before)
        return template.key

    def recognise(self, line: str) -> int:
        """The key of the template that covers the line as it stands, or 0."""
        outline = outline_of(line, self._stop_words)
        best = self._best(outline, *hash_frame(outline.frame()))
        return best[0].key if best and best[0].outline == best[1] else 0

    def text_of(self, key: int) -> str:
        return self._templates[key].outline.text() or WILDCARD

    def forget_if_due(self) -> bool:
        """End a round if enough has been learnt in it, and drop the stalest templates.

        On True the caller must drop its cache, so that the templates in use are seen to be.
        """
        if self._grown < BUDGET_BYTES // ROUNDS_PER_BUDGET:
            return False
        self._grown = 0
        self._variants.clear()
        for template in list(self._templates.values()):
            if self.nbytes <= BUDGET_BYTES:
                break
            del self._templates[template.key]
            self._frames[template.frame].remove(template)
            if not self._frames[template.frame]:
                del self._frames[template.frame]
            self.nbytes -= template.nbytes
        return True

    def save(self) -> Snapshot:
        templates = [
            (template.key, template.frame, *template.outline, template.takes_all)
            for templates in self._frames.values()
            for template in templates
        ]
        return {
            "templates": np.frombuffer(msgpack.packb(templates), np.uint8),
            "recency": np.array(list(self._templates), np.uint64),
            "variants": np.array(list(self._variants.items()), np.uint64).reshape(-1),
            "grown": np.array([self._grown], np.int64),
        }

    def restore(self, snapshot: Snapshot) -> None:
        for key, frame, gaps, fields, roles, takes_all in msgpack.unpackb(
            snapshot["templates"].tobytes()
        ):
            self._file(Template(key, frame, Outline(gaps, fields, roles), takes_all))
        self._templates = {key: self._templates[key] for key in snapshot["recency"].tolist()}
        self._variants = dict(snapshot["variants"].reshape(-1, 2).tolist())
        self._grown = int(snapshot["grown"][0])

    def _best(self, line: Outline, frame: int, near: list[int]) -> tuple[Template, Outline] | None:
        """The likeliest template and its outline with the line taken in.

        One that needs no widening comes first, then the least doubt, then the oldest.
        """
        best, least = None, (True, float("inf"))
        for template in self._candidates(frame, near):
            if template.takes_all:
                return best or (template, template.outline)
            merger = merge(template.outline, line)
            if merger and (rank := (merger.outline != template.outline, merger.doubt)) < least:
                best, least = (template, merger.outline), rank
        return best

    def _candidates(self, frame: int, near: list[int]) -> Iterator[Template]:
        yield from self._frames.get(frame, ())
        for other in near:
            yield from self._frames.get(other, ())

    def _create(self, outline: Outline, frame: int, near: list[int]) -> tuple[Template, Outline]:
        if frame not in self._frames and len(near) >= SHORTEST_CROWDED_FRAME:
            outline, frame = self._open_if_crowded(outline, frame, near)
        takes_all = len(self._frames.get(frame, ())) >= CROWD
        if takes_all:
            fields = zip(outline.fields, outline.roles, strict=True)
            outline = outline._replace(
                fields=[field if role == FIRM else WILDCARD for field, role in fields],
                roles=bytes(role and VALUE for role in outline.roles),
            )
        key = hash_text(outline.text()) or 1
        if key not in self._templates:
            self._file(Template(key, frame, outline, takes_all))
        return self._templates[key], self._templates[key].outline

    def _open_if_crowded(self, line: Outline, frame: int, near: list[int]) -> tuple[Outline, int]:
        """Count a new frame. If it is one of a crowd, blank the word in which they differ."""
        for position, other in enumerate(near):
            self._variants[other] = variants = self._variants.get(other, 0) + 1
            if variants > CROWD:
                firm = [index for index, role in enumerate(line.roles) if role == FIRM]
                fields = list(line.fields)
                fields[firm[position]] = WILDCARD
                return line._replace(fields=fields), other
        return line, frame

    def _file(self, template: Template) -> None:
        self._templates[template.key] = template
        self._frames.setdefault(template.frame, []).append(template)
        self._grow(template.nbytes)

    def _grow(self, nbytes: int) -> None:
        self.nbytes += nbytes
        self._grown += nbytes
