cdef class Watch:
    def __cinit__(self):
        self.table, self.kept = Table(), {}
