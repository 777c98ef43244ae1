"""Numbers 64-bit keys from 0, in the order they come. A zeroed table is empty and ready."""

from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free

from motifd.kernels.memory cimport allocate_zeroed, reallocate


cdef enum:
    ABSENT = 0x7FFFFFFF

ctypedef struct Table:
    uint64_t* keys     # by number
    uint32_t* homes    # by number: its slot
    uint32_t* slots    # a slot is in use only if the number in it points back, so none is cleared
    size_t size        # setting it to 0 empties the table
    size_t capacity    # a power of two; there are twice as many slots


cdef inline uint64_t pair(uint32_t high, uint32_t low) noexcept nogil:
    return <uint64_t>high << 32 | low


cdef inline bint _in_use(const Table* table, size_t slot) noexcept nogil:
    return table.slots[slot] < table.size and table.homes[table.slots[slot]] == slot


cdef inline size_t _probe(const Table* table, uint64_t key) noexcept nogil:
    cdef size_t mask = 2 * table.capacity - 1
    cdef size_t slot = ((key ^ key >> 29) * 0x9E3779B97F4A7C15ULL >> 32) & mask
    while _in_use(table, slot) and table.keys[table.slots[slot]] != key:
        slot = (slot + 1) & mask
    return slot


cdef inline void _append(Table* table, size_t slot, uint64_t key) noexcept nogil:
    table.keys[table.size] = key
    table.homes[table.size] = slot
    table.slots[slot] = table.size
    table.size += 1


cdef inline int _widen(Table* table) except -1 nogil:
    cdef size_t index, size = table.size, capacity = max(<size_t>16, 2 * table.capacity)
    table.keys = <uint64_t*>reallocate(table.keys, capacity, sizeof(uint64_t))
    table.homes = <uint32_t*>reallocate(table.homes, capacity, sizeof(uint32_t))
    cdef void* slots = allocate_zeroed(2 * capacity, sizeof(uint32_t))
    free(table.slots)
    table.slots = <uint32_t*>slots
    table.capacity = capacity
    table.size = 0
    for index in range(size):
        _append(table, _probe(table, table.keys[index]), table.keys[index])
    return 0


cdef inline uint32_t find(const Table* table, uint64_t key) noexcept nogil:
    """The key's number, or ABSENT."""
    if table.size == 0:
        return ABSENT
    cdef size_t slot = _probe(table, key)
    return table.slots[slot] if _in_use(table, slot) else <uint32_t>ABSENT


cdef inline int number(Table* table, uint64_t key) except -1 nogil:
    """The key's number. It is new if it equals the size before the call."""
    if table.size == table.capacity:
        _widen(table)
    cdef size_t slot = _probe(table, key)
    if not _in_use(table, slot):
        _append(table, slot, key)
    return table.slots[slot]


cdef inline void release(Table* table) noexcept nogil:
    free(table.keys)
    free(table.homes)
    free(table.slots)
