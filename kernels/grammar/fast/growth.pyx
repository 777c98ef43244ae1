"""The frames and buckets of pattern growth. growth.pxd says how they fit together."""

from libc.stdint cimport INT64_MAX
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from motifd.kernels.grammar.engine cimport Corpus, Option, Tally, Watch
from motifd.kernels.grammar.fast.table cimport ABSENT
from motifd.kernels.memory cimport (
    allocate, allocate_zeroed, grow, reallocate, reserve_uint32
)

from motifd.kernels.errors import MotifdError


cdef enum:
    # In matches. Smaller blocks are kept for their next use.
    LARGE_BUCKET = 1 << 10
    LARGE_FRAME = 1 << 13


cdef class Index:
    def __init__(self, Corpus corpus):
        if corpus.size >= ABSENT:
            raise MotifdError(f"a bias can mine fewer than {ABSENT:,} tokens; set a `window`")

    def __dealloc__(self):
        free(self.units)
        free(self.starts.data)


cdef int widen(Bucket* bucket) except -1 nogil:
    cdef size_t capacity = bucket.capacity + <size_t>bucket.capacity // 2 + 3
    if capacity >= ABSENT:
        with gil:
            raise MotifdError("a pattern matches in too many ways; set a `span` or a `window`")
    bucket.matches = <Match*>reallocate(bucket.matches, capacity, sizeof(Match))
    bucket.capacity = capacity
    return 0


cdef int reserve_matches(Matches* matches, size_t extra) except -1 nogil:
    matches.data = <Match*>grow(
        matches.data, &matches.capacity, matches.size + extra, sizeof(Match)
    )
    return 0


cdef class Growth(Engine):
    def __init__(self, Index index, Corpus corpus, Watch watch):
        cdef size_t label
        super().__init__(corpus, watch)
        self.index = index
        self.units = index.units
        self.buckets = <Bucket*>allocate_zeroed(index.label_count, sizeof(Bucket))
        self.label_count = index.label_count
        for label in range(self.label_count):
            self.buckets[label].owner = ABSENT
        self.touched = <uint32_t*>allocate(index.label_count + 1, sizeof(uint32_t))
        _reach(self, 0)
        self.frames[0].matches = index.starts.data
        self.frames[0].size = index.starts.size
        self.frames[0].support = INT64_MAX

    def __dealloc__(self):
        cdef size_t at
        for at in range(self.label_count):
            free(self.buckets[at].matches)
        for at in range(self.frame_count):
            free(self.frames[at].groups)
            free(self.frames[at].found.data)
            free(self.frames[at].entered.data)
        free(self.buckets)
        free(self.touched)
        free(self.frames)
        free(self.chains.data)

    def fork(self):
        return type(self)(self.index, self.corpus, self.watch)

    cdef int extend(self, Path path, Frame* frame) except -1 nogil:
        with gil:
            raise NotImplementedError

    cdef int collect(
        self, Frame* frame, uint32_t site, uint32_t production, const uint64_t* values,
        uint32_t stage
    ) except -1 nogil:
        cdef size_t at
        cdef uint32_t label
        cdef Bucket* bucket
        cdef Choice choice
        choice.site, choice.production = site, production
        for at in range(self.touched_count):
            label = self.touched[at]
            bucket = &self.buckets[label]
            if bucket.support >= self.floor:
                choice.values = label if values == NULL else values[label]
                memcpy(
                    add_group(frame, &choice, bucket.support, bucket.size, stage),
                    bucket.matches, bucket.size * sizeof(Match)
                )
            bucket.size = bucket.support = 0
            bucket.owner = ABSENT
            if frame == self.frames and bucket.capacity > LARGE_BUCKET:
                free(bucket.matches)
                bucket.matches, bucket.capacity = NULL, 0
        self.touched_count = 0
        return 0

    cdef int count(self, Path path, int64_t floor, Tally tally) except -1 nogil:
        cdef Frame* frame = _extended(self, path, floor)
        cdef Option* options = tally.extend(frame.group_count)
        cdef size_t at, largest = 0
        for at in range(frame.group_count):
            options[at].choice = frame.groups[at].choice
            options[at].support = frame.groups[at].support
            largest = at if frame.groups[at].size > frame.groups[largest].size else largest
        # With the largest child last, a long path through long repeats holds few frames' matches.
        if frame.group_count:
            at = frame.group_count - 1
            options[largest], options[at] = options[at], options[largest]
        return 0

    cdef int prepare(self, Path path, const Option* children, size_t count) except -1 nogil:
        cdef Frame* frame = &self.frames[path.depth]
        frame.counted = frame.extended
        if not frame.extended:
            _extended(self, path, 1)
        frame.extended = False
        cdef size_t at, mask = _chain_groups(&self.chains, frame)
        cdef uint32_t group
        frame.entered.size = 0
        reserve_uint32(&frame.entered, count)
        frame.entered.size = count
        for at in range(count):
            group = self.chains.data[_hash(&children[at].choice) & mask]
            while group != ABSENT and not _same(&frame.groups[group].choice, &children[at].choice):
                group = frame.groups[group].next
            frame.entered.data[at] = group
        return _reach(self, path.depth + 1)

    cdef int enter(self, Path path, size_t index) except -1 nogil:
        cdef Frame* frame = &self.frames[path.depth]
        cdef Frame* parent = frame - 1
        cdef uint32_t group = parent.entered.data[index]
        frame.extended = False
        frame.size = 0
        frame.is_last = index + 1 == parent.entered.size
        if path.depth > 1 and parent.is_last and parent.counted:
            _let_go(parent - 1)
        if group != ABSENT:
            frame.matches = parent.found.data + parent.groups[group].first
            frame.size = parent.groups[group].size
            frame.support = parent.groups[group].support
            frame.stage = parent.groups[group].stage
        return 0

    cdef int measure(self, Path path, int64_t* supports) except -1 nogil:
        cdef const Frame* frame = &self.frames[path.depth]
        cdef const Unit* unit
        cdef uint32_t owner = ABSENT
        cdef size_t at
        for at in range(frame.size):
            unit = &self.units[frame.matches[at].unit]
            supports[unit.sequence] += unit.owner != owner
            owner = unit.owner
        return 0


cdef int _reach(Growth engine, size_t depth) except -1 nogil:
    """Make sure that there is a frame for `depth`. The frames may move."""
    cdef size_t before = engine.frame_count
    if depth >= before:
        engine.frames = <Frame*>grow(engine.frames, &engine.frame_count, depth + 1, sizeof(Frame))
        memset(engine.frames + before, 0, (engine.frame_count - before) * sizeof(Frame))
    return 0


cdef inline void _let_go(Frame* frame) noexcept nogil:
    """Its last child has been extended, so nothing will read its groups again."""
    if frame.counted and frame.found.capacity > LARGE_FRAME:
        free(frame.found.data)
        frame.found.data, frame.found.capacity = NULL, 0


cdef Frame* _extended(Growth engine, Path path, int64_t floor) except NULL nogil:
    cdef Frame* frame = &engine.frames[path.depth]
    frame.group_count = frame.found.size = 0
    frame.extended = True
    engine.floor = floor
    if frame.size:
        engine.extend(path, frame)
        spend(engine, 16 * frame.size + frame.found.size)
    return frame


cdef Match* add_group(
    Frame* frame, const Choice* choice, int64_t support, size_t size, uint32_t stage
) except NULL nogil:
    frame.groups = <Group*>grow(
        frame.groups, &frame.group_capacity, frame.group_count + 1, sizeof(Group)
    )
    cdef Group* group = &frame.groups[frame.group_count]
    group.choice, group.support, group.stage = choice[0], support, stage
    group.first, group.size = frame.found.size, size
    frame.group_count += 1
    reserve_matches(&frame.found, size)
    frame.found.size += size
    return frame.found.data + group.first


cdef inline size_t _hash(const Choice* choice) noexcept nogil:
    cdef uint64_t place = <uint64_t>choice.site << 20 ^ <uint64_t>choice.production << 40
    return (choice.values + (choice.values >> 29) + place) * 0x9E3779B97F4A7C15ULL >> 36


cdef inline bint _same(const Choice* one, const Choice* other) noexcept nogil:
    return (
        one.values == other.values and one.site == other.site
        and one.production == other.production
    )


cdef Py_ssize_t _chain_groups(UInt32Vector* chains, Frame* frame) except -1 nogil:
    """Hash the frame's groups by their choices. Returns the mask for a hash."""
    cdef size_t at, slot, size = 1
    while size < frame.group_count:
        size *= 2
    reserve_uint32(chains, size)
    for at in range(size):
        chains.data[at] = ABSENT
    for at in range(frame.group_count):
        slot = _hash(&frame.groups[at].choice) & (size - 1)
        frame.groups[at].next = chains.data[slot]
        chains.data[slot] = at
    return size - 1
