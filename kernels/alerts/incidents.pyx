from libc.math cimport INFINITY, exp2

from motifd.kernels.alerts.table cimport KNOWN, NOVEL, RISEN, SILENT, WAYS, find

cdef enum:
    AFTERMATH = 1000  # records within which a relapse is still the same incident
    SHORTEST_HABIT = 10_000  # an incident that outlasts the stream's past becomes the usual
    LONGEST_HABIT = 100_000
    UNREST_HALF_LIFE = 2000
    TOLERATED_UNREST = 3
    MOST_UNREST = 24

cdef double UPHEAVAL = 0.25  # a change in this share of the records moves every other share too


cdef size_t open_incident(Incidents* incidents, Table table, Incident incident) noexcept nogil:
    """Returns its place. With none free, the oldest incident becomes the usual."""
    cdef size_t i, place = 0
    for i in range(<size_t>MOST_INCIDENTS):
        if not incidents.places[i].key:
            place = i
            break
        if incidents.places[i].opened < incidents.places[place].opened:
            place = i
    if incidents.places[place].key:
        accept(incidents, table, place, incident.opened)
    incidents.places[place] = incident
    recount(incidents)
    if incident.cause == SILENT and incident.share > UPHEAVAL / 2:  # the rest only seemed to rise
        for i in range(table.width * WAYS):
            if table.cues[i].standing == KNOWN:
                drop_run(&table.cues[i])
    return place


cdef void add_share(Incidents* incidents, size_t place, double share) noexcept nogil:
    incidents.places[place].share += share
    recount(incidents)


cdef void review(Incidents* incidents, Table table, int64_t record) noexcept nogil:
    """Close the incidents that are over, or have become the usual."""
    cdef size_t place
    cdef Incident* incident
    cdef int64_t habit
    for place in range(<size_t>MOST_INCIDENTS):
        incident = &incidents.places[place]
        if incident.key:
            habit = min(LONGEST_HABIT, max(SHORTEST_HABIT, incident.opened - incidents.origin))
            if is_over(incident, find(table, incident.key), record):
                close(incidents, table, place)
            elif incident.lively - incident.opened > habit:
                accept(incidents, table, place, record)


cdef bint is_over(Incident* incident, const Cue* cue, int64_t record) noexcept nogil:
    if cue == NULL or cue.standing != (SILENT if incident.cause == SILENT else RISEN):
        return True
    cdef int64_t gap = record - cue.last
    if incident.cause == SILENT:
        incident.lively = record
        return False
    if incident.cause == NOVEL:
        incident.lively = cue.last
        return gap > max(AFTERMATH, 40 * cue.run.total / cue.run.count)
    if cue.score > TOP_SCORE - 1:
        incident.lively = cue.last
    return cue.score <= gap * cue.drag and record - incident.lively > AFTERMATH


cdef void close(Incidents* incidents, Table table, size_t place) noexcept nogil:
    """Its cues go back to what was usual before it."""
    cdef size_t i
    cdef Cue* cue
    incidents.places[place].key = 0
    recount(incidents)
    for i in range(table.width * WAYS):
        cue = &table.cues[i]
        if cue.incident == place:
            cue.is_masked = False
            if cue.standing == RISEN:
                cue.standing, cue.strikes = KNOWN, min(cue.strikes + 1, 100)
                drop_run(cue)


cdef void accept(Incidents* incidents, Table table, size_t place, int64_t record) noexcept nogil:
    """It is the new usual, so the cues that it touched are learned afresh."""
    cdef Incident* incident = &incidents.places[place]
    cdef double share = max(incident.share, incident.masked / (record + 1.0 - incident.opened))
    cdef size_t i
    cdef Cue* cue
    for i in range(table.width * WAYS):
        cue = &table.cues[i]
        if cue.standing == RISEN or cue.is_masked:
            if cue.incident == place:
                unlearn(cue, incidents.clock)
        elif cue.standing == KNOWN and share > UPHEAVAL:
            unlearn(cue, incidents.clock)
    incident.key = 0
    recount(incidents)


cdef void unlearn(Cue* cue, double clock) noexcept nogil:
    clear(&cue.usual)
    clear(&cue.seconds)
    drop_run(cue)
    cue.standing, cue.drag, cue.is_masked, cue.seen_at = KNOWN, INFINITY, False, clock


cdef void recount(Incidents* incidents) noexcept nogil:
    cdef size_t place
    incidents.count, incidents.absent = 0, 0
    for place in range(<size_t>MOST_INCIDENTS):
        if incidents.places[place].key:
            incidents.count += 1
            incidents.absent = min(0.995, incidents.absent + incidents.places[place].share)


cdef double unrest(const Incidents* incidents, int64_t record) noexcept nogil:
    return incidents.unrest * exp2(<double>(incidents.unrest_at - record) / UNREST_HALF_LIFE)


cdef void note_unrest(Incidents* incidents, int64_t record) noexcept nogil:
    """It counts for more in quick succession, and at the start, which shows a stream's nature."""
    cdef double weight = 2 if record - incidents.unrest_at < WARM_UP else 1
    if record - incidents.origin < 4 * WARM_UP:
        weight = 3
    incidents.unrest = min(MOST_UNREST, unrest(incidents, record) + weight)
    incidents.unrest_at = record


cdef double unrest_factor(const Incidents* incidents, int64_t record) noexcept nogil:
    """Where something is always happening, only the largest things are worth an alert."""
    if record - incidents.origin < WARM_UP:
        return INFINITY
    return max(1, unrest(incidents, record) - TOLERATED_UNREST)
