from motifd.kernels.msp.tree cimport Tree


cdef tuple find_phrase(Tree tree, phrase)
