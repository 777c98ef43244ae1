"""Simulates automata. A token costs one visit to each live path, however long the sequence."""

from libc.stdlib cimport free

from motifd.kernels.grammar.engine cimport Corpus, packed
from motifd.kernels.grammar.fast.table cimport number, pair, release
from motifd.kernels.memory cimport allocate_zeroed, push_uint32


cdef enum:
    EMPTY_STACK = 0


cdef Test test_of(object state) except *:
    return Test(state.mask, or_absent(state.token), or_absent(state.same_as))


cdef class Machine:
    def __init__(self, automaton):
        edges = [edge for group in automaton.edges for edge in group]
        reports = [production for edge in edges for production in sorted(edge.productions)]
        cdef Tables* tables = &self.tables
        tables.start = len(automaton.states)
        tables.states = <State*>allocate_zeroed(tables.start + 2, sizeof(State))
        tables.edges = <Edge*>allocate_zeroed(len(edges) + 1, sizeof(Edge))
        tables.reports = <uint32_t*>allocate_zeroed(len(reports), sizeof(uint32_t))
        cdef size_t at
        for at, state in enumerate(automaton.states):
            _lay_out(&tables.states[at], state)
        for at, group in enumerate(automaton.edges):
            tables.states[at + 1].first_edge = tables.states[at].first_edge + len(group)
        for at, edge in enumerate(edges):
            tables.edges[at].target = or_absent(edge.target)
            tables.edges[at + 1].first_report = (
                tables.edges[at].first_report + len(edge.productions)
            )
        for at, production in enumerate(reports):
            tables.reports[at] = production

    def __dealloc__(self):
        free(self.tables.states)
        free(self.tables.edges)
        free(self.tables.reports)


cdef int _lay_out(State* laid_out, state) except -1:
    cdef size_t at
    laid_out.test = test_of(state)
    laid_out.binds = state.binds
    laid_out.production = or_absent(state.production)
    laid_out.variables = len(state.depths)
    for at, depth in enumerate(state.depths):
        laid_out.depths[at] = depth
    return 0


cdef class Runner:
    def __init__(self, Corpus corpus, Circuit circuit=None):
        self.masks = corpus.masks
        self.circuit = circuit
        number(&self.stacks, pair(ABSENT, ABSENT))

    def __dealloc__(self):
        release(&self.stacks)
        release(&self.threads)
        free(self.carried.data)
        free(self.passing.data)

    cdef void reset(self, const Tables* tables) noexcept nogil:
        self.tables = tables
        self.threads.size = self.carried.size = 0
        self.accepted = ABSENT

    cdef int start(self, uint32_t value) except -1 nogil:
        return _leave(self, self.tables.start, EMPTY_STACK, value)

    cdef int read(self, uint32_t token) except -1 nogil:
        cdef size_t thread
        cdef uint32_t state, stack
        cdef const Test* test
        self.passing.size = 0
        for thread in range(self.threads.size):
            state, stack = self.threads.keys[thread] >> 32, <uint32_t>self.threads.keys[thread]
            test = &self.tables.states[state].test
            if passes(test, token, self.masks) or (
                test.same_as != ABSENT and _peek(&self.stacks, stack, test.same_as) == token
            ):
                push_uint32(&self.passing, state)
                push_uint32(&self.passing, stack)
                push_uint32(&self.passing, self.carried.data[thread])
        self.reset(self.tables)
        cdef const uint32_t* passed = self.passing.data
        for thread in range(0, self.passing.size, 3):
            _take(self, passed[thread], passed[thread + 1], passed[thread + 2], token)
        return 0


cdef inline uint32_t _popped(const Table* stacks, uint32_t stack, uint32_t count) noexcept nogil:
    cdef uint32_t _
    for _ in range(count):
        stack = stacks.keys[stack] >> 32
    return stack


cdef inline uint32_t _peek(const Table* stacks, uint32_t stack, uint32_t depth) noexcept nogil:
    return <uint32_t>stacks.keys[_popped(stacks, stack, depth)]


cdef int _take(
    Runner runner, uint32_t index, uint32_t stack, uint32_t value, uint32_t token
) except -1 nogil:
    """Move a path past a state whose test the token has passed."""
    cdef const State* state = &runner.tables.states[index]
    cdef uint64_t values = 0
    cdef uint32_t at
    if state.binds:
        stack = number(&runner.stacks, pair(stack, token))
    if state.production != ABSENT:
        for at in range(state.variables):
            values |= packed(_peek(&runner.stacks, stack, state.depths[at]), at, state.variables)
        value = runner.circuit.needing(value, runner.circuit.literal(state.production, values))
    return _leave(runner, index, _popped(&runner.stacks, stack, state.variables), value)


cdef int _leave(Runner runner, uint32_t index, uint32_t stack, uint32_t value) except -1 nogil:
    cdef const Tables* tables = runner.tables
    cdef uint32_t edge, report, needs, literal, thread
    for edge in range(tables.states[index].first_edge, tables.states[index + 1].first_edge):
        needs = value
        for report in range(tables.edges[edge].first_report, tables.edges[edge + 1].first_report):
            literal = runner.circuit.literal(tables.reports[report], 0)
            needs = runner.circuit.needing(needs, literal)
        if tables.edges[edge].target == ABSENT:
            runner.accepted = _merged(runner, runner.accepted, needs)
            continue
        thread = number(&runner.threads, pair(tables.edges[edge].target, stack))
        if thread == runner.carried.size:
            push_uint32(&runner.carried, needs)
        else:
            runner.carried.data[thread] = _merged(runner, runner.carried.data[thread], needs)
    return 0


cdef inline int _merged(Runner runner, uint32_t known, uint32_t value) except -1 nogil:
    if runner.circuit is None or known == ABSENT:
        return min(known, value)
    return runner.circuit.either(known, value)
