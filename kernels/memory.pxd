"""Raw memory for the kernels: checked allocation, growable vectors and numpy's doorstep.

Everything here is inline, so there is no module to import. Blocks come from the C heap and go
back with `free`. A failed allocation raises MemoryError and leaves the old block as it was.
"""

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBuffer_Release, PyObject_GetBuffer
)
from libc.stdint cimport SIZE_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, realloc
from libc.string cimport memcpy


# A zeroed vector is empty and ready for use, as any field of a new cdef class is.
ctypedef struct ByteVector:
    uint8_t* data
    size_t size
    size_t capacity

ctypedef struct UInt32Vector:
    uint32_t* data
    size_t size
    size_t capacity

ctypedef struct Int64Vector:
    int64_t* data
    size_t size
    size_t capacity


cdef inline int out_of_memory() except -1 nogil:
    with gil:
        raise MemoryError()


cdef inline void* reallocate(void* block, size_t count, size_t item_size) except NULL nogil:
    """Resize `block`, which may be NULL, to exactly `count` items. Never returns NULL."""
    if count > SIZE_MAX // item_size:
        out_of_memory()
    block = realloc(block, count * item_size if count else 1)
    if block == NULL:
        out_of_memory()
    return block


cdef inline void* allocate(size_t count, size_t item_size) except NULL nogil:
    return reallocate(NULL, count, item_size)


cdef inline void* allocate_zeroed(size_t count, size_t item_size) except NULL nogil:
    cdef void* block = calloc(count if count else 1, item_size)
    if block == NULL:
        out_of_memory()
    return block


cdef inline void* grow(
    void* block, size_t* capacity, size_t needed, size_t item_size
) except NULL nogil:
    """Return `block` with room for `needed` items, in amortised constant time for each."""
    if needed <= capacity[0] and block != NULL:
        return block
    needed = max(needed, capacity[0] + capacity[0] // 2 + 16)
    block = reallocate(block, needed, item_size)
    capacity[0] = needed
    return block


cdef inline int reserve_bytes(ByteVector* vector, size_t extra) except -1 nogil:
    """Make room for `extra` more items. Like its siblings, it leaves `size` alone."""
    vector.data = <uint8_t*>grow(vector.data, &vector.capacity, vector.size + extra, 1)
    return 0


cdef inline int reserve_uint32(UInt32Vector* vector, size_t extra) except -1 nogil:
    vector.data = <uint32_t*>grow(vector.data, &vector.capacity, vector.size + extra, 4)
    return 0


cdef inline int reserve_int64(Int64Vector* vector, size_t extra) except -1 nogil:
    vector.data = <int64_t*>grow(vector.data, &vector.capacity, vector.size + extra, 8)
    return 0


cdef inline int push_bytes(ByteVector* vector, const void* source, size_t count) except -1 nogil:
    if count:
        reserve_bytes(vector, count)
        memcpy(vector.data + vector.size, source, count)
        vector.size += count
    return 0


cdef inline int push_uint32(UInt32Vector* vector, uint32_t value) except -1 nogil:
    if vector.size == vector.capacity:
        reserve_uint32(vector, 1)
    vector.data[vector.size] = value
    vector.size += 1
    return 0


cdef inline int push_int64(Int64Vector* vector, int64_t value) except -1 nogil:
    if vector.size == vector.capacity:
        reserve_int64(vector, 1)
    vector.data[vector.size] = value
    vector.size += 1
    return 0


cdef inline void* data_of(object array, size_t item_size) except? NULL:
    """The first item of a contiguous array. Good for as long as the caller holds `array`."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    cdef void* data = view.buf
    cdef size_t found = view.itemsize
    PyBuffer_Release(&view)
    if found != item_size:
        raise TypeError(f"expected an array of {item_size}-byte items, not {found}-byte ones")
    return data


cdef inline object to_array(const void* data, size_t count, object dtype):
    """Copy `count` items into a new numpy array of `dtype`, such as "uint32"."""
    import numpy
    array = numpy.empty(count, dtype)
    cdef size_t item_size = array.itemsize
    if count:
        memcpy(data_of(array, item_size), data, count * item_size)
    return array


cdef inline void* from_array(object array, size_t item_size) except NULL:
    """Copy a contiguous array into a new block, which the caller owns."""
    cdef const void* data = data_of(array, item_size)
    cdef size_t count = len(array)
    cdef void* block = allocate(count, item_size)
    if count:
        memcpy(block, data, count * item_size)
    return block


cdef inline uint64_t mix(uint64_t value) noexcept nogil:
    """SplitMix64's finaliser, a bijection. Stored ids depend on it, so it must never change."""
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9ULL
    value = (value ^ (value >> 27)) * 0x94D049BB133111EBULL
    return value ^ (value >> 31)
