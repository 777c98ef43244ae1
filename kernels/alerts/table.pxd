"""What is remembered of each cue, in a table of bounded size."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from motifd.kernels.alerts.evidence cimport Gaps

cdef enum:
    WAYS = 8

cdef enum Standing:
    UNSEEN  # just made
    NOVEL  # never seen before its present run
    KNOWN
    RISEN  # part of an open incident: new, or surging
    SILENT  # overdue, and already accounted for


ctypedef struct Cue:
    int64_t last  # the last record that held it
    double seen_at  # the detector's clock then
    double active_at  # the stream's active seconds then
    int64_t last_time
    Gaps usual  # on the clock, before the run. A novel cue's is the one gap of its absence
    Gaps run  # since the score was last 0
    Gaps seconds
    float score  # the cumulative sum of the evidence for a higher rate
    float drag  # what each record takes off the score
    int64_t onset  # the record that began the run, or at which it was found silent; else -1
    int64_t onset_time
    int64_t first_time
    int64_t example  # a record that held it, kept once it is regular; else -1
    uint8_t standing
    uint8_t incident  # the place of its incident, while it is RISEN or masked
    uint8_t strikes  # its past surges; each makes the next need more evidence
    uint8_t is_noted  # its run has been counted as unrest
    uint8_t is_missed  # and so has its present silence
    uint8_t is_masked  # an incident's records hold it, so it is not scored while that is open


ctypedef struct Bucket:
    uint64_t keys[WAYS]  # 0 marks a free place
    int64_t leases[WAYS]  # in a full table, the one whose lease ends first makes room


cdef class Table:
    cdef Bucket* buckets
    cdef Cue* cues  # WAYS for each bucket
    cdef size_t width  # the number of buckets, a power of two
    cdef size_t count
    cdef uint64_t* forgotten  # two Bloom filters, of the keys that made room; NULL until one has
    cdef size_t forgotten_count

    cdef Cue* find(self, uint64_t key) noexcept nogil
    cdef int enter(self, uint64_t key, int64_t record, Cue** cue) except -1 nogil
    cdef int widen(self) except -1 nogil
    cdef int forget(self, uint64_t key) except -1 nogil
    cdef bint was_forgotten(self, uint64_t key) noexcept nogil
    cdef size_t size(self) noexcept nogil
    cdef dict save(self)
    cdef int restore(self, dict snapshot) except -1
