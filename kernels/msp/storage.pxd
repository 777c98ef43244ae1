cdef class Storage:
    cdef list vectors
    cdef list numbers
    cdef size_t inherited  # bytes

    cdef int own(self, str name, void* vector, size_t item_size) except -1
    cdef int keep(self, str name, size_t* number) except -1
    cdef int inherit(self, Storage old) except -1
    cdef size_t nbytes(self) except? 0
    cdef dict save(self)
    cdef int restore(self, dict snapshot) except -1
