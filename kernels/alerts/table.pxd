"""What is remembered of each cue, in a table of bounded size."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from motifd.kernels.alerts.evidence cimport Gaps

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void* address) noexcept nogil

cdef enum:
    WAYS = 8
    LEASE = 64  # records for each occurrence so far
    LONGEST_LEASE = 64 * LEASE
    REGULAR_LEASE = 1 << 16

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
    float drag  # what each record takes off the score; 0 until it is next needed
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

    cdef int admit(self, uint64_t key, int64_t record, Cue** cue) except -1 nogil
    cdef int widen(self) except -1 nogil
    cdef int start_forgetting(self) except -1 nogil
    cdef void forget(self, uint64_t key) noexcept nogil
    cdef bint was_forgotten(self, uint64_t key) noexcept nogil
    cdef size_t size(self) noexcept nogil
    cdef dict save(self)
    cdef int restore(self, dict snapshot) except -1


cdef inline size_t place_of(Table table, uint64_t key) noexcept nogil:
    return key >> 34 & (table.width - 1)


cdef inline int64_t way_of(const Bucket* bucket, uint64_t key) noexcept nogil:
    """-1 if it is not there. It has no branch to mispredict."""
    cdef const uint64_t* keys = <const uint64_t*>&bucket.keys
    return (
        (keys[0] == key) + 2 * (keys[1] == key) + 3 * (keys[2] == key) + 4 * (keys[3] == key)
        + 5 * (keys[4] == key) + 6 * (keys[5] == key) + 7 * (keys[6] == key) + 8 * (keys[7] == key)
    ) - 1


cdef inline Cue* find(Table table, uint64_t key) noexcept nogil:
    cdef size_t place = place_of(table, key)
    cdef int64_t way = way_of(&table.buckets[place], key)
    return NULL if way < 0 else &table.cues[place * WAYS + way]


cdef inline int enter(
    Table table, const uint64_t* keys, size_t count, int64_t record, Cue** cues
) except -1 nogil:
    """Find or make the cue of each key, and renew its lease."""
    cdef size_t place, i
    cdef int64_t way
    for i in range(count if table.forgotten else 0):  # a full table is larger than the cache
        prefetch(table.buckets[place_of(table, keys[i])].keys)
        prefetch(table.buckets[place_of(table, keys[i])].leases)
        prefetch(table.forgotten + 2 * (keys[i] >> 48))
    i = 0
    while i < count:
        place = place_of(table, keys[i])
        way = way_of(&table.buckets[place], keys[i])
        if way >= 0:
            cues[i] = &table.cues[place * WAYS + way]
            if table.forgotten:
                table.buckets[place].leases[way] = record + lease_of(cues[i])
            i += 1
        else:
            i = i + 1 if table.admit(keys[i], record, &cues[i]) else 0
    return 0


cdef inline int64_t lease_of(const Cue* cue) noexcept nogil:
    if cue.example >= 0 or cue.standing == RISEN:
        return REGULAR_LEASE
    return min(<int64_t>LONGEST_LEASE, LEASE * (1 + <int64_t>(cue.usual.count + cue.run.count)))
