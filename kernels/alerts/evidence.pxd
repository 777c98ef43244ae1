"""The statistical tests. Each gives a surprise: the log of a likelihood ratio, for which chance
alone passes s about once in exp(s) trials.
"""

from libc.math cimport log, sqrt


# The gaps between the occurrences of something, in records or in seconds.
ctypedef struct Gaps:
    float count
    float total
    float squares
    float longest


cdef inline void add_gap(Gaps* gaps, double gap) noexcept nogil:
    gaps.count += 1
    gaps.total += gap
    gaps.squares += gap * gap
    gaps.longest = max(gaps.longest, gap)


cdef inline void add_gaps(Gaps* gaps, const Gaps* more) noexcept nogil:
    gaps.count += more.count
    gaps.total += more.total
    gaps.squares += more.squares
    gaps.longest = max(gaps.longest, more.longest)


cdef inline void clear(Gaps* gaps) noexcept nogil:
    gaps.count = gaps.total = gaps.squares = gaps.longest = 0


cdef inline bint fade(Gaps* gaps, double memory) noexcept nogil:
    """Halve the weight of the past, once there are plenty of gaps and they span the memory."""
    if gaps.count < 512 or gaps.total < memory:
        return False
    gaps.count /= 2
    gaps.total /= 2
    gaps.squares /= 2
    gaps.longest *= 0.9
    return True


cdef inline double rate(const Gaps* gaps) noexcept nogil:
    return gaps.count / gaps.total if gaps.total > 0 else 0


cdef inline double dispersion(const Gaps* gaps) noexcept nogil:
    """The gaps' variance over their squared mean: 0 for a clock, 1 for chance, more for bursts."""
    if gaps.total <= 0:
        return 1
    return max(0, <double>gaps.squares * gaps.count / (<double>gaps.total * gaps.total) - 1)


cdef inline double likelihood(double hits, double trials) noexcept nogil:
    """The log likelihood of a binomial sample at its own rate."""
    if not 0 < hits < trials:
        return 0
    return hits * log(hits / trials) + (trials - hits) * log(1 - hits / trials)


cdef inline double odds_ratio(const Gaps* usual, const Gaps* run) noexcept nogil:
    cdef double before = (usual.count + 0.5) / (max(0, usual.total - usual.count) + 0.5)
    return run.count / (max(0, run.total - run.count) + 0.5) / before


cdef inline double surprise_of_run(const Gaps* usual, const Gaps* run) noexcept nogil:
    """The G-test of two shares, discounted if the usual occurrences come in bursts."""
    cdef double apart = likelihood(usual.count, usual.total) + likelihood(run.count, run.total)
    cdef double together = likelihood(usual.count + run.count, usual.total + run.total)
    return (apart - together) / max(1, dispersion(usual))


cdef inline double surprise_of_debut(double absence, const Gaps* run) noexcept nogil:
    """That every occurrence after the first falls in so short a last part of the stream."""
    return run.count * log(1 + absence / (run.total + 1))


cdef inline double surprise_of_silence(const Gaps* usual, double gap) noexcept nogil:
    """That the gap has the scale of the usual ones, taken as gamma distributed.

    Nothing short of twice the longest known gap is a surprise. The dispersion is set at the high
    end of what so few gaps allow, and even a clock is granted some jitter.
    """
    if usual.total <= 0 or gap <= 2 * usual.longest:
        return 0
    cdef double count = usual.count, times = gap * rate(usual)
    cdef double seen = dispersion(usual)
    cdef double spread = max(0.125, seen * (1 + 3 / sqrt(count)), min(1, seen * (1 + 60 / count)))
    return ((count + 1) * log((count + times) / (count + 1)) - log(times)) / spread
