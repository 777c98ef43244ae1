cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from motifd.kernels.memory cimport UInt32Vector, push_uint32
from motifd.kernels.msp.corpus cimport Corpus
from motifd.kernels.msp.layout cimport Cell, CellVector, Node, NodeVector, Options, extend
from motifd.kernels.msp.storage cimport Storage
from motifd.kernels.msp.words cimport hash_pair, home_slot, next_slot


@cython.final
cdef class Tree(Storage):
    cdef Options options
    cdef Corpus corpus
    cdef NodeVector nodes
    cdef CellVector cells
    cdef UInt32Vector cell_of  # for each position
    cdef UInt32Vector next_of  # for each position, the next one in its cell's list
    cdef UInt32Vector slots  # a hash table of the cells, by node and symbol
    cdef size_t cell_mask  # the bits of a slot that number its cell; the rest are from its hash
    cdef size_t indexed  # cells from this one on are not yet in `slots`
    cdef UInt32Vector leaves  # oldest first, along with nodes that have ceased to be leaves
    cdef UInt32Vector changed  # nodes whose report may be out of date
    cdef size_t garbage  # dead cells, nodes and marks

    cdef int index_cells(self) except -1 nogil
    cdef int64_t add_node(self, uint32_t cell, uint32_t depth, uint32_t label) except -1 nogil
    cdef int64_t split_edge(self, uint32_t cell, uint32_t depth) except -1 nogil
    cdef int remove_node(self, uint32_t node) except -1 nogil
    cdef int add_leaf(self, uint32_t node) except -1 nogil
    cdef int link_leaves(self, size_t first) except -1 nogil
    cdef int link_to(self, uint32_t leaf) except -1 nogil
    cdef int gather(self, uint32_t cell, UInt32Vector* positions) except -1 nogil

    cdef int _drop_leaf(self, uint32_t node) except -1 nogil
    cdef int _link(self, uint32_t longer, uint32_t shorter) except -1 nogil
    cdef int _gather_list(self, uint32_t position, UInt32Vector* positions) except -1 nogil


cdef inline uint32_t find_cell(Tree tree, uint32_t node, uint32_t symbol) noexcept nogil:
    cdef uint64_t hash = hash_pair(node, symbol)
    cdef size_t slot = home_slot(hash, tree.slots.size)
    cdef uint32_t cell
    while tree.slots.data[slot]:
        cell = tree.slots.data[slot] ^ slot_tag(tree, hash)
        if cell <= tree.cell_mask:
            if tree.cells.data[cell].node == node and tree.cells.data[cell].symbol == symbol:
                return cell
        slot = next_slot(slot, tree.slots.size)
    return 0


cdef inline uint32_t slot_tag(Tree tree, uint64_t hash) noexcept nogil:
    return hash >> 32 & ~tree.cell_mask


cdef inline int64_t add_cell(Tree tree, uint32_t node, uint32_t symbol) except -1 nogil:
    """`find_cell` sees the new cell after the next `index_cells`."""
    cdef uint32_t index = extend(&tree.cells, 1)
    cdef Cell* cell = &tree.cells.data[index]
    cell.node, cell.symbol, cell.sibling = node, symbol, tree.nodes.data[node].first_cell
    tree.nodes.data[node].first_cell = index
    return index


cdef inline void put(Tree tree, uint32_t position, uint32_t cell) noexcept nogil:
    tree.cell_of.data[position] = cell
    tree.next_of.data[position] = tree.cells.data[cell].head
    tree.cells.data[cell].head = position


cdef inline uint32_t node_of(Tree tree, uint32_t position) noexcept nogil:
    return tree.cells.data[tree.cell_of.data[position]].node


cdef inline int note_change(Tree tree, uint32_t node) except -1 nogil:
    if not tree.nodes.data[node].changed:
        tree.nodes.data[node].changed = True
        push_uint32(&tree.changed, node)
    return 0
