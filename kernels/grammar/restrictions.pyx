"""An engine lists only the choices that it saw. Where a site has a share, any other is as good."""

from libc.stdlib cimport bsearch, free, qsort

from motifd.kernels.grammar.engine cimport NO_SITE, Option, Shape, Site, compare_choices, packed
from motifd.kernels.memory cimport from_array, push_uint32

from motifd.kernels.grammar import limits
from motifd.kernels.grammar.engine import Runaway

cdef double MOST_VALUES = limits.RESULTS


class TooManyValues(Runaway):
    """Every combination of a production's variables would have to be listed."""


def too_many_values(bias, production):
    return TooManyValues(
        f"bias {bias.name}: `{bias.productions[production]}` stands for more than "
        f"{limits.RESULTS:,} choices; use fewer variables or smaller sets"
    )


cdef class Restrictions:
    def __init__(self, Path path, masks):
        self.path = path
        self.tally = Tally()
        self.masks = <uint64_t*>from_array(masks, 8)
        self.alphabet = len(masks)

    def __dealloc__(self):
        free(self.masks)
        for index in range(64):
            free(self.members[index].data)

    cdef int collect(self, Engine engine, int64_t floor, Tally out) except -1 nogil:
        cdef const Site* sites = self.path.sites
        cdef int64_t* shares = self.tally.shares
        cdef uint32_t offer, site = self.path.steps[self.path.depth].open
        cdef const Option* option
        cdef bint is_sorted = False
        cdef size_t index
        while site != NO_SITE:
            shares[site] = 0
            site = sites[site].next
        self.tally.size = 0
        engine.count(self.path, floor, self.tally)
        for index in range(self.tally.size):
            option = &self.tally.options[index]
            if shares[option.choice.site] < floor <= shares[option.choice.site] + option.support:
                self.offer(&option.choice, shares[option.choice.site] + option.support, out)
        site = self.path.steps[self.path.depth].open
        while site != NO_SITE:
            if shares[site] >= floor:
                if self.tally.size and not is_sorted:
                    qsort(self.tally.options, self.tally.size, sizeof(Option), compare_choices)
                    is_sorted = True
                for offer in range(sites[site].first_offer, sites[site].last_offer):
                    self.offer_all(site, self.path.space.offers[offer], floor, out)
            site = sites[site].next
        return 0

    cdef int offer_all(
        self, uint32_t site, uint32_t production, int64_t floor, Tally out
    ) except -1 nogil:
        """Offer the production for each combination of values."""
        cdef const Shape* shape = &self.path.space.shapes[production]
        cdef const UInt32Vector* ranges[8]
        cdef const Option* listed = NULL
        cdef Choice choice
        cdef double combinations = 1
        cdef size_t combination, rest
        cdef uint32_t variable, token
        cdef int64_t support
        for variable in range(shape.variables):
            ranges[variable] = self.members_of(shape.sets[variable])
            combinations *= ranges[variable].size
        if combinations > MOST_VALUES:
            with gil:
                raise too_many_values(self.path.space.bias, production)
        choice.site, choice.production = site, production
        for combination in range(<size_t>combinations):
            choice.values, rest = 0, combination
            for variable in range(shape.variables):
                token = ranges[variable].data[rest % ranges[variable].size]
                choice.values |= packed(token, variable, shape.variables)
                rest //= ranges[variable].size
            if self.tally.size:
                listed = <const Option*>bsearch(
                    &choice, self.tally.options, self.tally.size, sizeof(Option), compare_choices
                )
            support = self.tally.shares[site] + (listed.support if listed else 0)
            if support >= floor:
                self.offer(&choice, support, out)
        return 0

    cdef UInt32Vector* members_of(self, uint64_t bit) except NULL nogil:
        cdef size_t token, index = 0
        while bit >> index != 1:
            index += 1
        if not self.enumerated & bit:
            self.enumerated |= bit
            for token in range(self.alphabet):
                if self.masks[token] & bit:
                    push_uint32(&self.members[index], token)
        return &self.members[index]

    cdef inline int offer(self, const Choice* choice, int64_t support, Tally out) except -1 nogil:
        """Deletions at one site are made by rising value, so that each set of them is met once."""
        cdef const Choice* last = &self.path.steps[self.path.depth].choice
        if choice.site != last.site or choice.values > last.values:
            out.add(choice.site, choice.production, choice.values, support)
        return 0
