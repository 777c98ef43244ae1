from libc.stdlib cimport free
from libc.string cimport memset

from motifd.kernels.alerts.evidence cimport add_gap
from motifd.kernels.memory cimport allocate_zeroed, from_array, to_array

cdef enum:
    WIDEST = 4096
    FILTER_WORDS = 1 << 16
    FILTER_KEYS = 400_000  # then the older filter is emptied, and takes the next ones


cdef inline uint64_t filter_bits(uint64_t key) noexcept nogil:
    cdef uint64_t one = 1
    return one << (key >> 16 & 63) | one << (key >> 22 & 63) | one << (key >> 28 & 63)


cdef class Table:
    """A set-associative cache. It doubles up to WIDEST, and from then on the rarest cues go."""

    def __cinit__(self):
        self.buckets = <Bucket*>allocate_zeroed(1, sizeof(Bucket))
        self.cues = <Cue*>allocate_zeroed(WAYS, sizeof(Cue))
        self.width = 1

    def __dealloc__(self):
        free(self.buckets)
        free(self.cues)
        free(self.forgotten)

    cdef int admit(self, uint64_t key, int64_t record, Cue** cue) except -1 nogil:
        """Make a cue for the key. Returns 0 if instead the table grew, which moves them all."""
        cdef size_t way, weakest = 0, place = place_of(self, key)
        cdef Bucket* bucket = &self.buckets[place]
        for way in range(<size_t>WAYS):
            weakest = way if bucket.leases[way] < bucket.leases[weakest] else weakest
        if not bucket.keys[weakest]:
            self.count += 1
        elif self.width < WIDEST:
            return self.widen()
        elif self.forgotten == NULL:
            return self.start_forgetting()
        else:
            self.forget(bucket.keys[weakest])
        cue[0] = &self.cues[place * WAYS + weakest]
        memset(cue[0], 0, sizeof(Cue))
        cue[0].example = -1
        if self.was_forgotten(key):  # so it is not new, and it stayed away for about this long
            add_gap(&cue[0].usual, max(1, record + LEASE - bucket.leases[weakest]))
        bucket.keys[weakest], bucket.leases[weakest] = key, record + LEASE
        return 1

    cdef int widen(self) except -1 nogil:
        cdef size_t old, way, place, width = 2 * self.width
        cdef Bucket* buckets = <Bucket*>allocate_zeroed(width, sizeof(Bucket))
        cdef Cue* cues
        try:
            cues = <Cue*>allocate_zeroed(width * WAYS, sizeof(Cue))
            for old in range(self.width):
                for way in range(<size_t>WAYS):
                    place = old | (self.buckets[old].keys[way] >> 34 & self.width)
                    buckets[place].keys[way] = self.buckets[old].keys[way]
                    buckets[place].leases[way] = self.buckets[old].leases[way]
                    cues[place * WAYS + way] = self.cues[old * WAYS + way]
            free(self.cues)
            self.buckets, buckets = buckets, self.buckets
            self.cues, self.width = cues, width
        finally:
            free(buckets)
        return 0

    cdef int start_forgetting(self) except -1 nogil:
        """Until now no lease mattered, so none was renewed."""
        cdef size_t i
        cdef const Cue* cue
        self.forgotten = <uint64_t*>allocate_zeroed(2 * FILTER_WORDS, 8)
        for i in range(self.width * WAYS):
            cue = &self.cues[i]
            if cue.standing != UNSEEN:
                self.buckets[i // WAYS].leases[i % WAYS] = cue.last + lease_of(cue)
        return 0

    cdef void forget(self, uint64_t key) noexcept nogil:
        cdef size_t word, newer = self.forgotten_count // FILTER_KEYS % 2
        if self.forgotten_count % FILTER_KEYS == 0:
            for word in range(<size_t>FILTER_WORDS):
                self.forgotten[2 * word + newer] = 0
        self.forgotten[2 * (key >> 48) + newer] |= filter_bits(key)
        self.forgotten_count += 1

    cdef bint was_forgotten(self, uint64_t key) noexcept nogil:
        if self.forgotten == NULL:
            return False
        cdef uint64_t bits = filter_bits(key)
        cdef const uint64_t* words = self.forgotten + 2 * (key >> 48)
        return words[0] & bits == bits or words[1] & bits == bits

    cdef size_t size(self) noexcept nogil:
        cdef size_t filters = 16 * FILTER_WORDS if self.forgotten else 0
        return self.width * (sizeof(Bucket) + WAYS * sizeof(Cue)) + filters

    cdef dict save(self):
        cdef size_t[3] sizes = [self.width, self.count, self.forgotten_count]
        return {
            "sizes": to_array(sizes, 3, "uintp"),
            "buckets": to_array(self.buckets, self.width * sizeof(Bucket), "uint8"),
            "cues": to_array(self.cues, self.width * WAYS * sizeof(Cue), "uint8"),
            "forgotten": to_array(
                self.forgotten, 2 * FILTER_WORDS if self.forgotten else 0, "uint64"
            ),
        }

    cdef int restore(self, dict snapshot) except -1:
        """The table must be new."""
        width, count, forgotten_count = snapshot["sizes"].tolist()
        if len(snapshot["cues"]) != width * WAYS * sizeof(Cue):
            raise ValueError("the saved cues have another layout")
        free(self.buckets)
        free(self.cues)
        self.buckets, self.cues = NULL, NULL
        self.buckets = <Bucket*>from_array(snapshot["buckets"], 1)
        self.cues = <Cue*>from_array(snapshot["cues"], 1)
        if len(snapshot["forgotten"]):
            self.forgotten = <uint64_t*>from_array(snapshot["forgotten"], 8)
        self.width, self.count, self.forgotten_count = width, count, forgotten_count
        return 0
