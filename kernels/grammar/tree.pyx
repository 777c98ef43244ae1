"""The tree of grammars and its border. See tree.pxd."""

from libc.stdlib cimport free
from libc.string cimport memcpy, memmove

from motifd.kernels.grammar.engine cimport Shape, Space, Step, word_of
from motifd.kernels.memory cimport (
    allocate_zeroed, data_of, from_array, grow, mix, reallocate, to_array
)

import numpy

from motifd.kernels.grammar import limits
from motifd.kernels.grammar.engine import Runaway

cdef size_t MOST_RESULTS = limits.RESULTS


cdef extern from *:
    void __builtin_prefetch(const void* address) nogil


class BorderFull(Exception):
    """There are too many counts to keep. Mining afresh needs none."""


def too_many_results(bias):
    return Runaway(
        f"bias {bias.name} has more than {limits.RESULTS:,} frequent grammars; "
        "raise min_support, or narrow the bias"
    )


cdef class Tree:
    def __init__(self, saved=None):
        if saved is None:
            self.nodes = <Node*>allocate_zeroed(1, sizeof(Node))
            self.size = 1
        else:
            self.nodes = <Node*>from_array(saved, 8)
            self.size = saved.nbytes // sizeof(Node)
        self.capacity = self.size

    def __dealloc__(self):
        free(self.nodes)

    def __len__(self):
        return self.size

    @property
    def nbytes(self):
        return self.capacity * sizeof(Node)

    def save(self):
        return to_array(self.nodes, self.size * sizeof(Node) // 8, "uint64")

    cdef uint32_t add(self, uint32_t parent, Path path, int64_t support) except 0 nogil:
        """Record the grammar that `path` leads to."""
        cdef const Step* step = &path.steps[path.depth]
        if self.size > MOST_RESULTS:
            with gil:
                raise too_many_results(path.space.bias)
        self.nodes = <Node*>grow(self.nodes, &self.capacity, self.size + 1, sizeof(Node))
        cdef Node* node = &self.nodes[self.size]
        node.id = step.id
        node.values = step.choice.values
        node.support = support
        node.parent = parent
        node.site = step.choice.site
        node.production = step.choice.production
        node.length = step.length
        node.tail = path.sites[step.choice.site].tail
        self.size += 1
        return self.size - 1

    def graft(self, Tree other, uint32_t parent):
        """Move all of `other`'s nodes here, with its root at `parent`."""
        cdef size_t index, offset = self.size - 1
        cdef Node* node
        self.nodes = <Node*>grow(self.nodes, &self.capacity, offset + other.size, sizeof(Node))
        for index in range(1, other.size):
            node = &self.nodes[offset + index]
            node[0] = other.nodes[index]
            node.parent = node.parent + offset if node.parent else parent
        self.size = offset + other.size
        other.nodes = <Node*>reallocate(other.nodes, 1, sizeof(Node))
        other.size = other.capacity = 1

    def frequent(self, int64_t min_support):
        """The indexes, supports, ids and pattern lengths of the nodes that are results."""
        table = numpy.empty((4, self.size), "int64")
        cdef int64_t* out = <int64_t*>data_of(table, 8)
        cdef size_t index, count = 0
        for index in range(1, self.size):
            if self.nodes[index].support >= min_support:
                out[count] = index
                out[self.size + count] = self.nodes[index].support
                out[2 * self.size + count] = self.nodes[index].id
                out[3 * self.size + count] = self.nodes[index].length
                count += 1
        return table[0, :count], table[1, :count], table[2, :count].view("uint64"), table[3, :count]

    def lineage(self, rows):
        """(index, parent, site, production, values) of some nodes and their ancestors, in order."""
        cdef const Node* node
        cdef size_t index
        cdef set met = {0}
        for index in rows.tolist():
            while index not in met:
                met.add(index)
                index = self.nodes[index].parent
        steps = []
        for index in sorted(met)[1:]:
            node = &self.nodes[index]
            steps.append((index, node.parent, node.site, node.production, node.values))
        return steps

    def spell(self, Space space, rows):
        """The patterns of some nodes, as tokens and ends."""
        ends = numpy.empty(len(rows), "int64")
        cdef const int64_t* indexes = <const int64_t*>data_of(rows, 8)
        cdef int64_t* stops = <int64_t*>data_of(ends, 8)
        cdef size_t row, total = 0, count = len(rows)
        for row in range(count):
            total += self.nodes[indexes[row]].length
            stops[row] = total
        if total > limits.RESULT_TOKENS:
            raise Runaway(
                f"the patterns of bias {space.bias.name} have more than "
                f"{limits.RESULT_TOKENS:,} tokens in all; raise min_support, or use `span`"
            )
        tokens = numpy.empty(total, "uint32")
        cdef uint32_t* out = <uint32_t*>data_of(tokens, 4)
        cdef uint32_t* spelt = <uint32_t*>allocate_zeroed(self.size, 4)  # by node: where it ends
        with nogil:
            for row in range(count):
                write_pattern(
                    self.nodes, space, indexes[row],
                    out + stops[row] - self.nodes[indexes[row]].length, out, spelt
                )
                spelt[indexes[row]] = stops[row]
        free(spelt)
        return tokens, ends


cdef void write_pattern(
    const Node* nodes, Space space, uint32_t index, uint32_t* out,
    const uint32_t* written, const uint32_t* spelt
) noexcept nogil:
    """Start from the nearest ancestor that is already `written`, and insert what came since."""
    cdef const Node* node = &nodes[index]
    if spelt[index]:
        memcpy(out, written + spelt[index] - node.length, 4 * node.length)
    if spelt[index] or not node.length:
        return
    write_pattern(nodes, space, node.parent, out, written, spelt)
    cdef const Shape* shape = &space.shapes[node.production]
    cdef size_t at, added = node.length - nodes[node.parent].length
    cdef uint32_t* gap = out + node.length - added - node.tail
    if node.tail:
        memmove(gap + added, gap, 4 * node.tail)
    for at in range(added):
        gap[at] = word_of(space.words[shape.first_word + at], node.values, shape.variables)


cdef class Border:
    def __init__(self, saved=None):
        cdef size_t at
        adopt(self, numpy.zeros(256 * sizeof(Count) // 8, "uint64") if saved is None else saved)
        for at in range(self.capacity):
            self.size += self.counts[at].node != 0

    @property
    def nbytes(self):
        return self.storage.nbytes

    def save(self):
        return self.storage

    cdef Count* at(self, uint32_t node, const Choice* choice) except NULL nogil:
        cdef Count wanted = blank_count(node, choice)
        if 5 * self.size >= 4 * self.capacity:
            with gil:
                self.rebuild()
        cdef Count* count = probe(self.counts, self.capacity, &wanted)
        if not count.node:
            count[0] = wanted
            self.size += 1
        return count

    cdef void expect(self, uint32_t node, const Option* options, size_t count) noexcept nogil:
        cdef Count wanted
        cdef size_t at, slot, step
        for at in range(count):
            wanted = blank_count(node, &options[at].choice)
            slot = home(&wanted, self.capacity)
            for step in range(slot, min(slot + 8, self.capacity), 2):  # a probe often runs on
                __builtin_prefetch(&self.counts[step])

    cdef int rebuild(self) except -1:
        """Move to a table of the right size, leaving behind the counts that fell to zero."""
        cdef const Count* old = self.counts
        cdef size_t at, capacity = self.capacity, size = 0
        for at in range(capacity):
            size += old[at].support != 0 or old[at].child != 0
        if size > limits.BORDER_COUNTS:
            raise BorderFull
        storage = self.storage
        adopt(self, numpy.zeros((2 * size + 256) * sizeof(Count) // 8, "uint64"))
        self.size = size
        with nogil:
            for at in range(capacity):
                if old[at].support or old[at].child:
                    probe(self.counts, self.capacity, &old[at])[0] = old[at]
        del storage
        return 0


cdef int adopt(Border border, storage) except -1:
    border.counts = <Count*>data_of(storage, 8)
    border.capacity = storage.nbytes // sizeof(Count)
    border.storage = storage
    return 0


cdef inline Count blank_count(uint32_t node, const Choice* choice) noexcept nogil:
    return Count(choice.values, node + 1, choice.site, choice.production, 0, 0)


cdef inline size_t home(const Count* key, size_t capacity) noexcept nogil:
    cdef uint64_t place = <uint64_t>key.node << 32 | <uint32_t>key.site << 16 | key.production
    return (mix(place + key.values * 0x9E3779B97F4A7C15ULL) >> 32) * capacity >> 32


cdef inline Count* probe(Count* counts, size_t capacity, const Count* key) noexcept nogil:
    """The slot that holds `key`, or the free one where it belongs."""
    cdef size_t at = home(key, capacity)
    while counts[at].node and not (
        counts[at].node == key.node and counts[at].values == key.values
        and counts[at].site == key.site and counts[at].production == key.production
    ):
        at = at + 1 if at + 1 < capacity else 0
    return &counts[at]
