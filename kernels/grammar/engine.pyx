"""The parts that the search and the engines share. engine.pxd says how they fit together."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdlib cimport free

from motifd.kernels.memory cimport allocate, allocate_zeroed, data_of, grow, mix, to_array

import threading

import numpy

from motifd.kernels.errors import MotifdError
from motifd.kernels.grammar import limits
from motifd.kernels.grammar.bias import Nonterminal, Token, Variable, flatten

cdef extern from "pythread.h":
    unsigned long PyThread_get_thread_ident() nogil

cdef size_t MOST_CHOICES = limits.CHOICES


class Runaway(MotifdError):
    """A search reached one of its limits."""


class Cancelled(MotifdError):
    """A search was stopped from another thread."""


cdef uint64_t hash_text(str text) except? 0:
    """Ids depend on this, so it must never change."""
    cdef uint64_t value = 0xCBF29CE484222325ULL
    cdef Py_UCS4 character
    for character in text:
        value = (value ^ <uint64_t>character) * 0x9E3779B97F4A7C15ULL
        value ^= value >> 32
    return mix(value)


cdef class Corpus:
    def __dealloc__(self):
        free(self.tokens)
        free(self.starts)
        free(self.weights)
        free(self.masks)
        free(self.ranks)

    def copies(self):
        return to_array(self.weights, self.count, "int64")


cdef class Watch:
    def __cinit__(self):
        self.main_thread = threading.main_thread().ident

    def cancel(self):
        self.cancelled = True

    def raise_if_stopped(self):
        self.check()

    cdef int check(self) except -1 nogil:
        # Only the main thread hears signals, so no other need wait for the GIL.
        if self.cancelled or PyThread_get_thread_ident() == self.main_thread:
            with gil:
                PyErr_CheckSignals()
                if self.cancelled:
                    raise Cancelled("the search was cancelled")
        return 0


cdef class Space:
    def __init__(self, family):
        self.bias = family.bias
        productions = self.bias.productions
        symbols = sum([len(list(flatten(each.body))) for each in productions])
        self.shapes = <Shape*>allocate_zeroed(len(productions), sizeof(Shape))
        self.words = <int64_t*>allocate(symbols, sizeof(int64_t))
        self.copies = <Site*>allocate_zeroed(symbols, sizeof(Site))
        self.first_sites = <Site*>allocate_zeroed(len(family.sites), sizeof(Site))
        ranges = _lay_out_offers(self, family)
        _lay_out_shapes(self, family, ranges)
        _lay_out_first_sites(self, family, ranges)

    def __dealloc__(self):
        free(self.shapes)
        free(self.offers)
        free(self.words)
        free(self.copies)
        free(self.first_sites)


cdef dict _lay_out_offers(Space space, family):
    """Fill `offers`, and return where each tuple of productions is in it."""
    cdef dict ranges = {}
    cdef list offers = []
    groups = [site.productions for site in family.sites] + list(map(family.offers, family.indexes))
    for group in dict.fromkeys(groups):
        ranges[group] = (len(offers), len(offers) + len(group))
        offers += group
    space.offers = <uint32_t*>allocate(len(offers), sizeof(uint32_t))
    for at, index in enumerate(offers):
        space.offers[at] = index
    return ranges


cdef int _lay_out_shapes(Space space, family, dict ranges) except -1:
    cdef Shape* shape
    cdef Site* site
    cdef size_t words = 0, copies = 0
    literals = {text: token for token, text in enumerate(space.bias.literals)}
    for index, production in enumerate(space.bias.productions):
        shape = &space.shapes[index]
        shape.key = hash_text("\n".join([str(production.number), *production.values]))
        shape.variables = len(production.variables)
        codes = {}
        for at, (name, values) in enumerate(production.variables):
            shape.sets[at] = space.bias.set_bits[values]
            codes[name] = -1 - at
        shape.first_word, shape.first_copy = words, copies
        copied, occurrence = family.copies(index), 0
        for symbol in flatten(production.body):
            if isinstance(symbol, (Token, Variable)):
                is_token = isinstance(symbol, Token)
                space.words[words] = literals[symbol.text] if is_token else codes[symbol.name]
                words += 1
            elif isinstance(symbol, Nonterminal):
                if occurrence in copied:
                    site = &space.copies[copies]
                    site.key, site.tail = occurrence + 1, words
                    site.first_offer, site.last_offer = ranges[family.offers(symbol.name)]
                    copies += 1
                occurrence += 1
        shape.words, shape.copies = words - shape.first_word, copies - shape.first_copy
        for at in range(shape.first_copy, copies):
            space.copies[at].tail = words - space.copies[at].tail
    return 0


cdef int _lay_out_first_sites(Space space, family, dict ranges) except -1:
    cdef Site* site
    if len(family.sites) >= NO_SITE:
        raise Runaway(f"bias {space.bias.name} has too many @ marks; keep them under {NO_SITE:,}")
    space.first_site_count = len(family.sites)
    for at, each in enumerate(family.sites):
        site = &space.first_sites[at]
        site.key = hash_text(each.name)
        if each.copied_in:
            holder, occurrence = each.copied_in
            site.key = mix(space.shapes[holder].key + <uint64_t>occurrence + 1)
        site.next = at + 1 if at + 1 < len(family.sites) else NO_SITE
        site.first_offer, site.last_offer = ranges[each.productions]
        site.deletes = each.deletes
    return 0


cdef class Path:
    # Neither array ever moves. Pages that a search does not reach are never touched.
    def __init__(self, Space space):
        cdef size_t index
        self.space = space
        self.sites = <Site*>allocate(NO_SITE, sizeof(Site))
        self.steps = <Step*>allocate(MOST_CHOICES + 1, sizeof(Step))
        for index in range(space.first_site_count):
            self.sites[index] = space.first_sites[index]
        self.steps[0] = Step(
            Choice(0, NO_SITE, 0), 0, 0 if space.first_site_count else NO_SITE, 0,
            space.first_site_count, 0, 0
        )

    def __dealloc__(self):
        free(self.sites)
        free(self.steps)

    cdef int push(self, const Choice* choice) except -1 nogil:
        """Make one more choice. Lowering `depth` takes it back."""
        cdef const Shape* shape = &self.space.shapes[choice.production]
        cdef const Site* site = &self.sites[choice.site]
        cdef Step* last = &self.steps[self.depth]
        cdef Step* step = last + 1
        cdef uint64_t key = choice_key(site, shape, choice.values, self.hashes)
        cdef uint32_t index
        cdef Site* copy
        if self.depth == MOST_CHOICES or last.site_count + shape.copies >= NO_SITE:
            with gil:
                raise Runaway(
                    f"bias {self.space.bias.name}: a frequent grammar has more than "
                    f"{self.depth:,} choices; raise min_support, or bound patterns with `span`"
                )
        self.depth += 1
        step.choice = choice[0]
        step.id = last.id + key
        step.first_copy = last.site_count
        step.site_count = last.site_count + shape.copies
        step.length = last.length + (0 if site.deletes else shape.words)
        step.deletions = last.deletions + site.deletes
        step.open = choice.site if site.deletes and shape.variables else site.next
        for index in reversed(range(shape.copies)):
            copy = &self.sites[step.first_copy + index]
            copy[0] = self.space.copies[shape.first_copy + index]
            copy.key = mix(key + copy.key)
            copy.tail += site.tail
            copy.nesting = site.nesting + 1
            copy.next = step.open
            step.open = step.first_copy + index
        return 0


cdef inline uint64_t choice_key(
    const Site* site, const Shape* shape, uint64_t values, const uint64_t* hashes
) noexcept nogil:
    """A grammar's id is the sum of these, so the order of its choices does not matter."""
    cdef uint64_t key = mix(site.key ^ shape.key)
    cdef uint32_t variable
    for variable in range(shape.variables):
        key = mix(key + hashes[value_of(values, variable, shape.variables)])
    return key


cdef class Tally:
    def __cinit__(self):
        self.shares = <int64_t*>allocate(NO_SITE, sizeof(int64_t))

    def __dealloc__(self):
        free(self.options)
        free(self.shares)

    cdef Option* extend(self, size_t count) except NULL nogil:
        self.options = <Option*>grow(
            self.options, &self.capacity, self.size + count, sizeof(Option)
        )
        self.size += count
        return self.options + self.size - count

    cdef int add(
        self, uint32_t site, uint32_t production, uint64_t values, int64_t support
    ) except -1 nogil:
        cdef Option* option = self.extend(1)
        option.choice.values = values
        option.choice.site = site
        option.choice.production = production
        option.support = support
        return 0


cdef class Engine:
    def __init__(self, Corpus corpus, Watch watch):
        self.corpus = corpus
        self.watch = watch

    cdef int count(self, Path path, int64_t floor, Tally tally) except -1 nogil:
        with gil:
            raise NotImplementedError

    cdef int prepare(self, Path path, const Option* children, size_t count) except -1 nogil:
        return 0

    cdef int enter(self, Path path, size_t index) except -1 nogil:
        with gil:
            raise NotImplementedError

    cdef void leave(self, Path path) noexcept nogil:
        pass

    cdef int measure(self, Path path, int64_t* supports) except -1 nogil:
        with gil:
            raise NotImplementedError


def hash_texts(list texts):
    hashes = numpy.empty(len(texts), "uint64")
    cdef uint64_t* out = <uint64_t*>data_of(hashes, 8)
    for index in range(len(texts)):
        out[index] = hash_text(texts[index])
    return hashes
