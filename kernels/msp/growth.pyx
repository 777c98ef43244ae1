"""Grows the patterns under one cell from its positions, or under all cells at once.

It works like quicksort. A random position of a frequent group is the pivot. Its string is a path
down the tree, as far as it stays frequent, and every other position leaves that path somewhere.
Those that leave at the same place by the same token are the next groups. Positions stay in text
order throughout, which is the order that counting needs.
"""

cimport cython
from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport free

from motifd.kernels.memory cimport mix
from motifd.kernels.msp.counting cimport cell_holder, leaf_holder, occurrence_at, support_of
from motifd.kernels.msp.layout cimport END, NEVER, ROOT, Sequence, extend, prefetch, resize
from motifd.kernels.msp.matching cimport match_near
from motifd.kernels.msp.tree cimport add_cell, put
from motifd.kernels.msp.words cimport home_slot, sort_words


cdef enum:
    LOOKAHEAD = 16  # how many positions ahead the text is prefetched
    NEAR = 16  # tokens that are compared one by one before the matcher is asked


@cython.final
cdef class Grower(Storage):
    def __init__(self, Counter counter, Matcher matcher, bint keep_cells):
        self.tree = counter.tree
        self.counter = counter
        self.matcher = matcher
        self.keep_cells = keep_cells
        self.own("", &self.found, sizeof(Occurrence))
        self.own("", &self.spare, sizeof(Occurrence))
        self.own("", &self.groups, sizeof(Group))
        self.own("", &self.sizes, 4)
        self.own("", &self.keys, 4)
        self.own("", &self.by_token, 4)

    cdef int grow_all(self) except -1 nogil:
        """Fill an empty tree from a corpus that has no garbage."""
        cdef UInt32Vector ends = UInt32Vector(NULL, 0, 0)
        cdef size_t start = 0, token
        if self.keep_cells:
            extend(&self.tree.cell_of, self.tree.corpus.text.size)
            extend(&self.tree.next_of, self.tree.corpus.text.size)
        try:
            self._sort_by_token(&ends)
            for token in range(self.tree.corpus.alphabet):
                if ends.data[token] > start:
                    self.grow(
                        self._cell(ROOT, token + 1),
                        self.by_token.data + start,
                        ends.data[token] - start,
                    )
                start = ends.data[token]
        finally:
            free(ends.data)
        if self.keep_cells:
            self.tree.link_leaves(0)
            self.tree.index_cells()
        return 0

    cdef int _sort_by_token(self, UInt32Vector* ends) except -1 nogil:
        """Put all positions into `by_token`, and say where those of each token end."""
        cdef const uint32_t* text = self.tree.corpus.text.data
        cdef const Sequence* sequences = self.tree.corpus.sequences.data
        cdef size_t i, position
        resize(&self.by_token, self.tree.corpus.stored)
        extend(ends, self.tree.corpus.alphabet + 1)
        cdef uint32_t* cursors = ends.data
        cdef uint32_t* by_token = self.by_token.data
        for i in range(self.tree.corpus.sequences.size):
            for position in range(sequences[i].front, sequences[i].end):
                cursors[text[position] + 1] += 1
        for i in range(self.tree.corpus.alphabet):
            cursors[i + 1] += cursors[i]
        for position in range(self.tree.corpus.text.size):
            if self.tree.corpus.owners.data[position]:
                by_token[cursors[text[position]]] = position
                cursors[text[position]] += 1
        return 0

    cdef int grow(self, uint32_t cell, const uint32_t* positions, size_t count) except -1 nogil:
        """Give an empty cell its rising positions, and as many nodes as they make frequent."""
        cdef uint32_t depth = self.tree.nodes.data[self.tree.cells.data[cell].node].depth + 1
        cdef size_t i
        resize(&self.found, count)
        resize(&self.spare, count)
        for i in range(count):
            if i + LOOKAHEAD < count:
                prefetch(self.tree.corpus.owners.data + positions[i + LOOKAHEAD])
            if i < LOOKAHEAD:
                prefetch(self.tree.corpus.text.data + positions[i])
            self.found.data[i] = occurrence_at(self.tree.corpus, positions[i])
        self._place(Group(cell, 0, count, depth), False)
        while self.groups.size:
            self.groups.size -= 1
            self._grow_group(self.groups.data[self.groups.size])
        return 0

    cdef inline int64_t _cell(self, uint32_t node, uint32_t symbol) except -1 nogil:
        return add_cell(self.tree, node, symbol) if self.keep_cells else 0

    cdef inline int64_t _node(self, uint32_t cell, uint32_t depth, uint32_t label) except -1 nogil:
        return self.tree.add_node(cell, depth, label) if self.keep_cells else 0

    cdef inline bint _frequent(
        self, const Occurrence* found, size_t count, uint32_t length, uint32_t least_key
    ) noexcept nogil:
        cdef uint32_t enough = self.counter.threshold
        cdef bint occurrences = self.counter.occurrences
        return support_of(found, count, length, occurrences, least_key, enough) == enough

    cdef inline int _place(self, Group group, bint ended) except -1 nogil:
        """Queue a group that is frequent, and leave any other in its cell."""
        cdef Occurrence* found = self.found.data + group.start
        cdef size_t count = group.stop - group.start, i
        if not ended and self._frequent(found, count, group.depth, 0):
            i = extend(&self.groups, 1)
            self.groups.data[i] = group
        elif self.keep_cells:
            for i in range(count):
                put(self.tree, found[i].position, group.cell)
            if not ended:
                self.counter.recount(cell_holder(group.cell), found, count, group.depth)
        return 0

    cdef int _grow_group(self, Group group) except -1 nogil:
        if not self.keep_cells and self._all_covered(group):
            return 0
        cdef Occurrence pivot = self._choose_pivot(group)
        cdef uint32_t symbol = self._symbol(&pivot, group.depth)
        cdef uint32_t other = self._symbol(self._draw(group), group.depth)
        if other != END and other != symbol:  # likely no token keeps most of the group together
            return self._end_path(group, self.found.data, pivot.position)
        self._match_pivot(group, pivot)
        return self._grow_path(group, pivot.position, self._frequent_length(group))

    cdef int _grow_path(self, Group group, uint32_t pivot, uint32_t length) except -1 nogil:
        """Add a node wherever a position leaves the pivot's path, and one at the path's end."""
        cdef Occurrence* found = self.found.data
        cdef Occurrence* spare = self.spare.data
        cdef uint32_t cell = group.cell, start = group.start, leavers = 0, stop, depth, node, i
        for i in range(group.start, group.stop):
            # A position that runs out of tokens never leaves the path, so it needs no node.
            if found[i].key > length or found[i].key == self._room(&found[i]):
                found[i].key = length
            leavers += found[i].key < length
            found[i].key -= group.depth
        if not leavers:
            return self._end_path(Group(cell, start, group.stop, length), found, pivot)
        self._distribute(
            found + start, spare + start, group.stop - start, length - group.depth + 1, True
        )
        while start < group.start + leavers:
            depth, stop = group.depth + spare[start].key, run_end(spare, start, group.stop)
            node = self._node(cell, depth, pivot)
            self._branch(node, Group(cell, start, stop, depth), spare)
            cell, start = self._cell(node, self.tree.corpus.text.data[pivot - depth] + 1), stop
        return self._end_path(Group(cell, start, group.stop, length), spare, pivot)

    cdef int _end_path(self, Group group, const Occurrence* source, uint32_t pivot) except -1 nogil:
        cdef uint32_t node = self._node(group.cell, group.depth, pivot)
        cdef size_t queued = self.groups.size
        self._branch(node, group, source)
        if self.groups.size > queued:
            return 0
        if not self.keep_cells:
            return self._keep_if_maximal(group, pivot)
        self.tree.add_leaf(node)
        return self.counter.recount(
            leaf_holder(node), self.spare.data + group.start, group.stop - group.start, group.depth
        )

    cdef inline uint32_t _room(self, const Occurrence* occurrence) noexcept nogil:
        """The length of the longest pattern that can end there."""
        return min(occurrence.position + 1 - occurrence.front, self.tree.options.max_length)

    cdef inline uint32_t _symbol(self, const Occurrence* each, uint32_t depth) noexcept nogil:
        if self._room(each) <= depth:
            return END
        return self.tree.corpus.text.data[each.position - depth] + 1

    cdef inline Occurrence* _draw(self, Group group) noexcept nogil:
        self.draws += 1
        return self.found.data + group.start + home_slot(mix(self.draws), group.stop - group.start)

    cdef inline Occurrence _choose_pivot(self, Group group) noexcept nogil:
        """A random position, if possible one with tokens beyond those that the group shares."""
        cdef Occurrence* found = self.found.data + group.start
        cdef Occurrence* pivot = self._draw(group)
        cdef size_t count = group.stop - group.start, i
        for i in range(count):
            if self._room(pivot) > group.depth:
                break
            if self._room(&found[i]) > self._room(pivot):
                pivot = &found[i]
        return pivot[0]

    cdef int _match_pivot(self, Group group, Occurrence pivot) except -1 nogil:
        """Set each key to the number of tokens that the position and the pivot end in alike."""
        cdef const uint32_t* text = self.tree.corpus.text.data
        cdef uint32_t pivot_room = self._room(&pivot), limit, near, matched, shared
        cdef Occurrence* previous = NULL  # the last one with a long match
        cdef Occurrence* each
        cdef size_t i
        for i in range(group.start, group.stop):
            each = &self.found.data[i]
            if i + LOOKAHEAD < group.stop:
                prefetch(text + each[LOOKAHEAD].position - group.depth)
            limit = min(self._room(each), pivot_room)
            near = min(limit, group.depth + NEAR)
            matched = match_near(text, each.position, pivot.position, min(group.depth, limit), near)
            if matched == near and near < limit:
                # In periodic text every distance to the pivot differs, but those between
                # neighbours repeat, and so the matcher knows them.
                if previous:
                    shared = min(previous.key, limit)
                    matched = self.matcher.match_far(each.position, previous.position, near, shared)
                if not previous or matched == shared:
                    matched = self.matcher.match_far(each.position, pivot.position, matched, limit)
                previous = each if matched > near else previous
            each.key = matched
        return 0

    cdef uint32_t _frequent_length(self, Group group) noexcept nogil:
        """The length up to which the pivot's string is frequent: gallop, then bisect."""
        cdef Occurrence* found = self.found.data + group.start
        cdef size_t count = group.stop - group.start, i
        cdef uint32_t low = group.depth, high, step = 1, middle, common = NEVER
        for i in range(count):
            common = min(common, found[i].key)
        if common > low and self._frequent(found, count, common, common):
            low = common
        while self._frequent(found, count, low + step, low + step):
            low += step
            step *= 2
        high = low + step
        while high - low > 1:
            middle = low + (high - low) // 2
            if self._frequent(found, count, middle, middle):
                low = middle
            else:
                high = middle
        return low

    cdef int _branch(self, uint32_t node, Group group, const Occurrence* source) except -1 nogil:
        """Split a group into the cells of its node. `spare` is left with it in text order."""
        cdef Occurrence* spare = self.spare.data
        cdef Occurrence* found = self.found.data
        cdef uint32_t start = group.start, stop = group.stop, depth = group.depth, symbol, end, i
        for i in range(start, stop):
            if i + LOOKAHEAD < stop:
                prefetch(self.tree.corpus.text.data + source[i + LOOKAHEAD].position - depth)
            symbol = self._symbol(&source[i], depth)
            spare[i] = Occurrence(source[i].position, source[i].front, source[i].weight, symbol)
        self._distribute(
            spare + start, found + start, stop - start, self.tree.corpus.alphabet + 1, False
        )
        while start < stop:
            symbol, end = found[start].key, run_end(found, start, stop)
            self._place(Group(self._cell(node, symbol), start, end, depth + 1), symbol == END)
            start = end
        return 0

    cdef int _distribute(
        self, const Occurrence* source, Occurrence* target, size_t count, size_t keys, bint ordered
    ) except -1 nogil:
        """Bring equal keys together, stably, in a time that does not depend on their range."""
        cdef size_t distinct = 0, total = 0, size, i
        cdef uint32_t key
        if keys > self.sizes.size:
            extend(&self.sizes, keys - self.sizes.size)
        resize(&self.keys, count)
        cdef uint32_t* sizes = self.sizes.data
        cdef uint32_t* seen = self.keys.data
        for i in range(count):
            key = seen[distinct] = source[i].key
            distinct += sizes[key] == 0
            sizes[key] += 1
        if ordered:
            sort_words(seen, distinct)
        for i in range(distinct):
            size = sizes[seen[i]]
            sizes[seen[i]] = total
            total += size
        for i in range(count):
            key = source[i].key
            target[sizes[key]] = source[i]
            sizes[key] += 1
        for i in range(distinct):
            sizes[seen[i]] = 0
        return 0

    # Without cells there are no links, so the tokens on the right are looked at directly

    cdef inline uint32_t _follower(self, uint32_t position) noexcept nogil:
        cdef const uint32_t* owners = self.tree.corpus.owners.data
        if position + 1 == self.tree.corpus.text.size or owners[position + 1] != owners[position]:
            return END
        return self.tree.corpus.text.data[position + 1] + 1

    cdef inline bint _all_covered(self, Group group) noexcept nogil:
        """Whether one token follows every position, so that no pattern here can be maximal."""
        cdef uint32_t symbol, i
        if self.counter.occurrences or self.tree.options.max_length != NEVER:
            return False  # the longer pattern might overlap itself, or not exist
        symbol = self._follower(self.found.data[group.start].position)
        for i in range(group.start + 1, group.stop):
            if self._follower(self.found.data[i].position) != symbol:
                return False
        return symbol != END

    cdef int _keep_if_maximal(self, Group group, uint32_t label) except -1 nogil:
        """Add the leaf whose positions are in `spare`, unless a following token is frequent."""
        cdef Occurrence* spare = self.spare.data + group.start
        cdef Occurrence* found = self.found.data + group.start
        cdef uint32_t count = group.stop - group.start, start = 0, stop, node, i
        cdef uint32_t support = support_of(
            spare, count, group.depth, self.counter.occurrences, 0, NEVER
        )
        if group.depth < self.tree.options.max_length:
            for i in range(count):
                spare[i].key = self._follower(spare[i].position)
                spare[i].position += 1
            self._distribute(spare, found, count, self.tree.corpus.alphabet + 1, False)
            while start < count:
                stop = run_end(found, start, count)
                if self._frequent(found + start, stop - start, group.depth + 1, END + 1):
                    return 0
                start = stop
        node = self.tree.add_node(0, group.depth, label)
        self.tree.nodes.data[node].tally.support = support
        return self.tree.add_leaf(node)


cdef inline uint32_t run_end(const Occurrence* found, uint32_t start, uint32_t stop) noexcept nogil:
    cdef uint32_t key = found[start].key
    while start < stop and found[start].key == key:
        start += 1
    return start
