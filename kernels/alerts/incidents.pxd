"""The open incidents, and the clock that they adjust.

A record that holds a risen cue is put down to its incident: it raises no other cue's score, and
the clock skips it. So a flood neither makes its neighbours surge nor the rest seem silent.
"""

from libc.stdint cimport int64_t, uint64_t

from motifd.kernels.alerts.evidence cimport clear
from motifd.kernels.alerts.table cimport Cue, Standing, Table

cdef enum:
    MOST_INCIDENTS = 32
    NO_INCIDENT = -1
    WARM_UP = 100  # records, before the first alert; what begins in their first half is none
    TOP_SCORE = 12  # of a risen cue, so that a long surge takes no longer to end than a short one


ctypedef struct Incident:
    uint64_t key  # of the cue that stands for it; 0 marks a free place
    Standing cause  # NOVEL if it is new, KNOWN if it surges, SILENT if it has stopped
    int64_t onset  # the record at which it began
    int64_t opened  # and at which it was found
    int64_t lively  # the last record at which it was in full swing
    int64_t example
    int64_t masked  # how many records were put down to it
    double share  # of all records, which its cues usually had


ctypedef struct Incidents:
    Incident places[MOST_INCIDENTS]
    int64_t count
    int64_t origin  # the first record seen
    double clock  # counts records, as if there were no incidents
    double absent  # the share of the usual records that the clock does not see just now
    double unrest  # the recent candidates for an alert, fading
    int64_t unrest_at


cdef size_t open_incident(Incidents* incidents, Table table, Incident incident) noexcept nogil
cdef void add_share(Incidents* incidents, size_t place, double share) noexcept nogil
cdef void review(Incidents* incidents, Table table, int64_t record) noexcept nogil
cdef void unlearn(Cue* cue, double clock) noexcept nogil
cdef void note_unrest(Incidents* incidents, int64_t record) noexcept nogil
cdef double unrest_factor(const Incidents* incidents, int64_t record) noexcept nogil


cdef inline void drop_run(Cue* cue) noexcept nogil:
    clear(&cue.run)
    cue.score, cue.is_noted = 0, False


cdef inline void mask(Cue* cue, size_t place) noexcept nogil:
    drop_run(cue)
    cue.is_masked, cue.incident = True, place
