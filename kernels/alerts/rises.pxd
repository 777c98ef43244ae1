"""Turning a surprising run into one incident: something new, or a surge."""

from motifd.kernels.alerts.table cimport Cue
from motifd.kernels.alerts.watch cimport Watch


cdef int consider_rise(Watch watch, size_t strongest, double surprise, Cue* risen) except -1 nogil
