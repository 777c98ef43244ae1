"""The records in the window, and the corpora that engines count on.

Supports add up over sequences, so a move of the window is two corpora: what it took away, and
what it brought. A sequence that changed is in both, as it was and as it is.
"""

from libc.stdint cimport SIZE_MAX, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free, qsort
from libc.string cimport memcpy, memmove

from motifd.kernels.grammar.engine cimport Corpus
from motifd.kernels.grammar.runs cimport Runs, add_run, free_runs, start_of
from motifd.kernels.grammar.sieve cimport Sieve
from motifd.kernels.memory cimport (
    Int64Vector, UInt32Vector, allocate, data_of, from_array, grow, push_int64, reserve_uint32,
    to_array
)

import numpy


ctypedef struct Record:
    size_t start      # in `tokens`
    uint32_t length
    uint32_t back     # how far back the previous record of its sequence is, or 0
    uint32_t forward  # likewise for the next


cdef class Ledger:
    """Collects sequences with weights of either sign. Equal sequences merge, and may cancel."""
    cdef object vocabulary
    cdef Runs runs
    cdef Int64Vector weights
    cdef UInt32Vector pending  # the sequence being put together
    cdef uint32_t* in_order    # the tokens by their text; NULL unless the bias is `sorted`
    cdef uint32_t* ranks       # its inverse

    def __init__(self, vocabulary):
        cdef size_t rank, alphabet = len(vocabulary.names)
        self.vocabulary = vocabulary
        if vocabulary.bias.sorted:
            self.in_order = <uint32_t*>from_array(vocabulary.in_order(), 4)
            self.ranks = <uint32_t*>allocate(alphabet, 4)
            for rank in range(alphabet):
                self.ranks[self.in_order[rank]] = rank

    def __dealloc__(self):
        free_runs(&self.runs)
        free(self.weights.data)
        free(self.pending.data)
        free(self.in_order)
        free(self.ranks)

    def corpus(self, int sign):
        """The sequences whose weight has this sign, in the order they were first met."""
        cdef Corpus corpus = Corpus()
        cdef size_t run, start, length
        corpus.tokens = <uint32_t*>allocate(self.runs.tokens.size, 4)
        corpus.starts = <int64_t*>allocate(self.weights.size + 1, 8)
        corpus.weights = <int64_t*>allocate(self.weights.size, 8)
        corpus.starts[0] = 0
        for run in range(self.weights.size):
            if sign * self.weights.data[run] > 0:
                start = start_of(self.runs.ends.data, run)
                length = self.runs.ends.data[run] - start
                memcpy(corpus.tokens + corpus.size, self.runs.tokens.data + start, 4 * length)
                corpus.weights[corpus.count] = sign * self.weights.data[run]
                corpus.longest = max(corpus.longest, length)
                corpus.size += length
                corpus.count += 1
                corpus.starts[corpus.count] = corpus.size
        corpus.alphabet = len(self.vocabulary.masks)
        corpus.masks = <uint64_t*>from_array(self.vocabulary.masks, 8)
        if self.ranks != NULL:
            corpus.ranks = <uint32_t*>allocate(corpus.alphabet, 4)
            memcpy(corpus.ranks, self.ranks, 4 * corpus.alphabet)
        return corpus

    cdef int extend(self, const uint32_t* tokens, size_t count) except -1 nogil:
        reserve_uint32(&self.pending, count)
        memcpy(self.pending.data + self.pending.size, tokens, 4 * count)
        self.pending.size += count
        return 0

    cdef int64_t enter(self, size_t start, size_t stop, int weight) except -2 nogil:
        """Book pending[start:stop] as a sequence. Returns its number, or -1 if it is empty."""
        cdef uint32_t* tokens = self.pending.data + start
        cdef size_t length = stop - start
        if length == 0:
            return -1
        if self.ranks != NULL:
            length = self.sort_to_the_side(start, length)
            tokens = self.pending.data + self.pending.size
        cdef int64_t run = add_run(&self.runs, tokens, length)
        if <size_t>run == self.weights.size:
            push_int64(&self.weights, 0)
        self.weights.data[run] += weight
        return run

    cdef int64_t sort_to_the_side(self, size_t start, size_t length) except -1 nogil:
        """Write the distinct tokens, in order, just past `pending`. Returns how many they are."""
        reserve_uint32(&self.pending, length)
        cdef uint32_t* out = self.pending.data + self.pending.size
        cdef size_t at, distinct = 0
        for at in range(length):
            out[at] = self.ranks[self.pending.data[start + at]]
        sort_numbers(out, length)
        for at in range(length):
            if at + 1 == length or out[at] != out[at + 1]:
                out[distinct] = self.in_order[out[at]]
                distinct += 1
        return distinct


cdef void sort_numbers(uint32_t* numbers, size_t count) noexcept nogil:
    cdef size_t at, hole
    cdef uint32_t number
    if count > 128:
        qsort(numbers, count, 4, compare_numbers)
        return
    for at in range(1, count):  # baskets are short, and here insertion beats qsort's calls
        number, hole = numbers[at], at
        while hole and numbers[hole - 1] > number:
            numbers[hole] = numbers[hole - 1]
            hole -= 1
        numbers[hole] = number


cdef int compare_numbers(const void* left, const void* right) noexcept nogil:
    cdef uint32_t a = (<const uint32_t*>left)[0], b = (<const uint32_t*>right)[0]
    return (a > b) - (a < b)


cdef class Window:
    cdef Record* records
    cdef size_t first, stop, capacity  # the window is records[first:stop]
    cdef UInt32Vector tokens
    # How many tokens next to a change can see it. A position's support depends only on the
    # `span` tokens that start there, so the rest of a long sequence need not be counted again.
    cdef size_t reach

    def __init__(self, bias):
        local = bias.support == "positions" and bias.span and not bias.sorted
        self.reach = bias.span - 1 if local else SIZE_MAX // 2

    def __dealloc__(self):
        free(self.records)
        free(self.tokens.data)

    def __len__(self):
        return self.stop - self.first

    @property
    def nbytes(self):
        return self.capacity * sizeof(Record) + 4 * self.tokens.capacity

    def expire(self, size_t count, Ledger ledger):
        """Drop the oldest records, and return their tokens."""
        cdef size_t record, start = self.offset(self.first)
        if count > self.stop - self.first:
            raise ValueError("more records expired than the window holds")
        gone = to_array(self.tokens.data + start, self.offset(self.first + count) - start, "uint32")
        with nogil:
            for record in range(self.first, self.first + count):
                if ledger is not None and self.is_head(record):
                    self.book_loss(record, self.first + count, ledger)
            self.first += count
            if 2 * self.first > self.stop:
                self.compact()
        return gone

    def append(self, links, lengths, tokens, Ledger ledger):
        cdef const uint32_t* backs = <const uint32_t*>data_of(links, 4)
        cdef const uint32_t* sizes = <const uint32_t*>data_of(lengths, 4)
        cdef size_t record, old = self.stop, start = self.tokens.size, count = len(links)
        if len(lengths) != len(links) or lengths.sum(dtype="int64") != len(tokens):
            raise ValueError("the lengths do not fit the links or the tokens")
        self.records = <Record*>grow(self.records, &self.capacity, old + count, sizeof(Record))
        reserve_uint32(&self.tokens, len(tokens))
        memcpy(self.tokens.data + start, data_of(tokens, 4), 4 * <size_t>len(tokens))
        self.tokens.size += len(tokens)
        for record in range(old, old + count):
            if backs[record - old] > record - self.first:
                raise ValueError("a link reaches out of the window")
            self.records[record] = Record(start, sizes[record - old], backs[record - old], 0)
            self.records[record - backs[record - old]].forward = backs[record - old]
            start += sizes[record - old]
            self.stop += 1
        with nogil:
            for record in range(old, self.stop):
                if ledger is not None and (
                    self.is_head(record) or record - self.records[record].back < old
                ):
                    self.book_gain(record, ledger)

    def book_all(self, Ledger ledger):
        """Enter every sequence. Returns, for each record, the number of its sequence or -1."""
        numbers = numpy.empty(len(self), "int64")
        cdef int64_t* out = <int64_t*>data_of(numbers, 8)
        cdef size_t record
        with nogil:
            for record in range(self.first, self.stop):
                if self.is_head(record):
                    ledger.pending.size = 0
                    self.gather(record, ledger)
                    out[record - self.first] = ledger.enter(0, ledger.pending.size, 1)
                else:
                    out[record - self.first] = out[record - self.records[record].back - self.first]
        return numbers

    def book_some(self, Ledger ledger, Sieve sieve):
        """Enter what the sieve leaves of each sequence."""
        cdef size_t record, skipped
        cdef const Record* head
        with nogil:
            for record in range(self.first, self.stop):
                head = &self.records[record]
                if not self.is_head(record):
                    continue
                ledger.pending.size = 0
                if head.forward:
                    self.gather(record, ledger)
                    skipped = sieve.useless(ledger.pending.data, ledger.pending.size)
                    ledger.enter(skipped, ledger.pending.size, 1)
                else:  # most are not wanted, so do not copy first
                    skipped = sieve.useless(self.tokens.data + head.start, head.length)
                    ledger.extend(self.tokens.data + head.start + skipped, head.length - skipped)
                    ledger.enter(0, ledger.pending.size, 1)

    def contents(self):
        """The links, lengths and tokens that would build this window from nothing."""
        links, lengths = numpy.empty((2, len(self)), "uint32")
        cdef uint32_t* backs = <uint32_t*>data_of(links, 4)
        cdef uint32_t* sizes = <uint32_t*>data_of(lengths, 4)
        cdef size_t record, start = self.offset(self.first)
        for record in range(self.first, self.stop):
            backs[record - self.first] = 0 if self.is_head(record) else self.records[record].back
            sizes[record - self.first] = self.records[record].length
        tokens = to_array(self.tokens.data + start, self.tokens.size - start, "uint32")
        return links, lengths, tokens

    cdef inline size_t offset(self, size_t record) noexcept nogil:
        return self.records[record].start if record < self.stop else self.tokens.size

    cdef inline bint is_head(self, size_t record) noexcept nogil:
        return not 0 < self.records[record].back <= record - self.first

    cdef inline int take(self, size_t record, Ledger ledger) except -1 nogil:
        cdef const Record* taken = &self.records[record]
        return ledger.extend(self.tokens.data + taken.start, taken.length)

    cdef int gather(self, size_t record, Ledger ledger) except -1 nogil:
        """Take a record and the rest of its sequence."""
        self.take(record, ledger)
        while self.records[record].forward:
            record += self.records[record].forward
            self.take(record, ledger)
        return 0

    cdef int book_loss(self, size_t record, size_t survivor, Ledger ledger) except -1 nogil:
        """The sequence that starts at `record` loses its records before `survivor`."""
        cdef size_t lost = 0
        ledger.pending.size = 0
        while True:
            self.take(record, ledger)
            if record < survivor:
                lost = ledger.pending.size
            elif ledger.pending.size - lost >= self.reach:
                break
            if not self.records[record].forward:
                break
            record += self.records[record].forward
        cdef size_t stop = min(ledger.pending.size, lost + self.reach)
        ledger.enter(0, stop, -1)
        ledger.enter(lost, stop, 1)
        return 0

    cdef int book_gain(self, size_t record, Ledger ledger) except -1 nogil:
        """`record` is the first that its sequence has gained."""
        cdef size_t kept = 0
        while kept < self.reach and not self.is_head(record):
            record -= self.records[record].back
            kept += self.records[record].length
        ledger.pending.size = 0
        self.gather(record, ledger)
        cdef size_t start = kept - min(kept, self.reach)
        ledger.enter(start, kept, -1)
        ledger.enter(start, ledger.pending.size, 1)
        return 0

    cdef void compact(self) noexcept nogil:
        cdef size_t record, start = self.offset(self.first)
        self.tokens.size -= start
        memmove(self.tokens.data, self.tokens.data + start, 4 * self.tokens.size)
        self.stop -= self.first
        for record in range(self.stop):
            self.records[record] = self.records[self.first + record]
            self.records[record].start -= start
        self.first = 0
