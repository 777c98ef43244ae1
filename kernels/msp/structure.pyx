"""The kernel's two entry points, and the choice between updating a tree and rebuilding it."""

cimport cython

from motifd.kernels.msp.corpus cimport Corpus, window_records
from motifd.kernels.msp.counting cimport Counter
from motifd.kernels.msp.growth cimport Grower
from motifd.kernels.msp.layout cimport NEVER, Options
from motifd.kernels.msp.matching cimport Matcher
from motifd.kernels.msp.phrases cimport find_phrase
from motifd.kernels.msp.reporting cimport Reporter
from motifd.kernels.msp.storage cimport Storage
from motifd.kernels.msp.tree cimport Tree
from motifd.kernels.msp.updating cimport Updater

import numpy as np


cdef enum:  # The cost of a rebuild, in the updater's steps. A record costs one.
    FIXED_COST = 4000
    TOKEN_COST = 10
    NODE_COST = 20


def mine(delta, min_support, *, occurrences, max_length, min_length=1):
    cdef Options options = make_options(occurrences, delta.links.any(), min_length, max_length)
    cdef Corpus corpus = Corpus(options.linked)
    cdef Reporter reporter = Reporter()
    corpus.apply(delta)
    cdef Tree tree = Tree(corpus, options)
    build(tree, as_threshold(min_support), marks=0, keep_cells=False)
    with nogil:
        reporter.review(tree)
    return reporter.take_changes().added


@cython.final
cdef class PairStructure:
    cdef Options options
    cdef Corpus corpus
    cdef Updater updater  # and through it the tree and the counter
    cdef Reporter reporter
    cdef public double patience

    def __init__(self, *, occurrences, max_length, min_length=1, linked):
        self.options = make_options(occurrences, linked, min_length, max_length)
        self.corpus = Corpus(linked)
        self.updater = Updater(Counter(Tree(self.corpus, self.options), NEVER))
        self.reporter = Reporter()
        self.patience = 1

    def update(self, delta, min_support):
        cdef size_t threshold = as_threshold(min_support)
        cdef Tree tree = self.intact().tree
        cdef Updater updater = self.updater
        cdef Corpus corpus = self.corpus  # removed patterns are read from its text at the end
        cdef bint done
        corpus.apply(delta)
        self.updater = None  # and so it stays if memory runs out halfway
        with nogil:
            done = updater.update(threshold, self.budget(tree, updater.counter))
            if not done:
                self.reporter.withdraw_all(tree)
        if not done:
            self.corpus = corpus.compacted()
            tree = Tree(self.corpus, self.options)
            tree.inherit(updater.tree)
            marks, updater = updater.counter.mark_count, None
            updater = Updater(build(tree, threshold, marks, keep_cells=True))
        with nogil:
            self.reporter.review(tree)
        changes = self.reporter.take_changes()
        self.updater = updater
        return changes

    cdef double budget(self, Tree tree, Counter counter) noexcept nogil:
        """The steps that an update may take before a rebuild is the better course."""
        cdef size_t stored = self.corpus.stored, records = window_records(self.corpus)
        cdef size_t live = FIXED_COST + stored + records
        cdef size_t entries = tree.nodes.size + tree.cells.size + counter.mark_count
        if 2 * self.corpus.garbage > self.patience * live:
            return 0
        if 3 * tree.garbage > self.patience * (live + entries):
            return 0
        return self.patience * (live + TOKEN_COST * stored + NODE_COST * tree.nodes.size)

    cdef Updater intact(self):
        if self.updater is None:
            raise RuntimeError("the pair structure is being updated, or an update failed halfway")
        return self.updater

    def patterns(self, top=None):
        return self.reporter.patterns(self.intact().tree, top)

    def __len__(self):
        return self.reporter.reported.size

    def find(self, phrase):
        return find_phrase(self.intact().tree, phrase)

    @property
    def nbytes(self):
        cdef Storage part
        total = 0
        for part in self.parts():
            total += part.nbytes()
        return total

    def save(self):
        cdef Storage part
        cdef Options options = self.options
        fields = options.occurrences, options.linked, options.min_length, options.max_length
        snapshot = {"options": np.array(fields, np.int64)}
        for part in self.parts():
            snapshot.update(part.save())
        return snapshot

    @staticmethod
    def restore(snapshot):
        cdef Storage part
        occurrences, linked, min_length, max_length = snapshot["options"].tolist()
        cdef PairStructure structure = PairStructure(
            occurrences=occurrences, linked=linked, min_length=min_length, max_length=max_length
        )
        for part in structure.parts():
            part.restore(snapshot)
        return structure

    cdef tuple parts(self):
        cdef Updater updater = self.intact()
        return self.corpus, updater.tree, updater.counter, updater.grower, updater, self.reporter


cdef Counter build(Tree tree, size_t threshold, size_t marks, bint keep_cells):
    """Fill an empty tree from its corpus, expecting about this many marks."""
    cdef Counter counter = Counter(tree, threshold)
    counter.size_marks(marks + marks // 2)
    cdef Grower grower = Grower(counter, Matcher(tree.corpus), keep_cells)
    with nogil:
        grower.grow_all()
    return counter


cdef Options make_options(bint occurrences, bint linked, min_length, max_length) except *:
    if max_length is not None and max_length < 1:
        raise ValueError("max_length must be at least 1")
    return Options(occurrences, linked, min(min_length, NEVER), min(max_length or NEVER, NEVER))


cdef size_t as_threshold(min_support) except 0:
    if min_support < 1:
        raise ValueError("min_support must be at least 1")
    return min(min_support, NEVER - 1)
