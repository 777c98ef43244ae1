"""Parses a corpus once, in time linear in its length (times `span`, if there is one)."""

from libc.stdlib cimport free, qsort

from motifd.kernels.grammar.engine cimport Corpus, Watch
from motifd.kernels.grammar.fast.circuit cimport ALWAYS, NEEDS, Gate, gate_of
from motifd.kernels.grammar.fast.runner cimport Machine, Runner
from motifd.kernels.grammar.fast.table cimport ABSENT, find, number, release
from motifd.kernels.memory cimport allocate, grow, push_uint32

from motifd.kernels.grammar.engine import Runaway

cdef size_t MOST_GATES = 1 << 25  # about 1 GB


cdef class Cases:
    def __init__(self, plan, Corpus corpus, Watch watch):
        self.circuit = Circuit()
        cdef _Parser parser = _Parser(self, plan, corpus, watch)
        cdef size_t at
        with nogil:
            for at in range(corpus.count):
                parser.parse(at)
        _lay_out_literals(self, plan.sites)
        with nogil:
            for at in range(self.count):
                parser.lay_out(&self.cases[at], self.formulas.keys[at])

    def __dealloc__(self):
        release(&self.formulas)
        free(self.cases)
        free(self.gates.data)
        free(self.used.data)
        free(self.sources.data)
        free(self.literals)
        free(self.selects)
        free(self.select_sites)


cdef int _lay_out_literals(Cases cases, sites) except -1:
    cdef size_t at, site
    cases.selects = <uint32_t*>allocate(len(sites), sizeof(uint32_t))
    cases.select_sites = <uint32_t*>allocate(len(sites), sizeof(uint32_t))
    site_of = {}
    for site, each in enumerate(sites):
        site_of.update(dict.fromkeys(each.productions, site))
        cases.selects[site] = ABSENT if each.deletes else cases.select_count
        cases.select_sites[cases.select_count] = site
        cases.select_count += not each.deletes

    cdef Circuit circuit = cases.circuit
    cases.literal_count = circuit.literals.size
    cases.literals = <Literal*>allocate(cases.literal_count, sizeof(Literal))
    for at in range(cases.literal_count):
        production = circuit.literals.keys[at] >> 32
        site = site_of[production]
        cases.literals[at] = Literal(
            Choice(circuit.values.keys[<uint32_t>circuit.literals.keys[at]], site, production),
            cases.selects[site]
        )
    return 0


cdef int _ascending(const void* one, const void* other) noexcept nogil:
    return 1 if (<const uint32_t*>one)[0] > (<const uint32_t*>other)[0] else -1


cdef class _Parser:
    cdef Cases cases
    cdef Corpus corpus
    cdef Watch watch
    cdef Machine machine
    cdef Runner runner
    cdef bint entire, counts_positions
    cdef size_t span, work
    cdef size_t sequence
    cdef uint32_t anywhere    # the formula of the substrings of this sequence so far, or ABSENT
    cdef Table met, literals  # scratch for one case
    cdef UInt32Vector inputs

    def __init__(self, Cases cases, plan, Corpus corpus, Watch watch):
        self.cases, self.corpus, self.watch = cases, corpus, watch
        self.machine = Machine(plan.automaton)
        self.runner = Runner(corpus, cases.circuit)
        self.entire = plan.support == "entire"
        self.counts_positions = plan.support == "positions"
        self.span = plan.span or 0

    def __dealloc__(self):
        release(&self.met)
        release(&self.literals)
        free(self.inputs.data)

    cdef int parse(self, size_t sequence) except -1 nogil:
        cdef int64_t at, start = self.corpus.starts[sequence]
        cdef int64_t end = self.corpus.starts[sequence + 1]
        self.sequence, self.anywhere = sequence, ABSENT
        self.runner.reset(&self.machine.tables)
        if self.entire:
            self.runner.start(ALWAYS)
            for at in range(start, end):
                self.read(at)
            return self.add(self.runner.accepted)
        if self.span:
            for at in range(start, end):
                self.add_start(self.parse_from(at, min(end, at + <int64_t>self.span)))
        else:  # the automaton is mirrored: every end sets off a path, and they arrive at starts
            for at in range(end - 1, start - 1, -1):
                self.runner.start(ALWAYS)
                self.read(at)
                self.add_start(self.runner.accepted)
        return self.add(self.anywhere)

    cdef int parse_from(self, int64_t at, int64_t end) except -1 nogil:
        cdef uint32_t formula = ABSENT
        self.runner.reset(&self.machine.tables)
        self.runner.start(ALWAYS)
        while at < end and self.runner.threads.size:
            self.read(at)
            formula = self.either(formula, self.runner.accepted)
            at += 1
        return formula

    cdef int read(self, int64_t at) except -1 nogil:
        self.spend(1 + self.runner.threads.size)
        return self.runner.read(self.corpus.tokens[at])

    cdef int spend(self, size_t work) except -1 nogil:
        self.work += work
        if self.work > 1 << 16:
            self.work = 0
            self.watch.check()
            self.check_size(self.cases.circuit.gates.size + self.runner.stacks.size)
        return 0

    cdef int check_size(self, size_t size) except -1 nogil:
        if size > MOST_GATES:
            with gil:
                raise Runaway(
                    "the sequences can be parsed in too many ways to count the choices; "
                    "set a `span` or a `window`, or use smaller sets"
                )
        return 0

    cdef int either(self, uint32_t one, uint32_t other) except -1 nogil:
        if one == ABSENT or other == ABSENT:
            return min(one, other)
        return self.cases.circuit.either(one, other)

    cdef int add_start(self, uint32_t formula) except -1 nogil:
        if self.counts_positions:
            return self.add(formula)
        self.anywhere = self.either(self.anywhere, formula)
        return 0

    cdef int add(self, uint32_t formula) except -1 nogil:
        if formula == ABSENT:
            return 0
        cdef size_t case = number(&self.cases.formulas, formula)
        if case == self.cases.count:
            self.cases.cases = <Case*>grow(
                self.cases.cases, &self.cases.capacity, case + 1, sizeof(Case)
            )
            self.cases.cases[case].weight = 0
            self.cases.count += 1
        cdef Case* counted = &self.cases.cases[case]
        counted.weight += self.corpus.weights[self.sequence]
        push_uint32(&self.cases.sources, self.sequence)
        return push_uint32(&self.cases.sources, case)

    cdef int list_inputs(self, uint32_t formula) except -1 nogil:
        """Number the gates that `formula` depends on in `met`, each after its inputs."""
        cdef size_t at = 0
        cdef Gate gate
        self.met.size = self.inputs.size = 0
        number(&self.met, formula)
        while at < self.met.size:
            push_uint32(&self.inputs, self.met.keys[at])
            gate = gate_of(&self.cases.circuit.gates, self.met.keys[at])
            number(&self.met, gate.left)
            if not gate.right & NEEDS:
                number(&self.met, gate.right)
            at += 1
        qsort(self.inputs.data, self.inputs.size, sizeof(uint32_t), _ascending)
        self.met.size = 0
        for at in range(self.inputs.size):
            number(&self.met, self.inputs.data[at])
        return self.spend(self.met.size)

    cdef int lay_out(self, Case* case, uint32_t formula) except -1 nogil:
        cdef size_t at
        cdef Gate gate
        self.list_inputs(formula)
        self.literals.size = 0
        case.first_gate, case.gates = self.cases.gates.size // 2, self.met.size - 1
        for at in range(1, self.met.size):
            gate = gate_of(&self.cases.circuit.gates, self.met.keys[at])
            push_uint32(&self.cases.gates, find(&self.met, gate.left))
            if gate.right & NEEDS:
                push_uint32(&self.cases.gates, NEEDS | number(&self.literals, gate.right ^ NEEDS))
            else:
                push_uint32(&self.cases.gates, find(&self.met, gate.right))
        case.first_literal, case.literals = self.cases.used.size, self.literals.size
        for at in range(self.literals.size):
            push_uint32(&self.cases.used, self.literals.keys[at])
        case.words = (case.literals + self.cases.select_count) // 64 + 1
        self.cases.most_gates = max(self.cases.most_gates, <size_t>case.gates)
        self.cases.most_words = max(self.cases.most_words, <size_t>case.words)
        self.cases.most_cells = max(self.cases.most_cells, self.met.size * case.words)
        return self.check_size(max(self.cases.gates.size // 2, self.cases.most_cells))
