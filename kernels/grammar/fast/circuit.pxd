"""Formulas that say which productions a match needs, with equal parts stored once.

A *literal* is one `select` or `delete` production with values for its variables. A formula is a
gate: ALWAYS, a formula and a literal, or either of two formulas. A gate follows its inputs.
"""

from libc.stdint cimport uint32_t, uint64_t

from motifd.kernels.grammar.fast.table cimport Table
from motifd.kernels.memory cimport UInt32Vector


cdef enum:
    ALWAYS = 0
    NEEDS = 0x40000000  # in `Gate.right`: the rest of it is a literal, not a gate

ctypedef struct Gate:
    uint32_t left
    uint32_t right


cdef class Circuit:
    cdef Table values           # packed values of variables
    cdef Table literals         # (production, number in `values`)
    cdef Table gates            # (left, right)
    cdef UInt32Vector simplest  # by gate: itself, or an input that means the same

    cdef int literal(self, uint32_t production, uint64_t values) except -1 nogil
    cdef uint32_t find_literal(self, uint32_t production, uint64_t values) noexcept nogil
    cdef int needing(self, uint32_t formula, uint32_t literal) except -1 nogil
    cdef int either(self, uint32_t one, uint32_t other) except -1 nogil


cdef inline Gate gate_of(const Table* gates, uint32_t formula) noexcept nogil:
    return Gate(gates.keys[formula] >> 32, <uint32_t>gates.keys[formula])
