"""Builds formulas, dropping what is plainly redundant so that long sequences give short ones."""

from libc.stdlib cimport free

from motifd.kernels.grammar.fast.table cimport find, number, pair, release
from motifd.kernels.memory cimport push_uint32


cdef enum:
    LOOK_BACK = 256  # how far along a chain of like gates a repeat is sought


cdef class Circuit:
    def __init__(self):
        number(&self.gates, pair(ALWAYS, ALWAYS))
        push_uint32(&self.simplest, ALWAYS)

    def __dealloc__(self):
        release(&self.values)
        release(&self.literals)
        release(&self.gates)
        free(self.simplest.data)

    cdef int literal(self, uint32_t production, uint64_t values) except -1 nogil:
        return number(&self.literals, pair(production, number(&self.values, values)))

    cdef uint32_t find_literal(self, uint32_t production, uint64_t values) noexcept nogil:
        return find(&self.literals, pair(production, find(&self.values, values)))

    cdef int needing(self, uint32_t formula, uint32_t literal) except -1 nogil:
        return _join(self, formula, NEEDS | literal)

    cdef int either(self, uint32_t one, uint32_t other) except -1 nogil:
        if one == other or one == ALWAYS or other == ALWAYS:
            return min(one, other)
        cdef uint32_t later = max(one, other), earlier = min(one, other)
        cdef Gate gate = gate_of(&self.gates, later)
        if gate.right & NEEDS and gate.left == earlier:
            return earlier
        # Chains run down the left, so an `either` goes there if there is one.
        if gate.right & NEEDS and not gate_of(&self.gates, earlier).right & NEEDS:
            return _join(self, earlier, later)
        return _join(self, later, earlier)


cdef int _join(Circuit circuit, uint32_t left, uint32_t right) except -1 nogil:
    cdef uint32_t formula = number(&circuit.gates, pair(left, right))
    if formula == circuit.simplest.size:
        push_uint32(&circuit.simplest, left if _has(&circuit.gates, left, right) else formula)
    return circuit.simplest.data[formula]


cdef bint _has(const Table* gates, uint32_t formula, uint32_t right) noexcept nogil:
    """Whether `formula` is a chain of gates of `right`'s kind that holds it already."""
    cdef Gate gate
    cdef int _
    for _ in range(LOOK_BACK):
        gate = gate_of(gates, formula)
        if formula == right or gate.right == right:
            return True
        if formula == ALWAYS or (gate.right ^ right) & NEEDS:
            return False
        formula = gate.left
    return False
