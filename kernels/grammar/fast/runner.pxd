"""Runs an automaton over tokens, following all its paths at once."""

from libc.stdint cimport uint32_t, uint64_t

from motifd.kernels.grammar.fast.circuit cimport Circuit
from motifd.kernels.grammar.fast.table cimport ABSENT, Table
from motifd.kernels.memory cimport UInt32Vector


ctypedef struct Test:     # a token passes if any of the three holds
    uint64_t mask
    uint32_t token        # or ABSENT
    uint32_t same_as      # or ABSENT

ctypedef struct State:    # as in automata.py
    Test test
    bint binds
    uint32_t production   # or ABSENT
    uint32_t variables
    uint32_t depths[8]
    uint32_t first_edge   # its edges end where the next state's begin

ctypedef struct Edge:
    uint32_t target       # ABSENT accepts
    uint32_t first_report  # its productions in `reports` end where the next edge's begin

ctypedef struct Tables:
    State* states
    Edge* edges
    uint32_t* reports
    uint32_t start        # a state that is only left, never entered


cdef class Machine:
    """An automaton, laid out for a Runner."""
    cdef Tables tables


cdef class Runner:
    """Each path carries a value. With a circuit, that is the formula of the productions it needs.

    Without one it is any number, and of two paths that meet the lesser is kept.
    """
    cdef Circuit circuit
    cdef const uint64_t* masks
    cdef const Tables* tables
    cdef Table stacks          # values of variables: (the stack beneath, token)
    cdef Table threads         # (state, stack) of each path
    cdef UInt32Vector carried  # by thread
    cdef UInt32Vector passing  # the threads whose state accepts a token: state, stack, value
    cdef uint32_t accepted     # the value of the paths that end here, or ABSENT

    cdef void reset(self, const Tables* tables) noexcept nogil
    cdef int start(self, uint32_t value) except -1 nogil  # adds a path that begins here
    cdef int read(self, uint32_t token) except -1 nogil


cdef Test test_of(object state) except *


cdef inline bint passes(const Test* test, uint32_t token, const uint64_t* masks) noexcept nogil:
    """Leaves `same_as` to the caller."""
    return token == test.token or masks[token] & test.mask != 0


cdef inline uint32_t or_absent(object value) except? 0:
    return ABSENT if value is None or value < 0 else value
