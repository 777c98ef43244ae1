"""Grows patterns whose gaps are free, so that only a sequence's earliest match matters."""

from libc.stdint cimport uint32_t, uint64_t

from motifd.kernels.grammar.fast.chain_index cimport ChainIndex
from motifd.kernels.grammar.fast.growth cimport Growth


ctypedef struct Entry:     # a label's last occurrence in a sequence
    uint32_t sequence
    uint32_t position
    uint32_t after_previous  # one past its occurrence before that, or 0


cdef class SubsequenceIndex(ChainIndex):
    """Entries are in order of position, so those from a place on are the labels still to come."""
    cdef Entry* entries
    cdef uint32_t* entry_labels
    cdef uint32_t* first_entries  # by position: the first entry at or after it
    # If no sequence repeats a label, places and the ends of units count entries, not positions.
    cdef bint is_direct
    cdef bint is_pruned


cdef class Subsequences(Growth):
    """Unless the index is direct, a match is (entry, its parent's place) until it is entered."""
    cdef SubsequenceIndex chain
    cdef uint64_t* counts  # by label, in place of buckets; all 0 between grammars
