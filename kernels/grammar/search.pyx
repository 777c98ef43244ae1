"""The search. It asks an engine for supports, and knows nothing of how they are counted."""

from libc.stdint cimport uint64_t
from libc.stdlib cimport free

from motifd.kernels.grammar.engine cimport NO_SITE, Shape, Site, Space, Step
from motifd.kernels.memory cimport data_of, push_uint32

import numpy

from motifd.kernels.grammar import limits
from motifd.kernels.grammar.engine import Runaway
from motifd.kernels.grammar.tree import too_many_results

# Every subset of a frequent grammar's deletions is frequent too.
cdef uint32_t MOST_DELETIONS = limits.RESULTS.bit_length() - 1
cdef size_t WORK_BETWEEN_CHECKS = 1 << 14


cdef class Search:
    def __init__(
        self, Space space, Tree tree, Border border, *, hashes, masks, int64_t min_support,
        Watch watch, size_t templates, unreachable
    ):
        self.path = Path(space)
        self.hashes = hashes
        self.path.hashes = <const uint64_t*>data_of(hashes, 8)
        self.restrictions = Restrictions(self.path, masks)
        self.waiting = Tally()
        self.tree = tree
        self.border = border
        self.min_support = min_support
        self.watch = watch
        self.templates = templates
        self.unreachable = unreachable

    def __dealloc__(self):
        free(self.nodes.data)

    @property
    def enumerated(self):
        return self.restrictions.enumerated

    def mine(self, Engine engine):
        """Fill an empty tree."""
        self.start(engine)
        if self.path.steps[0].open != NO_SITE:
            with nogil:
                self.grow(0)

    cdef int start(self, Engine engine) except -1:
        # Nested any deeper, some nonterminal has been copied into itself without taking a token.
        longest = min(engine.corpus.longest, self.path.space.bias.span or engine.corpus.longest)
        self.deepest = (longest + 1) * self.templates + 1
        self.engine = engine
        return 0

    cdef int grow(self, uint32_t node) except -1 nogil:
        """Find all the frequent grammars under a new node."""
        cdef size_t index, first = self.nodes.size
        cdef Option option
        self.restrictions.collect(
            self.engine, self.min_support if self.border is None else 1, self.waiting
        )
        for index in range(first, self.waiting.size):
            option = self.waiting.options[index]
            if self.border is not None:
                self.border.at(node, &option.choice).support = option.support
            if option.support >= self.min_support:
                self.adopt(node, option)
        return self.descend(node, first)

    cdef int revisit(self, uint32_t node) except -1 nogil:
        """What to do at a child that is already in the tree. A first search meets none."""
        return 0

    cdef int adopt(self, uint32_t parent, Option option) except -1 nogil:
        """Take on a frequent restriction that has no node yet."""
        if self.unreachable is not None:
            with gil:
                if not self.is_in_reach(&option.choice):
                    return 0
        if self.opens(&option.choice):
            return self.wait(option, 0)
        self.path.push(&option.choice)
        self.record(parent, option.support)
        self.path.depth -= 1
        return 0

    cdef int wait(self, Option option, uint32_t node) except -1 nogil:
        """Queue a child. It may overwrite a restriction that has been dealt with."""
        if self.nodes.size == self.waiting.size:
            self.waiting.extend(1)
        self.waiting.options[self.nodes.size] = option
        return push_uint32(&self.nodes, node)

    cdef int descend(self, uint32_t parent, size_t first) except -1 nogil:
        """Visit the children that were queued from `first` on."""
        cdef size_t index, last = self.nodes.size
        cdef uint32_t node
        self.count_work(1 + self.waiting.size - first)
        self.waiting.size = last
        if last > first:
            self.engine.prepare(self.path, self.waiting.options + first, last - first)
        for index in range(first, last):
            self.path.push(&self.waiting.options[index].choice)
            node = self.nodes.data[index]
            if node:
                self.engine.enter(self.path, index - first)
                self.revisit(node)
            else:
                node = self.record(parent, self.waiting.options[index].support)
                self.engine.enter(self.path, index - first)
                self.grow(node)
            self.engine.leave(self.path)
            self.path.depth -= 1
        self.waiting.size = self.nodes.size = first
        return 0

    cdef uint32_t record(self, uint32_t parent, int64_t support) except 0 nogil:
        cdef const Step* step = &self.path.steps[self.path.depth]
        if step.deletions > MOST_DELETIONS:
            with gil:
                raise too_many_results(self.path.space.bias)
        if self.path.sites[step.choice.site].nesting > self.deepest:
            with gil:
                bias = self.path.space.bias
                raise Runaway(
                    f"bias {bias.name} never narrows: `{bias.productions[step.choice.production]}` "
                    "can be chosen again and again; make each ^ take a token that a match needs"
                )
        cdef uint32_t node = self.tree.add(parent, self.path, support)
        if self.border is not None:
            self.border.at(parent, &step.choice).child = node
        return node

    cdef bint opens(self, const Choice* choice) noexcept nogil:
        """Whether any site is open after this choice."""
        cdef const Site* site = &self.path.sites[choice.site]
        cdef const Shape* shape = &self.path.space.shapes[choice.production]
        return site.next != NO_SITE or shape.copies or site.deletes and shape.variables

    cdef int is_in_reach(self, const Choice* choice) except -1:
        choices = [self.path.steps[depth].choice for depth in range(1, self.path.depth + 1)]
        choices.append(choice[0])
        self.watch.check()
        return not self.unreachable(
            [(each["site"], each["production"], each["values"]) for each in choices]
        )

    cdef int count_work(self, size_t amount) except -1 nogil:
        self.work += amount
        if self.work >= WORK_BETWEEN_CHECKS:
            self.work = 0
            self.watch.check()
        return 0


cdef class Cursor:
    """Steers an engine to any grammar, one choice at a time, to measure it."""
    cdef Path path
    cdef Engine engine
    cdef object hashes

    def __init__(self, Space space, Engine engine, hashes):
        self.path = Path(space)
        self.engine = engine
        self.hashes = hashes
        self.path.hashes = <const uint64_t*>data_of(hashes, 8)

    def enter(self, uint32_t site, uint32_t production, uint64_t values):
        cdef Option option = Option(Choice(values, site, production), 1)
        with nogil:
            self.engine.prepare(self.path, &option, 1)
            self.path.push(&option.choice)
            self.engine.enter(self.path, 0)

    def leave(self):
        self.engine.leave(self.path)
        self.path.depth -= 1

    def supports(self):
        """The grammar's support in one copy of each of the corpus's sequences."""
        supports = numpy.zeros(self.engine.corpus.count, "int64")
        cdef int64_t* out = <int64_t*>data_of(supports, 8)
        with nogil:
            self.engine.measure(self.path, out)
        return supports
