"""See columns.pxd, and program.py for the code that columns run."""

cimport cython
from libc.stdlib cimport free

from motifd.kernels.grammar.cyk.trie cimport first_of_length
from motifd.kernels.grammar.engine cimport Step
from motifd.kernels.memory cimport allocate_zeroed, data_of, grow, push_uint32

from motifd.kernels.grammar import limits
from motifd.kernels.grammar.cyk.trie import TooLarge

cdef enum:  # Column.state
    OUT_OF_REACH, IN_REACH, ON_THE_WAY, SEARCHED

cdef size_t MOST_BYTES = limits.TABLE_BYTES
cdef size_t MOST_COLUMNS = limits.TABLE_COLUMNS


@cython.final
cdef class Columns:
    def __init__(self, program, Trie trie):
        self.program = program
        self.blocks = <const BlockCode*>data_of(program.blocks, 4)
        self.codes = <const ColumnCode*>data_of(program.columns, 4)
        self.alternatives = <const Alternative*>data_of(program.alternatives, 4)
        self.moves = <const Move*>data_of(program.steps, 4)
        self.trie = trie

    def __dealloc__(self):
        cdef size_t column
        for column in range(self.allocated):
            free(self.items[column].cells)
        free(self.items)
        free(self.changes)
        free(self.refinements.data)
        free(self.to_settle.data)

    cdef int refine(self, Path path) except -1 nogil:
        cdef uint32_t column, site = path.steps[path.depth].choice.site
        cdef bint spread = True
        self.latest += 1
        push_uint32(&self.refinements, self.latest)
        if path.depth == 0:
            self.add_block(0, make_frame(0, 0, 0, 0))
        elif path.sites[site].deletes:
            for column in range(self.count):
                if has_stake(self.alternatives, &self.items[column].frame, site):
                    self.change(column)
        else:
            self.select(path)
        for column in range(self.count):
            self.items[column].state = OUT_OF_REACH if column else IN_REACH
        while spread:  # both ways, as reach mostly runs to later columns and change to earlier
            spread = False
            for column in range(self.count):
                spread |= self.spread_from(column)
            for column in reversed(range(self.count)):
                spread |= self.spread_from(column)
        self.to_settle.size = 0
        if self.find_cycles(False) and self.find_cycles(True):
            for column in range(self.count):
                if self.items[column].state == SEARCHED:
                    push_uint32(&self.to_settle, column)
        return 0

    cdef void retract(self) noexcept nogil:
        cdef const Change* change
        self.refinements.size -= 1
        cdef uint32_t refinement = self.refinements.data[self.refinements.size]
        while self.change_count and self.changes[self.change_count - 1].refinement == refinement:
            self.change_count -= 1
            change = &self.changes[self.change_count]
            self.items[change.column].version = change.version
            self.items[change.column].frame = change.frame
        while self.items[self.count - 1].born == refinement:
            self.count -= 1

    cdef int select(self, Path path) except -1 nogil:
        """The site's column takes over the code of a new block's first, which stays unused."""
        cdef const Step* step = &path.steps[path.depth]
        cdef uint32_t column = self.count - 1, first = self.count
        while not selects_at(&self.items[column].frame, step.choice.site):
            column -= 1
        self.add_block(1 + step.choice.production, make_frame(
            first, step.first_copy, path.space.shapes[step.choice.production].variables,
            step.choice.values
        ))
        self.change(column)
        self.items[column].frame = self.items[first].frame
        return 0

    cdef int add_block(self, size_t block, Frame frame) except -1 nogil:
        cdef size_t needed = self.count + self.blocks[block].columns
        cdef Column* column
        if needed > MOST_COLUMNS:
            with gil:
                raise TooLarge(f"{MOST_COLUMNS:,} columns")
        self.items = <Column*>grow(self.items, &self.capacity, needed, sizeof(Column))
        frame.code = &self.codes[self.blocks[block].first_column]
        while self.count < needed:
            column = &self.items[self.count]
            if self.count == self.allocated:
                column.cells, column.capacity = NULL, 0
                self.allocated += 1
            column.frame = frame
            column.version = column.born = self.latest
            column.is_recursive = False
            self.make_room(column)
            frame.code += 1
            self.count += 1
        return 0

    cdef int make_room(self, Column* column) except -1 nogil:
        column.first = first_of_length(self.trie, column.frame.code.least)
        column.stop = first_of_length(self.trie, column.frame.code.most + 1)
        cdef size_t size = column.stop - column.first
        if size > column.capacity:
            self.cells += size - column.capacity
            if self.cells * sizeof(Cell) > MOST_BYTES:
                with gil:
                    raise TooLarge(f"{MOST_BYTES >> 20:,} MB")
            free(column.cells)
            column.cells = NULL
            column.cells, column.capacity = <Cell*>allocate_zeroed(size, sizeof(Cell)), size
        return 0

    cdef int change(self, uint32_t column) except -1 nogil:
        self.changes = <Change*>grow(
            self.changes, &self.change_capacity, self.change_count + 1, sizeof(Change)
        )
        cdef Change* change = &self.changes[self.change_count]
        change.column, change.refinement = column, self.latest
        change.version, change.frame = self.items[column].version, self.items[column].frame
        self.change_count += 1
        self.items[column].version = self.latest
        return 0

    cdef int spread_from(self, uint32_t column) except -1 nogil:
        """Pass reach down to the columns that this one reads, and change up from them."""
        cdef const Frame* frame = &self.items[column].frame
        cdef const Alternative* alternative
        cdef int32_t index, step, read
        cdef bint spread = False
        if self.items[column].state == OUT_OF_REACH:
            return False
        for index in range(frame.code.alternatives):
            alternative = &self.alternatives[frame.code.first_alternative + index]
            for step in range(-1, alternative.steps):
                read = self.read_by(frame, alternative, step)
                if read < 0:
                    continue
                spread |= self.items[read].state == OUT_OF_REACH
                self.items[read].state = IN_REACH
                if self.items[read].version == self.latest != self.items[column].version:
                    self.change(column)
                    spread = True
        return spread

    cdef bint find_cycles(self, bint at_one_node) noexcept nogil:
        """Flag a column on each cycle of changed ones. Leaves all of those SEARCHED."""
        cdef uint32_t column
        cdef bint found = False
        for column in range(self.count):
            if self.items[column].state == SEARCHED:
                self.items[column].state = IN_REACH
        for column in range(self.count):
            found |= self.search_from(column, at_one_node)
        return found

    cdef bint search_from(self, uint32_t column, bint at_one_node) noexcept nogil:
        cdef Column* item = &self.items[column]
        cdef const Alternative* alternative
        cdef int32_t index, step, read
        cdef bint found = item.state == ON_THE_WAY
        item.is_recursive |= found
        if item.state != IN_REACH or item.version != self.latest:
            return found
        item.state = ON_THE_WAY
        for index in range(item.frame.code.alternatives):
            alternative = &self.alternatives[item.frame.code.first_alternative + index]
            for step in range(-1, alternative.steps):
                read = self.read_by(&item.frame, alternative, step)
                if read >= 0 and (
                    not at_one_node or step < 0 or self.moves[alternative.first_step + step].alone
                ):
                    found |= self.search_from(read, at_one_node)
        item.state = SEARCHED
        return found

    cdef inline int32_t read_by(
        self, const Frame* frame, const Alternative* alternative, int32_t step
    ) noexcept nogil:
        """The column that a step reads, or -1. Step -1 is the guard."""
        if step < 0:
            return alternative.guard
        cdef const Move* move = &self.moves[alternative.first_step + step]
        return <int32_t>target(frame, move) if move.op >= LOCAL else -1


cdef inline Frame make_frame(
    uint32_t first_column, uint32_t first_site, uint32_t variables, uint64_t values
) noexcept nogil:
    cdef Frame frame
    frame.code = NULL
    frame.first_column, frame.first_site = first_column, first_site
    frame.variables, frame.values = variables, values
    return frame


cdef inline bint selects_at(const Frame* frame, uint32_t site) noexcept nogil:
    return frame.code.site >= 0 and frame.first_site + frame.code.site == site


cdef bint has_stake(
    const Alternative* alternatives, const Frame* frame, uint32_t site
) noexcept nogil:
    cdef int32_t index, first = frame.code.first_alternative
    for index in range(first, first + frame.code.alternatives):
        if alternatives[index].site >= 0 and frame.first_site + alternatives[index].site == site:
            return True
    return False
