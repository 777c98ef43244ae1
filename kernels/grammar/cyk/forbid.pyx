"""The store of forbid sets. See forbid.pxd."""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memcmp, memset

from motifd.kernels.grammar.engine cimport compare_choices
from motifd.kernels.grammar.maps cimport pair
from motifd.kernels.memory cimport allocate_zeroed, grow, mix

cdef enum:
    MEMOS = 1 << 12


@cython.final
cdef class ForbidSets:
    def __cinit__(self):
        self.count = self.capacity = 2  # NO_PARSE and FREE list nothing
        self.sets = <Stored*>allocate_zeroed(2, sizeof(Stored))
        self.memos = <Memo*>allocate_zeroed(MEMOS, sizeof(Memo))
        self.rehash()

    def __dealloc__(self):
        free(self.choices)
        free(self.sets)
        free(self.buckets)
        free(self.memos)

    cdef uint32_t using(self, Choice choice) except 0 nogil:
        self.reserve(2)
        cdef Choice* out = self.choices + self.choice_count
        out[0] = out[1] = choice
        if self.sites[choice.site].deletes or choice.production == USED:
            return self.store(1)
        out[1].production, out[1].values = USED, 0
        return self.store(2)

    cdef uint32_t combine(self, uint32_t left, uint32_t right, bint both) except 0 nogil:
        if left > right:
            left, right = right, left
        cdef Memo* memo = &self.memos[(mix(pair(left, right)) + both) & (MEMOS - 1)]
        cdef uint32_t stamp = 2 * self.era + both
        if memo.left != left or memo.right != right or memo.stamp != stamp:
            memo.result = self.store(self.merge(left, right, both))
            memo.left, memo.right, memo.stamp = left, right, stamp
        return memo.result

    cdef void forget_since(self, size_t count) noexcept nogil:
        """Drop the newest sets. Each is the first in its bucket when its turn comes."""
        cdef const Stored* newest
        if self.count > count:
            self.era = (self.era + 1) & 0x7FFFFFFF
            if self.era == 0:
                memset(self.memos, 0, MEMOS * sizeof(Memo))
        while self.count > count:
            self.count -= 1
            newest = &self.sets[self.count]
            self.buckets[newest.hash & (self.bucket_count - 1)] = newest.older
            self.choice_count = newest.start

    cdef int merge(self, uint32_t left, uint32_t right, bint both) except -1 nogil:
        """Write the combination just past `choices`, and return its size."""
        self.reserve(self.sets[left].size + self.sets[right].size)
        cdef const Choice* a = self.choices + self.sets[left].start
        cdef const Choice* b = self.choices + self.sets[right].start
        cdef const Choice* a_end = a + self.sets[left].size
        cdef const Choice* b_end = b + self.sets[right].size
        cdef Choice* out = self.choices + self.choice_count
        cdef const Choice* least
        cdef bint in_both
        cdef int order, size = 0
        self.work += (a_end - a) + (b_end - b)
        while a < a_end or b < b_end:
            order = 1 if a == a_end else -1 if b == b_end else compare_choices(a, b)
            least = a if order <= 0 else b
            # The USED mark comes last, so a site that both sets use is still ahead in both.
            in_both = a < a_end and b < b_end and a.site == b.site
            if order == 0 or both != (in_both and not self.sites[least.site].deletes):
                out[size] = least[0]
                size += 1
            a += order <= 0
            b += order >= 0
        return size

    cdef int reserve(self, size_t count) except -1 nogil:
        self.choices = <Choice*>grow(
            self.choices, &self.choice_capacity, self.choice_count + count, sizeof(Choice)
        )
        return 0

    cdef uint32_t store(self, size_t size) except 0 nogil:
        """The number of the set that is written just past `choices`."""
        cdef const Choice* new = self.choices + self.choice_count
        cdef const Stored* old
        cdef uint64_t key = 0
        cdef size_t at
        if size == 0:
            return FREE
        for at in range(size):
            key = mix(key + pair(new[at].site, new[at].production)) ^ new[at].values
        key = <uint32_t>mix(key)
        cdef uint32_t* bucket = &self.buckets[key & (self.bucket_count - 1)]
        cdef uint32_t number = bucket[0]
        while number:
            old = &self.sets[number]
            if old.hash == key and old.size == size:
                if memcmp(self.choices + old.start, new, size * sizeof(Choice)) == 0:
                    return number
            number = old.older
        self.sets = <Stored*>grow(self.sets, &self.capacity, self.count + 1, sizeof(Stored))
        cdef Stored* added = &self.sets[self.count]
        added.start, added.size, added.hash, added.older = self.choice_count, size, key, bucket[0]
        bucket[0] = self.count
        self.choice_count += size
        self.count += 1
        if self.count > self.bucket_count:
            self.rehash()
        return self.count - 1

    cdef int rehash(self) except -1 nogil:
        cdef size_t number, count = max(4 * self.bucket_count, <size_t>256)
        cdef uint32_t* buckets = <uint32_t*>allocate_zeroed(count, 4)
        free(self.buckets)
        self.buckets, self.bucket_count = buckets, count
        for number in range(2, self.count):
            self.sets[number].older = buckets[self.sets[number].hash & (count - 1)]
            buckets[self.sets[number].hash & (count - 1)] = number
        return 0
