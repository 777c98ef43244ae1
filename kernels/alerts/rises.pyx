from libc.math cimport fabs
from libc.stdint cimport int64_t, uint8_t

from motifd.kernels.alerts.cues cimport MOST_CUES, PAIR, WHOLE, WORD, is_bridge, telling_span
from motifd.kernels.alerts.evidence cimport rate
from motifd.kernels.alerts.incidents cimport (
    MOST_INCIDENTS,
    NO_INCIDENT,
    TOP_SCORE,
    WARM_UP,
    Incident,
    add_share,
    mask,
    note_unrest,
    open_incident,
    unlearn,
    unrest_factor,
)
from motifd.kernels.alerts.silence cimport sweep
from motifd.kernels.alerts.table cimport KNOWN, NOVEL, RISEN, SILENT, WAYS
from motifd.kernels.alerts.watch cimport drag_of, is_raised

from motifd.kernels.alerts.model import Finding

cdef enum:
    LOCKSTEP = 8  # records between the debuts of two lines of one report


cdef int consider_rise(Watch watch, size_t strongest, double surprise, Cue* risen) except -1 nogil:
    """The present record's cue `strongest` has passed the test. `risen` is one that did before."""
    cdef Cue* cue = watch.held[strongest]
    cdef uint8_t involved[MOST_CUES]
    if not cue.is_noted and (cue.standing == KNOWN or is_bridge(watch.outline, strongest)):
        sweep(watch)  # it may only be filling the place of something that has stopped
        if not is_raised(watch, cue) or fills_a_void(watch, cue):
            return 0
    cdef size_t leader = gather(watch, strongest, involved)
    if is_bridge(watch.outline, leader) and are_keys_filling_up(watch):
        unlearn(cue, watch.state.incidents.clock)
        return 0
    cdef int64_t place = told_incident(watch, leader, involved, risen)
    if place == NO_INCIDENT:
        if leader < watch.outline.own:  # it is the context, so its own record will show it better
            return 0
        note(watch, cue, involved)
        if cue.onset - watch.state.incidents.origin < WARM_UP // 2:
            return 0
        if surprise < watch.bar * unrest_factor(&watch.state.incidents, watch.state.record):
            return 0
        place = open_rise(watch, leader, involved, surprise)
    elif risen == NULL and not is_bridge(watch.outline, leader):
        add_share(&watch.state.incidents, place, usual_share(watch, involved))
    enlist(watch, involved, place)
    return 0


cdef bint are_keys_filling_up(Watch watch) noexcept nogil:
    """A key's first record has no context, so at the start every bridge grows commoner."""
    return watch.state.linked_lately * watch.state.records > 1.25 * watch.state.linked


cdef bint fills_a_void(Watch watch, const Cue* cue) noexcept nogil:
    """Whether something common has been missing for most of its run, and left it that share."""
    cdef const Cue* other
    cdef size_t i
    for i in range(watch.table.width * WAYS if cue.standing == KNOWN else 0):
        other = &watch.table.cues[i]
        if other.standing == KNOWN and other.example >= 0 and rate(&other.usual) > 0.25:
            if watch.state.record - other.last >= 0.7 * cue.run.total:
                if rate(&cue.run) * (1 - rate(&other.usual)) <= 1.6 * rate(&cue.usual):
                    return True
    return False


cdef size_t gather(Watch watch, size_t strongest, uint8_t* involved) noexcept nogil:
    """Mark the cues that rose with the strongest. Returns the one that best stands for all."""
    cdef const Cue* first = watch.held[strongest]
    cdef const Cue* cue
    cdef size_t i, leader = strongest
    # A commoner cue has other messages too, and those must stay in sight.
    cdef double broadest = 1 if is_bridge(watch.outline, leader) else rate(&first.usual) + 0.02
    for i in range(watch.outline.count):
        cue = watch.held[i]
        involved[i] = i == strongest or (
            2 * cue.run.count >= first.run.count
            and rate(&cue.usual) <= broadest
            and is_raised(watch, cue)
        )
        if involved[i] and watch.outline.roles[i] == WORD and is_bridge(watch.outline, leader):
            leader = i
    return leader


cdef int64_t told_incident(
    Watch watch, size_t leader, const uint8_t* involved, const Cue* risen
) noexcept nogil:
    """The place of the open incident that this rise is a part of, if any."""
    cdef int64_t place
    if risen == NULL and watch.outline.own and watch.held[0].standing == RISEN:
        if is_bridge(watch.outline, leader) or watch.held[leader].standing == NOVEL:
            risen = watch.held[0]
    if risen and is_variant(watch, involved):
        return risen.incident
    for place in range(MOST_INCIDENTS):
        if watch.state.incidents.places[place].key:
            if comes_with(watch, leader, &watch.state.incidents.places[place]):
                return place
            if is_whole_variant(watch, leader, place):
                return place
    return NO_INCIDENT


cdef bint is_whole_variant(Watch watch, size_t leader, int64_t place) noexcept nogil:
    """Whether it is new only as a whole, like a shortened message, and told but for one word."""
    cdef int64_t untold = 0
    cdef size_t i
    if watch.outline.roles[leader] != WHOLE or watch.held[leader].standing != NOVEL:
        return False
    for i in range(2 * watch.outline.own, leader, 2):
        untold += not (watch.held[i].is_masked and watch.held[i].incident == place)
    return untold <= 1 and watch.state.incidents.places[place].cause == NOVEL


cdef bint is_variant(Watch watch, const uint8_t* involved) noexcept nogil:
    """Whether the record is an open incident's message again, but for a name or two."""
    cdef int64_t told = 0, untold = 0
    cdef size_t i
    for i in range(watch.outline.count):
        if watch.held[i].standing == RISEN:
            told += 1
        elif involved[i] and watch.outline.roles[i] != WHOLE:
            untold += watch.outline.roles[i] != PAIR or (
                watch.held[i - 1].standing != RISEN and watch.held[i + 1].standing != RISEN
            )
    return untold <= max(1, told // 4)


cdef bint comes_with(Watch watch, size_t leader, const Incident* incident) noexcept nogil:
    """Messages that surge together, or make their debut in lockstep, have one cause."""
    cdef const Cue* cue = watch.held[leader]
    cdef double apart = fabs(cue.onset - incident.onset)
    if is_bridge(watch.outline, leader):  # sequences close up, or part, around the incident
        return incident.cause == SILENT or apart * rate(&cue.run) <= 5
    if cue.standing != incident.cause:
        return False
    if cue.standing == KNOWN:
        return apart <= max(incident.opened - incident.onset, 5 / rate(&cue.run))
    return apart <= LOCKSTEP and watch.state.record - incident.opened <= LOCKSTEP


cdef void note(Watch watch, const Cue* strongest, const uint8_t* involved) noexcept nogil:
    """Count it as unrest, but only once."""
    cdef size_t i
    if not strongest.is_noted:
        note_unrest(&watch.state.incidents, watch.state.record)
    for i in range(watch.outline.count):
        if involved[i] or watch.held[i].score > 0:
            watch.held[i].is_noted = True


cdef double usual_share(Watch watch, const uint8_t* involved) noexcept nogil:
    cdef double share = 0
    cdef size_t i
    for i in range(watch.outline.count):
        if involved[i] and watch.held[i].standing == KNOWN:
            share = max(share, rate(&watch.held[i].usual))
    return share


cdef int64_t open_rise(
    Watch watch, size_t leader, const uint8_t* involved, double surprise
) except -1 nogil:
    cdef const Cue* cue = watch.held[leader]
    cdef int64_t record = watch.state.record, time = watch.state.time
    cdef bint is_new = cue.standing == NOVEL
    with gil:
        watch.findings.append(Finding(
            kind="new" if is_new else "surging",
            record=record,
            time=time,
            example=record,
            span=telling_span(watch.outline, involved),
            before=0.0 if is_new else rate(&cue.usual),
            now=rate(&cue.run),
            by_time=False,
            first_seen=cue.first_time,
            last_seen=time,
            since=cue.onset_time,
            onset=cue.onset,
            surprise=surprise - is_new * watch.state.debut_credit,
        ))
    return open_incident(&watch.state.incidents, watch.table, Incident(
        key=watch.outline.keys[leader],
        cause=NOVEL if is_new else KNOWN,
        onset=cue.onset,
        opened=record,
        lively=record,
        example=record,
        masked=0,
        share=usual_share(watch, involved),
    ))


cdef void enlist(Watch watch, const uint8_t* involved, size_t place) noexcept nogil:
    cdef Cue* cue
    cdef size_t i
    for i in range(watch.outline.count):
        cue = watch.held[i]
        if involved[i]:
            cue.standing, cue.incident, cue.score, cue.drag = RISEN, place, TOP_SCORE, drag_of(cue)
        elif cue.standing == KNOWN and cue.score > 0 and not is_bridge(watch.outline, i):
            mask(cue, place)
