"""A corpus as its distinct formulas, each laid out to be evaluated alone."""

from libc.stdint cimport int64_t, uint32_t

from motifd.kernels.grammar.engine cimport Choice
from motifd.kernels.grammar.fast.circuit cimport Circuit
from motifd.kernels.grammar.fast.table cimport Table
from motifd.kernels.memory cimport UInt32Vector


ctypedef struct Literal:
    Choice choice
    uint32_t select       # which `select` site it belongs to, or ABSENT for a deletion

ctypedef struct Case:     # its gates are numbered from 1, after ALWAYS; the last is the formula
    int64_t weight
    size_t first_gate
    size_t first_literal  # in `used`; its gates name a literal by its place from there
    uint32_t gates
    uint32_t literals
    uint32_t words        # in a set of its literals and all the select sites


cdef class Cases:
    cdef Circuit circuit
    cdef Table formulas          # the gate in `circuit` of each case
    cdef Case* cases
    cdef size_t count
    cdef size_t capacity
    cdef UInt32Vector gates      # pairs
    cdef UInt32Vector used
    cdef UInt32Vector sources    # pairs: a sequence, and a case that it counts towards
    cdef Literal* literals
    cdef size_t literal_count
    cdef uint32_t* selects       # by site: which select site it is, or ABSENT
    cdef uint32_t* select_sites
    cdef size_t select_count
    cdef size_t most_gates, most_words, most_cells
