"""A hash map from 64-bit keys to non-zero 32-bit values. A zeroed one is empty; free `slots`."""

from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free

from motifd.kernels.memory cimport allocate_zeroed, mix


cdef packed struct Slot:
    uint64_t key
    uint32_t value  # 0 in a free slot

ctypedef struct Map:
    Slot* slots
    size_t size
    size_t capacity  # a power of two


cdef inline uint64_t pair(uint32_t high, uint32_t low) noexcept nogil:
    return <uint64_t>high << 32 | low


cdef inline Slot* slot_for(const Map* table, uint64_t key) noexcept nogil:
    cdef size_t at = mix(key) & (table.capacity - 1)
    while table.slots[at].value and table.slots[at].key != key:
        at = (at + 1) & (table.capacity - 1)
    return &table.slots[at]


cdef inline uint32_t look_up(const Map* table, uint64_t key) noexcept nogil:
    """0 if the key is absent."""
    return slot_for(table, key).value if table.capacity else 0


cdef inline uint32_t set_default(Map* table, uint64_t key, uint32_t value) except 0 nogil:
    """The key's value, which becomes `value` if it had none."""
    if 3 * table.size >= 2 * table.capacity:
        _enlarge(table)
    cdef Slot* slot = slot_for(table, key)
    if not slot.value:
        slot.key = key
        slot.value = value
        table.size += 1
    return slot.value


cdef inline int _enlarge(Map* table) except -1 nogil:
    cdef Map old = table[0]
    cdef size_t at, capacity = max(2 * old.capacity, <size_t>256)
    table.slots = <Slot*>allocate_zeroed(capacity, sizeof(Slot))
    table.capacity = capacity
    for at in range(old.capacity):
        if old.slots[at].value:
            slot_for(table, old.slots[at].key)[0] = old.slots[at]
    free(old.slots)
    return 0
