"""The stream as a whole against time: its pauses and its volume."""

from libc.math cimport exp, log, sqrt
from libc.stdint cimport int64_t

from motifd.kernels.alerts.evidence cimport Gaps, add_gap, fade, rate, surprise_of_silence

cdef enum:
    SECOND = 1_000_000
    FEWEST_BEATS = 10
    SHORTEST_LIFE = 5  # seconds. Whatever is over sooner was a replay, and may well end
    SHORTEST_OUTAGE = 10
    MEMORY_SECONDS = 7 * 86_400
    BLOCK_RECORDS = 50
    FEWEST_BLOCKS = 15
    LOUD_BLOCKS = 3
    BACKLOG_BLOCKS = 60  # after an outage, so many loud ones may be what had piled up


ctypedef struct Pulse:
    int64_t last  # the latest moment
    int64_t first
    Gaps gaps  # between distinct moments
    double active  # seconds so far, without the outages


# A block has at least BLOCK_RECORDS records and lasts at least a second.
ctypedef struct Volume:
    int64_t start  # of the open block
    int64_t records  # in it
    double blocks  # learned from, up to the memory
    double mean  # of the logs of their rates
    double variance
    int64_t loud  # blocks in a row that were far above the mean; below 0 while they are excused
    int64_t loud_since
    double loud_level  # the mean of the logs of their rates


cdef inline double outage(const Pulse* pulse, int64_t moment) noexcept nogil:
    """The surprise that nothing has come until this moment."""
    cdef double gap = <double>(moment - pulse.last) / SECOND
    if gap < SHORTEST_OUTAGE or not is_steady(pulse):
        return 0
    return surprise_of_silence(&pulse.gaps, gap)


cdef inline bint is_steady(const Pulse* pulse) noexcept nogil:
    return pulse.gaps.count >= FEWEST_BEATS and pulse.gaps.total >= SHORTEST_LIFE


cdef inline void beat(Pulse* pulse, int64_t moment, double bar) noexcept nogil:
    """An outage counts as a usual gap, but that the next must be longer to be one."""
    cdef double gap = <double>(moment - pulse.last) / SECOND
    if not pulse.first:
        pulse.first = pulse.last = moment
    elif gap > 0:
        if outage(pulse, moment) >= bar:
            pulse.gaps.longest *= 2
            gap = 1 / rate(&pulse.gaps)
        add_gap(&pulse.gaps, gap)
        fade(&pulse.gaps, MEMORY_SECONDS)
        pulse.last = moment
        pulse.active += gap


cdef inline void expect_backlog(Volume* volume) noexcept nogil:
    """Neither an outage nor the catching up says anything of the source's rate."""
    volume.start, volume.records, volume.loud = 0, 0, -BACKLOG_BLOCKS


cdef inline double usual_rate(
    const Pulse* pulse, const Volume* volume, double records
) noexcept nogil:
    """An outage may have stopped the records or only delayed them. The blocks show which."""
    cdef double if_stopped = records / pulse.active
    cdef double if_delayed = records * SECOND / (pulse.last - pulse.first)
    return min(if_stopped, max(if_delayed, exp(volume.mean))) if volume.blocks else if_stopped


cdef inline double swell(Volume* volume, int64_t moment, double factor, double bar) noexcept nogil:
    """Count a record. Returns the surprise if it ends a run of loud blocks, and else 0."""
    volume.records += 1
    if not volume.start:
        volume.start = moment
    if volume.records <= BLOCK_RECORDS or moment - volume.start < SECOND:
        return 0
    cdef double level = log(<double>(volume.records - 1) * SECOND / (moment - volume.start))
    cdef double excess = level - volume.mean, spread = sqrt(volume.variance + 0.02)
    if not volume.loud:
        volume.loud_since, volume.loud_level = volume.start, 0
    volume.start, volume.records = moment, 1
    cdef bint can_tell = volume.blocks >= (1 if volume.loud < 0 else FEWEST_BLOCKS)
    if can_tell and excess > max(log(factor), spread * sqrt(bar)):
        volume.loud += 1
        volume.loud_level += level / LOUD_BLOCKS
        if volume.loud < LOUD_BLOCKS:
            return 0
        volume.loud, volume.blocks = 0, 0  # the new level is learned afresh
        return LOUD_BLOCKS * ((volume.loud_level - volume.mean) / spread) ** 2 / 2
    volume.loud, volume.blocks = 0, min(volume.blocks + 1, 4096)
    volume.mean += excess / volume.blocks
    volume.variance += (excess * (level - volume.mean) - volume.variance) / volume.blocks
    return 0
