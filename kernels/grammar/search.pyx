"""The search. It asks an engine for supports, and knows nothing of how they are counted."""

from libc.stdint cimport uint64_t
from libc.stdlib cimport free
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from motifd.kernels.grammar.engine cimport NO_SITE, Shape, Site, Space, Step
from motifd.kernels.memory cimport allocate, data_of, push_uint32

import functools

import numpy

from motifd.kernels.grammar import limits
from motifd.kernels.grammar.engine import Cancelled, Runaway
from motifd.kernels.grammar.tree import too_many_results

# Every subset of a frequent grammar's deletions is frequent too.
cdef uint32_t MOST_DELETIONS = limits.RESULTS.bit_length() - 1
cdef size_t WORK_BETWEEN_CHECKS = 1 << 14
cdef size_t MOST_RESULTS = limits.RESULTS
cdef uint32_t HANDED_OVER = 0xFFFFFFFF  # in `nodes`: another thread enters this child
cdef size_t RESULTS_BETWEEN_ESTIMATES = 32
cdef double SHORTEST_PAUSE = 0.003
cdef double SECONDS_TO_GRAFT = 2e-7  # a grammar, with some margin

cdef enum:
    CHOICES_TO_ESTIMATE = 256


cdef class Search:
    def __init__(
        self, Space space, Tree tree, Border border, *, hashes, masks, int64_t min_support,
        Watch watch, size_t templates, bint omissible, unreachable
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
        self.omissible = omissible
        self.unreachable = unreachable
        self.visits = <Visit*>allocate(limits.CHOICES + 1, sizeof(Visit))
        self.twin = functools.partial(
            Search, space, border=None, hashes=hashes, masks=masks, min_support=min_support,
            watch=watch, templates=templates, omissible=omissible, unreachable=unreachable
        )

    def __dealloc__(self):
        free(self.nodes.data)
        free(self.visits)

    @property
    def enumerated(self):
        return self.restrictions.enumerated

    def mine(self, Engine engine, int threads=1):
        """Fill an empty tree. Threads need an engine that can `fork`, and no border."""
        self.start(engine)
        if self.path.steps[0].open == NO_SITE:
            return
        if self.omissible and hasattr(engine, "fork"):
            self.probe_time = self.started + limits.SECONDS_BEFORE_PROBE
        if threads > 1 and self.border is None and hasattr(engine, "fork"):
            self.crew = Crew(threads)
            self.crew.lead(self.grow_all, self.tree)
        else:
            self.grow_all()

    def grow_all(self):
        with nogil:
            self.grow(0)

    def take_over(self):
        """Go down the first `top` waiting options, and grow the others from there."""
        cdef size_t depth, last = self.waiting.size
        with nogil:
            for depth in range(self.top + 1):
                self.restrictions.collect(self.engine, self.min_support, self.waiting)
                self.waiting.size = last
                if depth < self.top:
                    self.engine.prepare(self.path, self.waiting.options + depth, 1)
                    self.path.push(&self.waiting.options[depth].choice)
                    self.engine.enter(self.path, 0)
            self.descend(0, self.top)

    def probe(self, Engine engine, int64_t floor):
        """Follow one path of high support, in case it implies too many results.

        The search itself may spend minutes among short patterns before it meets a long one.
        `floor` must be the search's own, since an engine may prune the index that they share.
        """
        cdef Option* best
        cdef Option* option
        cdef uint64_t last = 0
        cdef size_t index
        while self.path.depth < CHOICES_TO_ESTIMATE:
            self.waiting.size, best = 0, NULL
            with nogil:
                self.restrictions.collect(engine, floor, self.waiting)
            for index in range(self.waiting.size):
                option = &self.waiting.options[index]
                if option.support < self.min_support:
                    continue
                if option.choice.values != last and (not best or option.support > best.support):
                    best = option  # a repeat would add few subsequences
            if not best:
                return
            last = best.choice.values
            engine.prepare(self.path, best, 1)
            self.path.push(&best.choice)
            engine.enter(self.path, 0)
            if implies_too_many(self.path):
                raise too_many_results(self.path.space.bias)

    cdef int start(self, Engine engine) except -1:
        # Nested any deeper, some nonterminal has been copied into itself without taking a token.
        longest = min(engine.corpus.longest, self.path.space.bias.span or engine.corpus.longest)
        self.deepest = (longest + 1) * self.templates + 1
        self.engine = engine
        self.started = self.shared = now()
        return 0

    cdef int grow(self, uint32_t node) except -1 nogil:
        """Find all the frequent grammars under a new node."""
        cdef size_t index, first = self.nodes.size
        cdef Option option
        self.restrictions.collect(
            self.engine, self.min_support if self.border is None else 1, self.waiting
        )
        if self.border is not None:
            self.border.expect(node, self.waiting.options + first, self.waiting.size - first)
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
            node = self.nodes.data[index]
            if node == HANDED_OVER:
                continue
            if self.crew is not None:
                self.visits[self.path.depth] = Visit(index + 1, last, parent)
                self.heed_crew()
            self.path.push(&self.waiting.options[index].choice)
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
        if step.deletions > MOST_DELETIONS or (
            self.omissible and self.path.depth > MOST_DELETIONS
            and self.tree.size % RESULTS_BETWEEN_ESTIMATES == 0 and implies_too_many(self.path)
        ):
            with gil:
                raise too_many_results(self.path.space.bias)
        if self.path.sites[step.choice.site].nesting > self.deepest:
            with gil:
                raise never_narrows(self.path.space.bias, step.choice.production)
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

    cdef int heed_crew(self) except -1 nogil:
        """Stop if another thread has failed. If a core is spare, give it the largest branches."""
        cdef size_t depth, index
        if self.crew.stopped or self.tree.size > self.reported + WORK_BETWEEN_CHECKS:
            with gil:
                self.crew.found += self.tree.size - 1 - self.reported
                self.reported = self.tree.size - 1
                if self.crew.stopped:
                    raise Cancelled("the search was cancelled")
                if self.crew.found > MOST_RESULTS:
                    raise too_many_results(self.path.space.bias)
        if not self.is_worth_sharing():
            return 0
        for depth in range(self.top, self.path.depth + 1):
            for index in range(self.visits[depth].next, self.visits[depth].last):
                if self.nodes.data[index] != HANDED_OVER:
                    with gil:
                        return self.share(depth)
        return 0

    cdef bint is_worth_sharing(self) noexcept nogil:
        """A new thread repeats the work before the first child, and what it finds is copied."""
        if self.pause == 0:
            self.pause = SHORTEST_PAUSE + 4 * (now() - self.started)
        if self.crew.spare <= 0:
            return False
        return now() > max(
            self.shared + self.pause, self.started + SECONDS_TO_GRAFT * self.tree.size
        )

    cdef int share(self, size_t depth) except -1:
        """Hand every other child that waits at `depth` to a new thread."""
        if self.crew.spare <= 0:
            return 0
        self.crew.spare -= 1
        cdef Search other = self.twin(Tree())
        cdef Option option
        cdef size_t index
        cdef bint gives = True
        other.start(self.engine.fork())
        other.crew, other.top = self.crew, depth
        for index in range(depth):
            option.choice, option.support = self.path.steps[index + 1].choice, self.min_support
            other.wait(option, 0)
        for index in range(self.visits[depth].next, self.visits[depth].last):
            if self.nodes.data[index] != HANDED_OVER:
                if gives:
                    other.wait(self.waiting.options[index], 0)
                    self.nodes.data[index] = HANDED_OVER
                gives = not gives
        self.shared = now()
        return self.crew.hire(other.take_over, other.tree, self.tree, self.visits[depth].node)

    cdef int count_work(self, size_t amount) except -1 nogil:
        self.work += amount
        if self.work >= WORK_BETWEEN_CHECKS:
            self.work = 0
            self.watch.check()
            if 0 < self.probe_time < now():
                self.probe_time = 0
                with gil:
                    self.twin(Tree()).probe(
                        self.engine.fork(), self.min_support if self.border is None else 1
                    )
        return 0


cdef bint implies_too_many(Path path) noexcept nogil:
    """Whether the latest choices of one production have more subsequences than may be results.

    Each of those is frequent too, so this knows at once what counting would take hours to find.
    """
    cdef size_t counts[CHOICES_TO_ESTIMATE]  # of the distinct ones of last[-1] ... last[-index]
    cdef const Step* last = path.steps + path.depth
    cdef size_t index, twin
    counts[0] = 1
    for index in range(1, min(path.depth - 1, <size_t>CHOICES_TO_ESTIMATE)):
        if not (
            last.choice.production == (last - index).choice.production
            == (last - index - 1).choice.production
        ):
            break
        twin = index - 1
        while twin and (last - twin).choice.values != (last - index).choice.values:
            twin -= 1
        counts[index] = 2 * counts[index - 1] - (counts[twin - 1] if twin else 0)
        if counts[index] > MOST_RESULTS:
            return True
    return False


# Apart, because a nogil function with a Python variable takes the GIL every time it returns.
def never_narrows(bias, production):
    return Runaway(
        f"bias {bias.name} never narrows: {bias.productions[production].head} is copied without "
        "end; make each production with a ^ take a token, and every match depend on it"
    )


cdef double now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + 1e-9 * time.tv_nsec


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
