"""Pattern growth: what the engines share that derive a grammar's matches from its parent's.

A subclass says where the starting grammar matches, and how to `extend` a list of matches by one
choice. It drops each extension into the bucket of its label, so one pass counts every value of
a `for` clause and also finds the matches of every child.
"""

from libc.stdint cimport int64_t, uint32_t, uint64_t

from motifd.kernels.grammar.engine cimport Choice, Engine, Path
from motifd.kernels.memory cimport UInt32Vector


ctypedef struct Unit:      # somewhere that matches are sought: a sequence, a start, a tree
    uint32_t owner         # units with one owner count once together, and are adjacent
    uint32_t weight
    uint32_t sequence
    uint32_t end           # no match goes past this

ctypedef struct Match:     # lists of these are in order of unit
    uint32_t unit
    uint32_t place         # how far it has come, in the subclass's terms

ctypedef struct Matches:
    Match* data
    size_t size
    size_t capacity

ctypedef struct Bucket:
    Match* matches
    int64_t support
    uint32_t size
    uint32_t capacity
    uint32_t owner         # of the last match, or ABSENT

ctypedef struct Group:     # a child, and where its matches are in its parent's frame
    Choice choice
    int64_t support
    size_t first
    uint32_t size
    uint32_t stage         # the subclass's own note of what can follow
    uint32_t next          # in a chain of the hash table that `prepare` makes

ctypedef struct Frame:     # one grammar on the path
    Match* matches         # its own, which lie in the frame before
    size_t size
    int64_t support        # or more
    uint32_t stage
    bint extended          # whether its groups are ready for `prepare`
    bint counted           # if so, the search will prepare it only once
    bint is_last           # of the children that its parent will enter
    Group* groups
    size_t group_count
    size_t group_capacity
    Matches found          # the matches of all its groups
    UInt32Vector entered   # for each child to be entered, its group or ABSENT


cdef class Index:
    """What is worked out once for a corpus. Threads share it."""
    cdef Unit* units
    cdef size_t unit_count
    cdef Matches starts    # the matches of the starting grammar
    cdef size_t label_count


cdef class Growth(Engine):
    cdef Index index
    cdef const Unit* units
    cdef Bucket* buckets   # by label
    cdef size_t label_count
    cdef uint32_t* touched  # the labels whose buckets hold something
    cdef size_t touched_count
    cdef Frame* frames     # by depth
    cdef size_t frame_count
    cdef UInt32Vector chains
    cdef int64_t floor
    cdef size_t work        # since the watch was last checked

    # Calls `deliver` for the extensions of frame.matches, and `collect` after each production.
    cdef int extend(self, Path path, Frame* frame) except -1 nogil
    # `values` turns labels into the values of variables. If it is NULL, they are the same.
    cdef int collect(self, Frame* frame, uint32_t site, uint32_t production,
                     const uint64_t* values, uint32_t stage) except -1 nogil


cdef extern from *:
    void prefetch "__builtin_prefetch" (const void* address) nogil


cdef int widen(Bucket* bucket) except -1 nogil
# Makes room in frame.found for a child's `size` matches, and returns where.
cdef Match* add_group(Frame* frame, const Choice* choice, int64_t support, size_t size,
                      uint32_t stage) except NULL nogil
cdef int reserve_matches(Matches* matches, size_t extra) except -1 nogil


cdef inline int spend(Growth engine, size_t work) except -1 nogil:
    engine.work += work
    if engine.work > 1 << 20:
        engine.work = 0
        engine.watch.check()
    return 0


cdef inline int deliver(Growth engine, uint32_t label, Match match) except -1 nogil:
    cdef Bucket* bucket = &engine.buckets[label]
    cdef const Unit* unit = &engine.units[match.unit]
    cdef bint is_first = bucket.size == 0
    if bucket.size == bucket.capacity:
        widen(bucket)
    engine.touched[engine.touched_count] = label
    engine.touched_count += is_first
    bucket.support += unit.weight * <uint32_t>(bucket.owner != unit.owner)
    bucket.owner = unit.owner
    bucket.matches[bucket.size] = match
    bucket.size += 1
    return 0


cdef inline uint32_t open_site(Path path, uint32_t passed_over) noexcept nogil:
    cdef uint32_t _, site = path.steps[path.depth].open
    for _ in range(passed_over):
        site = path.sites[site].next
    return site
