from motifd.kernels.text.shadow cimport At


cdef At match_timestamp(At* start, At floor, bint leading) noexcept nogil
