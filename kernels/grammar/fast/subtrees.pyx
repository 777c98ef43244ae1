"""Grows ordered subtrees by their rightmost path.

The first open site adds a child to the newest node. Each later one adds a sibling to that node,
to its parent, and so on up.
"""

from libc.stdint cimport uint32_t
from libc.stdlib cimport free

from motifd.kernels.grammar.engine cimport NO_SITE, Corpus, Path, Watch
from motifd.kernels.grammar.fast.forest cimport Forest, Node
from motifd.kernels.grammar.fast.growth cimport (
    Frame, Growth, Match, Matches, deliver, open_site, reserve_matches
)
from motifd.kernels.grammar.fast.table cimport ABSENT
from motifd.kernels.memory cimport UInt32Vector, grow, push_uint32


cdef class Subtrees(Growth):
    cdef Forest forest
    cdef const Node* nodes
    cdef Matches climbing  # the matches, as they stand at the site being counted

    def __init__(self, Forest forest, Corpus corpus, Watch watch):
        super().__init__(forest, corpus, watch)
        self.forest = forest
        self.nodes = forest.nodes

    def __dealloc__(self):
        free(self.climbing.data)

    cdef int extend(self, Path path, Frame* frame) except -1 nogil:
        cdef uint32_t site = open_site(path, 0)
        if path.depth == 0:
            self.add_roots(frame)
            return self.collect(frame, site, self.forest.root_production, NULL, 0)
        self.climbing.size = 0
        reserve_matches(&self.climbing, frame.size)
        self.add_children(path, frame)
        cdef size_t groups
        while True:
            groups = frame.group_count
            self.collect(frame, site, self.forest.child_production, NULL, 0)
            if frame.group_count > groups:
                self.keep_site()
            site = path.sites[site].next
            if site == NO_SITE:
                return 0
            self.add_siblings()

    cdef int add_roots(self, const Frame* frame) except -1 nogil:
        cdef size_t at
        for at in range(frame.size):
            deliver(self, self.nodes[frame.matches[at].place].label, frame.matches[at])
        return 0

    cdef int add_children(self, Path path, const Frame* frame) except -1 nogil:
        """Deliver the children of the newest node, and start `climbing` there."""
        return 0

    cdef int add_siblings(self) except -1 nogil:
        """Deliver the later siblings of `climbing`, and move it up to their parents."""
        return 0

    cdef void keep_site(self) noexcept nogil:
        """Some of what was just delivered is frequent."""


cdef class Induced(Subtrees):
    """A match is the node of the pattern's newest node; its ancestors are then known.

    Matches with the same parent are adjacent, the leftmost first.
    """

    cdef int add_children(self, Path path, const Frame* frame) except -1 nogil:
        cdef size_t at
        cdef Match match
        for at in range(frame.size):
            match = self.climbing.data[at] = frame.matches[at]
            if self.nodes[match.place].end > match.place + 1:
                _deliver_from(self, match.unit, match.place + 1)
        self.climbing.size = frame.size
        return 0

    cdef int add_siblings(self) except -1 nogil:
        cdef size_t at, count = 0
        cdef uint32_t parent = ABSENT
        cdef Match match
        for at in range(self.climbing.size):
            match = self.climbing.data[at]
            if self.nodes[match.place].parent != parent:
                parent = self.nodes[match.place].parent
                _deliver_from(self, match.unit, self.nodes[match.place].sibling)
                self.climbing.data[count] = Match(match.unit, parent)
                count += 1
        self.climbing.size = count
        return 0


cdef inline int _deliver_from(Induced engine, uint32_t unit, uint32_t node) except -1 nogil:
    while node != ABSENT:
        deliver(engine, engine.nodes[node].label, Match(unit, node))
        node = engine.nodes[node].sibling
    return 0


ctypedef struct Spot:
    uint32_t node    # that a pattern node can match
    uint32_t cursor  # the first of its descendants that the children matched so far leave free

ctypedef struct Layer:  # all the spots of one node of the rightmost path, in one unit
    uint32_t above      # its parent's layer, or ABSENT
    uint32_t first      # they are spots[first:end], in preorder; the cursors never fall
    uint32_t end


cdef class Embedded(Subtrees):
    """Keeps layers of spots instead of embeddings, of which there can be exponentially many.

    A match is the layer of the newest node's parent, one for each unit. Matches of a pattern
    that is only a root are that root's nodes.
    """
    cdef Spot* spots
    cdef size_t spot_count, spot_capacity
    cdef Layer* layers
    cdef size_t layer_count, layer_capacity
    cdef size_t layers_kept, spots_kept
    cdef UInt32Vector marks  # by depth: the counts of layers and spots on entry

    def __dealloc__(self):
        free(self.spots)
        free(self.layers)
        free(self.marks.data)

    cdef int extend(self, Path path, Frame* frame) except -1 nogil:
        self.keep_site()
        Subtrees.extend(self, path, frame)
        self.layer_count, self.spot_count = self.layers_kept, self.spots_kept
        return 0

    cdef void keep_site(self) noexcept nogil:
        self.layers_kept, self.spots_kept = self.layer_count, self.spot_count

    cdef int enter(self, Path path, size_t index) except -1 nogil:
        push_uint32(&self.marks, self.layer_count)
        push_uint32(&self.marks, self.spot_count)
        return Growth.enter(self, path, index)

    cdef void leave(self, Path path) noexcept nogil:
        self.marks.size -= 2
        self.layer_count = self.marks.data[self.marks.size]
        self.spot_count = self.marks.data[self.marks.size + 1]

    cdef int add_children(self, Path path, const Frame* frame) except -1 nogil:
        cdef uint32_t unit, above, first, label = path.steps[path.depth].choice.values
        cdef size_t at = 0
        while at < frame.size:
            unit, above, first = frame.matches[at].unit, ABSENT, self.spot_count
            if path.depth == 1:
                while at < frame.size and frame.matches[at].unit == unit:
                    _add_spot(self, frame.matches[at].place, frame.matches[at].place + 1)
                    at += 1
            else:
                above = frame.matches[at].place
                _find_spots(self, above, label)
                at += 1
            self.climbing.data[self.climbing.size] = Match(unit, _offer(self, unit, above, first))
            self.climbing.size += 1
        return 0

    cdef int add_siblings(self) except -1 nogil:
        cdef size_t at
        cdef uint32_t first
        cdef Layer layer
        for at in range(self.climbing.size):
            layer, first = self.layers[self.climbing.data[at].place], self.spot_count
            _close(self, layer)
            self.climbing.data[at].place = _offer(
                self, self.climbing.data[at].unit, self.layers[layer.above].above, first
            )
        return 0


cdef inline int _add_spot(Embedded engine, uint32_t node, uint32_t cursor) except -1 nogil:
    if engine.spot_count == engine.spot_capacity:
        if engine.spot_count >= ABSENT:
            with gil:
                raise MemoryError()
        engine.spots = <Spot*>grow(
            engine.spots, &engine.spot_capacity, engine.spot_count + 1, sizeof(Spot)
        )
    engine.spots[engine.spot_count] = Spot(node, cursor)
    engine.spot_count += 1
    return 0


cdef int _find_spots(Embedded engine, uint32_t above, uint32_t label) except -1 nogil:
    """Add a spot for each free descendant of a layer that has the label."""
    cdef uint32_t at, node, end = 0
    for at in range(engine.layers[above].first, engine.layers[above].end):
        if engine.spots[at].node >= end:  # a spot within another leaves nothing more free
            end = engine.nodes[engine.spots[at].node].end
            for node in range(engine.spots[at].cursor, end):
                if engine.nodes[node].label == label:
                    _add_spot(engine, node, node + 1)
    return 0


cdef int _offer(Embedded engine, uint32_t unit, uint32_t above, uint32_t first) except -1 nogil:
    """Make a layer of the spots from `first` on, and deliver each label that it leaves free."""
    cdef Match match = Match(unit, engine.layer_count)
    cdef uint32_t at, node, end = 0
    engine.layers = <Layer*>grow(
        engine.layers, &engine.layer_capacity, engine.layer_count + 1, sizeof(Layer)
    )
    engine.layers[engine.layer_count] = Layer(above, first, engine.spot_count)
    engine.layer_count += 1
    for at in range(first, engine.spot_count):
        if engine.spots[at].node >= end:
            end = engine.nodes[engine.spots[at].node].end
            for node in range(engine.spots[at].cursor, end):
                if engine.buckets[engine.nodes[node].label].owner != unit:
                    deliver(engine, engine.nodes[node].label, match)
    return match.place


cdef int _close(Embedded engine, Layer layer) except -1 nogil:
    """Add the parent's spots, each with its cursor past the soonest ending of this layer's.

    That is the first spot from the cursor on that has no other within it.
    """
    cdef Layer above = engine.layers[layer.above]
    cdef uint32_t at, end, inner = layer.first
    cdef Spot spot
    for at in range(above.first, above.end):
        spot = engine.spots[at]
        while inner < layer.end and engine.spots[inner].node < spot.cursor:
            inner += 1
        if inner == layer.end:
            break
        end = engine.nodes[engine.spots[inner].node].end
        while inner + 1 < layer.end and engine.spots[inner + 1].node < end:
            inner += 1
            end = engine.nodes[engine.spots[inner].node].end
        if end <= engine.nodes[spot.node].end:
            _add_spot(engine, spot.node, end)
    return 0
