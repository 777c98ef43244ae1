"""Frees, measures, saves and restores the vectors that a part of the structure declares."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from libc.stdlib cimport free
from libc.string cimport memcpy

from motifd.kernels.memory cimport from_array

import numpy as np


ctypedef struct AnyVector:
    void* data
    size_t size, capacity


@cython.final
cdef class View:
    """A read-only buffer over a vector, which keeps the vector's owner alive."""

    cdef Storage owner
    cdef void* data
    cdef size_t size

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        PyBuffer_FillInfo(buffer, self, self.data, self.size, True, flags)


@cython.no_gc_clear
cdef class Storage:
    def __cinit__(self):
        self.vectors = []
        self.numbers = []

    def __dealloc__(self):
        for _, address, _ in self.vectors or ():
            free((<AnyVector*><size_t>address).data)

    cdef int own(self, str name, void* vector, size_t item_size) except -1:
        """Take charge of a vector that is a field of self. One with no name is never saved."""
        self.vectors.append((name, <size_t>vector, item_size))
        return 0

    cdef int keep(self, str name, size_t* number) except -1:
        """Include a field of self in snapshots."""
        self.numbers.append((name, <size_t>number))
        return 0

    cdef int inherit(self, Storage old) except -1:
        """Take over the memory of the object that self replaces, unless that hardly used it.

        The process then keeps a level size, where freeing and refilling would make it swing.
        """
        cdef AnyVector* mine
        cdef AnyVector* theirs
        for (_, address, item_size), (_, old_address, _) in zip(self.vectors, old.vectors):
            mine, theirs = <AnyVector*><size_t>address, <AnyVector*><size_t>old_address
            if mine.size < theirs.size and theirs.capacity <= 2 * theirs.size:
                self.inherited += theirs.size * item_size
                if mine.size:
                    memcpy(theirs.data, mine.data, mine.size * item_size)
                theirs.size = mine.size
                mine[0], theirs[0] = theirs[0], mine[0]
        return 0

    cdef size_t nbytes(self) except? 0:
        """The bytes in use. Spare capacity is address space that has not been touched."""
        cdef size_t total = 0
        for _, address, item_size in self.vectors:
            total += (<AnyVector*><size_t>address).size * item_size
        return max(total, self.inherited)

    cdef dict save(self):
        cdef AnyVector* vector
        cdef View view
        snapshot = {}
        for name, address in self.numbers:
            snapshot[name] = np.array([(<size_t*><size_t>address)[0]], np.int64)
        for name, address, item_size in self.vectors:
            vector = <AnyVector*><size_t>address
            if name:
                view = View()
                view.owner, view.data, view.size = self, vector.data, vector.size * item_size
                snapshot[name] = np.frombuffer(view, np.uint32)
        return snapshot

    cdef int restore(self, dict snapshot) except -1:
        cdef AnyVector* vector
        cdef void* data
        for name, address in self.numbers:
            (<size_t*><size_t>address)[0] = snapshot[name][0]
        for name, address, item_size in self.vectors:
            vector = <AnyVector*><size_t>address
            if name:
                array = snapshot.pop(name)  # or all would be in memory twice
                data = from_array(array, 4)
                free(vector.data)
                vector.data = data
                vector.size = vector.capacity = array.nbytes // item_size
        return 0
