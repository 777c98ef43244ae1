"""Every record type of the pair structure, and the vectors that hold them.

A *position* is an index into the text. It stands for the string that ends there, read leftwards,
so appending to a sequence never changes what an older position stands for. Records refer to each
other by index, and index 0 means "none".
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memset

from motifd.kernels.memory cimport UInt32Vector, grow


cdef extern from *:
    void prefetch "__builtin_prefetch"(const void* address) noexcept nogil


cdef enum:
    ROOT = 0  # the node of the empty pattern
    END = 0  # the symbol beyond a sequence's front or `max_length`; any other is a token plus 1
    NEVER = 0x7FFFFFFF  # more than any support or length
    GROWN = NEVER  # in place of a cell's support: the cell leads to a node


ctypedef struct Options:
    bint occurrences
    bint linked
    uint32_t min_length
    uint32_t max_length  # NEVER for no cap


ctypedef struct Record:
    uint32_t sequence
    uint32_t length


ctypedef struct Sequence:
    uint32_t front  # its tokens in the window are text[front:end]
    uint32_t end
    uint32_t weight  # how many equal sequences it stands for; always 1 when linked
    uint32_t limit  # linked: it can grow up to here without moving
    uint32_t shift  # linked: how far it has moved, so `position - shift` survives a move
    bint marked  # linked: it has been too long to count afresh at each change, and keeps Marks
    uint32_t hash  # not linked: of its tokens
    uint32_t touch  # during an update, 1 + the index of its Touch


ctypedef struct Touch:  # what one update did to one sequence
    uint32_t sequence
    uint32_t expired  # tokens lost at the front
    uint32_t appended  # tokens gained at the end
    Sequence before


ctypedef struct Tally:
    uint32_t support
    uint32_t pick  # the last position that counted, unless its sequence is marked


ctypedef struct Cell:  # the pattern of `node` with one more token on its left
    uint32_t node
    uint32_t symbol
    uint32_t sibling  # the next cell of the same node
    uint32_t head  # the first of its list of positions; once GROWN, the node it leads to
    Tally tally


ctypedef struct Node:  # a frequent pattern
    uint32_t depth  # its length
    uint32_t label  # a position at which it ends, perhaps an expired one
    uint32_t cell  # the cell that leads here
    uint32_t first_cell
    uint32_t children  # how many of its cells are GROWN
    Tally tally  # kept for leaves only
    uint32_t link  # of a leaf: the leaf of its pattern without the last token
    uint32_t covers  # how many links point here
    uint32_t report  # 1 + its index among the reported patterns
    uint8_t leaf
    uint8_t changed  # it is in `Tree.changed`


ctypedef struct Mark:  # what a marked sequence gives to one tally; positions are less `shift`
    uint32_t holder  # whose tally: see `cell_holder` and `leaf_holder`
    uint32_t sequence
    uint32_t pick  # the last occurrence that counted
    uint32_t skipped  # no later occurrence went uncounted
    uint32_t resume  # expiring occurrences before this one did not count


ctypedef struct Occurrence:  # a position, with all that sorting and counting need to know of it
    uint32_t position
    uint32_t front
    uint32_t weight
    uint32_t key


ctypedef struct Group:  # occurrences[start:stop] end in the same frequent `depth` tokens
    uint32_t cell
    uint32_t start
    uint32_t stop
    uint32_t depth


ctypedef struct Reported:
    uint32_t node
    uint32_t support


ctypedef struct Pattern:
    const uint32_t* tokens
    uint32_t length
    uint32_t support


ctypedef struct RecordVector:
    Record* data
    size_t size, capacity

ctypedef struct SequenceVector:
    Sequence* data
    size_t size, capacity

ctypedef struct TouchVector:
    Touch* data
    size_t size, capacity

ctypedef struct CellVector:
    Cell* data
    size_t size, capacity

ctypedef struct NodeVector:
    Node* data
    size_t size, capacity

ctypedef struct MarkVector:
    Mark* data
    size_t size, capacity

ctypedef struct OccurrenceVector:
    Occurrence* data
    size_t size, capacity

ctypedef struct GroupVector:
    Group* data
    size_t size, capacity

ctypedef struct ReportedVector:
    Reported* data
    size_t size, capacity

ctypedef struct PatternVector:
    Pattern* data
    size_t size, capacity

ctypedef fused Vector:
    UInt32Vector
    RecordVector
    SequenceVector
    TouchVector
    CellVector
    NodeVector
    MarkVector
    OccurrenceVector
    GroupVector
    ReportedVector
    PatternVector


cdef inline int resize(Vector* vector, size_t size) except -1 nogil:
    """Set the size, leaving new items undefined. Pointers into the vector go stale."""
    if size > vector.capacity:
        (<void**>&vector.data)[0] = grow(
            vector.data, &vector.capacity, size, sizeof(vector.data[0])
        )
    vector.size = size
    return 0


cdef inline int64_t extend(Vector* vector, size_t count) except -1 nogil:
    """Add zeroed items and return the index of the first."""
    cdef size_t first = vector.size
    if count:
        resize(vector, first + count)
        memset(&vector.data[first], 0, count * sizeof(vector.data[0]))
    return first
