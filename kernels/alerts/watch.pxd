"""The detector's state, and the judgements of a cue that several of its parts make."""

from libc.math cimport log, sqrt
from libc.stdint cimport int64_t

from motifd.kernels.alerts.cues cimport Outline
from motifd.kernels.alerts.evidence cimport dispersion, odds_ratio, rate
from motifd.kernels.alerts.incidents cimport Incidents
from motifd.kernels.alerts.pulse cimport SECOND, Pulse, Volume
from motifd.kernels.alerts.table cimport KNOWN, NOVEL, Cue, Table

cdef enum:
    SHIFT = 4  # the growth in its odds that a cue's score is tuned to
    RAISED_SCORE = 4
    REGULAR = 12  # gaps, from which on a cue can fall silent


ctypedef struct State:
    Incidents incidents
    Pulse stamps
    Pulse arrivals
    Volume volume
    int64_t records
    int64_t trials  # the cues of all those records
    int64_t linked  # the records that had a context
    double linked_lately  # their share among the last few hundred
    int64_t debuts  # the cues that had never been seen
    double bar_excess  # the log of the trials for each record
    double debut_credit  # debuts are fewer than trials, so they need this much less surprise
    int64_t record  # the present one
    int64_t time  # its stamp
    int64_t swept  # the record of the last regular sweep
    int64_t swept_arrival
    int64_t examples  # how many are kept
    int64_t pruned  # the record at which unused examples were last let go
    int64_t last_masked  # the time of the last record that was put down to an incident


cdef class Watch:
    cdef State state
    cdef Table table
    cdef dict kept  # an example's number -> its context and first keys, as bytes

    # These last only while records are observed.
    cdef list findings
    cdef list fresh_examples
    cdef double stream_bar  # the surprise that the stream as a whole needs
    cdef double bar  # and a cue
    cdef double factor
    cdef double repeats
    cdef Outline* outline  # of the present record
    cdef Cue** held  # its cues


cdef inline float drag_of(const Cue* cue) noexcept nogil:
    """From the high end of the shares that the usual gaps allow."""
    cdef double share = (cue.usual.count + sqrt(cue.usual.count) + 1) / cue.usual.total
    return log(1 + (SHIFT - 1) * min(1, share)) + 1e-6


cdef inline bint keeps_time(Watch watch, const Cue* cue) noexcept nogil:
    """Whether it comes by a timer of its own, not merely whenever records do."""
    return (
        cue.seconds.count >= REGULAR
        and dispersion(&cue.seconds) < 0.1
        and 1.5 * rate(&cue.seconds) < rate(&watch.state.stamps.gaps)
    )


cdef inline bint is_raised(Watch watch, const Cue* cue) noexcept nogil:
    """Whether its run is far enough above the usual to matter, should it prove no accident."""
    if cue.standing == NOVEL:
        return cue.run.total < cue.usual.total
    if cue.standing != KNOWN or cue.score < RAISED_SCORE or cue.run.count < watch.repeats:
        return False
    cdef double seconds = <double>(watch.state.time - cue.onset_time) / SECOND
    if keeps_time(watch, cue) and cue.run.count < 2 * seconds * rate(&cue.seconds):
        return False  # it is the rest that has slowed down
    # Near a share of 1, or while the clock skips a flood, odds can soar with nothing to tell.
    cdef double expected = rate(&cue.usual) * (watch.state.record - cue.onset)
    return cue.run.count >= 1.25 * expected and odds_ratio(&cue.usual, &cue.run) >= watch.factor
