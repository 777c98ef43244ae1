from libc.math cimport fabs
from libc.stdint cimport uint8_t

from motifd.kernels.alerts.cues cimport (
    HEAD, MOST_CUES, WHOLE, WORD, Outline, is_bridge, outline_record, telling_span
)
from motifd.kernels.alerts.evidence cimport rate, surprise_of_silence
from motifd.kernels.alerts.incidents cimport (
    MOST_INCIDENTS, Incident, add_share, note_unrest, open_incident, unrest_factor
)
from motifd.kernels.alerts.table cimport KNOWN, RISEN, SILENT, WAYS, Cue, find
from motifd.kernels.alerts.watch cimport REGULAR, keeps_time
from motifd.kernels.memory cimport data_of

import numpy as np

from motifd.kernels.alerts.model import Finding

cdef enum:
    SHORTEST_PRESENCE = 100  # records over which a regular cue's gaps are spread
    SHORTEST_SILENCE = 5  # seconds, of a cue that keeps time
    MOST_EXAMPLES = 2048
    MOST_LONG_EXAMPLES = 512  # so that prose leaves room for a heartbeat


cdef int keep_example(
    Watch watch, const uint64_t* keys, int64_t count, uint64_t context
) except -1 nogil:
    """Of the present record. By the time a cue is silent, the window may hold none of its own."""
    cdef size_t i
    if watch.state.examples >= (MOST_EXAMPLES if count <= 32 else MOST_LONG_EXAMPLES):
        if watch.state.record - watch.state.pruned > 8 * MOST_EXAMPLES:
            with gil:
                prune_examples(watch)
        return 0
    for i in range(watch.outline.own, watch.outline.count):
        if watch.held[i].example < 0 and watch.outline.places[i] < count:
            if 2 * watch.held[i].usual.count >= REGULAR:
                watch.held[i].example = watch.state.record
    watch.state.examples += 1
    with gil:
        watch.kept[watch.state.record] = (<char*>&context)[:8] + (<char*>keys)[:8 * count]
        watch.fresh_examples.append(watch.state.record)
    return 0


cdef int prune_examples(Watch watch) except -1:
    cdef size_t i
    cdef set used = {watch.state.incidents.places[i].example for i in range(<size_t>MOST_INCIDENTS)}
    for i in range(watch.table.width * WAYS):
        if watch.table.cues[i].standing == KNOWN:
            used.add(watch.table.cues[i].example)
        else:
            watch.table.cues[i].example = -1
    watch.kept = {record: keys for record, keys in watch.kept.items() if record in used}
    watch.state.examples, watch.state.pruned = len(watch.kept), watch.state.record
    return 0


cdef int sweep(Watch watch) except -1 nogil:
    """Take the overdue cues one by one, the most surprising first."""
    cdef size_t i, strongest = 0
    cdef double surprise, most = watch.bar, raised_bar
    cdef const Cue* cue
    while most:
        most = 0
        raised_bar = watch.bar * unrest_factor(&watch.state.incidents, watch.state.record)
        for i in range(watch.table.width * WAYS):
            cue = &watch.table.cues[i]
            if cue.standing == KNOWN and cue.example >= 0:
                surprise = silence_of(watch, cue)
                if surprise > most and surprise >= (raised_bar if cue.is_missed else watch.bar):
                    most, strongest = surprise, i
        if most:
            with gil:
                consider_silence(watch, strongest, most)
    return 0


cdef inline double silence_of(Watch watch, const Cue* cue) noexcept nogil:
    cdef double gap = watch.state.incidents.clock - cue.seen_at
    cdef double seconds = watch.state.stamps.active - cue.active_at
    if keeps_time(watch, cue):
        seconds -= watch.state.stamps.gaps.longest  # the whole stream may have paused that long
        if seconds >= SHORTEST_SILENCE:
            return surprise_of_silence(&cue.seconds, seconds)
        if seconds * rate(&cue.seconds) < 2:  # a rush of other records proves nothing
            return 0
    if cue.usual.count < REGULAR or cue.usual.total < SHORTEST_PRESENCE:
        return 0
    return surprise_of_silence(&cue.usual, gap) if gap >= 2 * watch.bar else 0


cdef int consider_silence(Watch watch, size_t slot, double surprise) except -1:
    cdef Cue* cue = &watch.table.cues[slot]
    cdef uint64_t key = watch.table.buckets[slot // WAYS].keys[slot % WAYS]
    cdef int64_t record = watch.state.record
    if (
        is_variant(watch, cue, key)
        or is_mostly_in_a_stop(watch, cue, key)
        or has_grown(watch, cue, key)
    ):
        cue.standing, cue.onset = SILENT, -1
        return 0
    if joins_earlier_stop(watch, cue):
        miss_companions(watch, cue, True, slot)
        return 0
    if not cue.is_missed:
        note_unrest(&watch.state.incidents, record)
    cdef double bar = watch.bar * unrest_factor(&watch.state.incidents, record)
    cdef bint is_enough = surprise >= bar or keeps_time(watch, cue)
    slot = miss_companions(watch, cue, is_enough, slot)
    cdef int64_t example = watch.table.cues[slot].example
    if is_enough:
        watch.findings.append(finding_of(watch, cue, example, surprise))
        open_incident(&watch.state.incidents, watch.table, Incident(
            key=watch.table.buckets[slot // WAYS].keys[slot % WAYS],
            cause=SILENT,
            onset=cue.last,
            opened=record,
            lively=record,
            example=example,
            masked=0,
            share=rate(&cue.usual),
        ))
    return 0


cdef bint is_variant(Watch watch, const Cue* cue, uint64_t key) except -1:
    """Whether a part of its example was found silent, and it has not been seen since."""
    cdef Outline outline
    cdef const Cue* other
    cdef size_t i
    outline_example(watch, &outline, cue.example)
    for i in range(outline.count):
        if outline.keys[i] == key and is_bridge(&outline, i) and watch.state.incidents.count:
            return True  # any incident changes which records are neighbours
        other = find(watch.table, outline.keys[i])
        if other and other.standing == SILENT and other.onset >= cue.last:
            return True
    return False


cdef bint is_mostly_in_a_stop(Watch watch, const Cue* cue, uint64_t key) except -1:
    """Whether most of its occurrences were in a message that is known to have stopped."""
    cdef const Incident* incident
    cdef Outline outline
    cdef int64_t place
    cdef size_t i
    for place in range(MOST_INCIDENTS):
        incident = &watch.state.incidents.places[place]
        if incident.key and incident.cause == SILENT and 2 * incident.share >= rate(&cue.usual):
            outline_example(watch, &outline, incident.example)
            for i in range(outline.count):
                if outline.keys[i] == key:
                    return True
    return False


cdef bint has_grown(Watch watch, const Cue* cue, uint64_t key) except -1:
    """Whether its message still comes, with more words around it or among them.

    That its parts go on is not enough, since other messages may hold each of them. Either a rise
    has taken up all its words, or no pair has stopped though one was this message's alone.
    """
    cdef Outline outline
    cdef const Cue* part
    cdef bint is_taken_up = True, is_unbroken = True, has_own_part = False
    cdef size_t i
    outline_example(watch, &outline, cue.example)
    if outline.own and outline.keys[1] == key:  # a bridge is no part of the message
        return False
    for i in range(2 * outline.own, outline.count):
        if outline.roles[i] == WHOLE or outline.places[i] >= HEAD:
            break
        part = find(watch.table, outline.keys[i])
        if part == NULL or part.last <= cue.last:
            if outline.roles[i] == WORD:
                return False
            is_unbroken = False
        else:
            has_own_part |= rate(&part.usual) < 1.25 * rate(&cue.usual)
            if outline.roles[i] == WORD:
                is_taken_up &= part.is_masked or part.standing == RISEN
    return is_taken_up or (is_unbroken and has_own_part)


cdef bint joins_earlier_stop(Watch watch, const Cue* cue) noexcept:
    """Messages that stop together have one cause."""
    cdef const Incident* incident
    cdef int64_t place
    for place in range(MOST_INCIDENTS):
        incident = &watch.state.incidents.places[place]
        if incident.key and incident.cause == SILENT:
            if fabs(cue.last - incident.onset) * min(rate(&cue.usual), incident.share) <= 3:
                add_share(&watch.state.incidents, place, rate(&cue.usual))
                return True
    return False


cdef size_t miss_companions(Watch watch, const Cue* cue, bint are_silent, size_t slot) noexcept:
    """Mark all that were last seen in the same record. Returns the slot of one to stand for all.

    A word may be shared with other messages, so a somewhat rarer cue is the better.
    """
    cdef Cue* other
    cdef size_t i
    for i in range(watch.table.width * WAYS):
        other = &watch.table.cues[i]
        if other.standing == KNOWN and other.last == cue.last:
            other.is_missed = True
            if are_silent:
                other.standing, other.onset = SILENT, watch.state.record
            if other.example >= 0 and (
                rate(&cue.usual) / 2 < rate(&other.usual) < rate(&watch.table.cues[slot].usual)
            ):
                slot = i
    return slot


cdef object finding_of(Watch watch, const Cue* cue, int64_t example, double surprise):
    cdef Outline outline
    cdef uint8_t involved[MOST_CUES]
    cdef const Cue* other
    cdef size_t i
    outline_example(watch, &outline, example)
    for i in range(outline.count):
        other = find(watch.table, outline.keys[i])
        involved[i] = other != NULL and other.standing == SILENT
    cdef bint by_time = keeps_time(watch, cue)
    return Finding(
        kind="silent",
        record=watch.state.record,
        time=watch.state.time,
        example=example,
        span=telling_span(&outline, involved),
        before=rate(&cue.seconds if by_time else &cue.usual),
        now=0.0,
        by_time=by_time,
        first_seen=cue.first_time,
        last_seen=cue.last_time,
        since=cue.last_time,
        onset=cue.last,
        surprise=surprise,
    )


cdef int outline_example(Watch watch, Outline* outline, int64_t record) except -1:
    keys = np.frombuffer(watch.kept[record], np.uint64).copy()
    cdef const uint64_t* context = <uint64_t*>data_of(keys, 8)
    outline_record(outline, context + 1, len(keys) - 1, context[0])
    return 0
