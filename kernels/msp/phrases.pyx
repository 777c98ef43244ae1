"""Finds any phrase, frequent or not: its occurrences are all under one cell."""

cimport cython
from libc.stdint cimport uint32_t
from libc.string cimport memcmp

from motifd.kernels.memory cimport Int64Vector, UInt32Vector, data_of, push_int64, to_array
from motifd.kernels.msp.corpus cimport Corpus, window_records
from motifd.kernels.msp.counting cimport occurrence_at, support_of
from motifd.kernels.msp.layout cimport (
    END, GROWN, NEVER, ROOT, Occurrence, OccurrenceVector, Record, extend
)
from motifd.kernels.msp.storage cimport Storage
from motifd.kernels.msp.tree cimport find_cell
from motifd.kernels.msp.words cimport sort_words


cdef tuple find_phrase(Tree tree, phrase):
    cdef const uint32_t* tokens = <uint32_t*>data_of(phrase, 4)
    cdef uint32_t length = len(phrase), support, disjoint
    cdef Search search = Search()
    with nogil:
        search.collect(tree, tokens, length)
        search.list_records(tree.corpus, length)
        support = search.support(length, tree.options.occurrences)
        disjoint = search.support(length, True)
    return support, disjoint, to_array(search.records.data, search.records.size, "int64")


cdef uint32_t cell_over(Tree tree, const uint32_t* tokens, uint32_t length) noexcept nogil:
    """The cell that has every occurrence in or under it. Tokens along edges go unchecked."""
    cdef uint32_t node = ROOT, depth = 0, cell = 0, symbol
    while depth < length:
        symbol = tokens[length - 1 - depth] + 1 if depth < tree.options.max_length else END
        cell = find_cell(tree, node, symbol)
        if not cell or tree.cells.data[cell].tally.support != GROWN:
            break
        node = tree.cells.data[cell].head
        depth = tree.nodes.data[node].depth
    return cell


@cython.final
cdef class Search(Storage):
    cdef UInt32Vector positions
    cdef OccurrenceVector found
    cdef UInt32Vector upcoming  # for each sequence, 1 + the index of its next occurrence
    cdef UInt32Vector passed  # for each sequence, the tokens in the records seen so far
    cdef Int64Vector records

    def __init__(self):
        self.own("", &self.positions, 4)
        self.own("", &self.found, sizeof(Occurrence))
        self.own("", &self.upcoming, 4)
        self.own("", &self.passed, 4)
        self.own("", &self.records, 8)

    cdef int collect(self, Tree tree, const uint32_t* tokens, size_t length) except -1 nogil:
        cdef uint32_t cell = cell_over(tree, tokens, length)
        cdef Occurrence each
        cdef size_t i, index
        if cell:
            tree.gather(cell, &self.positions)
        sort_words(self.positions.data, self.positions.size)
        for i in range(self.positions.size):
            each = occurrence_at(tree.corpus, self.positions.data[i])
            if each.position + 1 - each.front < length:
                continue
            if memcmp(tree.corpus.text.data + each.position + 1 - length, tokens, 4 * length) == 0:
                index = extend(&self.found, 1)
                self.found.data[index] = each
        return 0

    cdef uint32_t support(self, uint32_t length, bint occurrences) noexcept nogil:
        return support_of(self.found.data, self.found.size, length, occurrences, 0, NEVER)

    cdef int list_records(self, Corpus corpus, uint32_t length) except -1 nogil:
        cdef Record record
        cdef size_t i
        if not self.found.size:
            return 0
        extend(&self.upcoming, corpus.sequences.size)
        extend(&self.passed, corpus.sequences.size)
        for i in range(self.found.size, 0, -1):
            self.upcoming.data[corpus.owners.data[self.found.data[i - 1].position]] = i
        for i in range(window_records(corpus)):
            record = corpus.records.data[corpus.first_record + i]
            if self.upcoming.data[record.sequence]:
                if not corpus.linked or self.starts_in(corpus, record, length):
                    push_int64(&self.records, i)
        return 0

    cdef bint starts_in(self, Corpus corpus, Record record, uint32_t length) noexcept nogil:
        """Pass the next record of a linked sequence, and say if an occurrence starts in it."""
        cdef uint32_t front = corpus.sequences.data[record.sequence].front
        cdef size_t first = self.upcoming.data[record.sequence] - 1, i = first
        self.passed.data[record.sequence] += record.length
        cdef uint32_t end = front + self.passed.data[record.sequence]
        while i < self.found.size and self.found.data[i].position + 1 - length < end:
            i += 1
        self.upcoming.data[record.sequence] = i + 1
        return i > first
