"""The seam between the search, which decides what to count, and the engines, which count it.

A *site* is a place in a grammar where a choice is still open: a `select` nonterminal, a copy,
or a `delete` production. The open sites form a list, from left to right. Choosing at one closes
all before it for good, and puts the copies that the chosen body asks for at the front. After a
deletion its site stays open for greater `values`. So each set of choices is made in one order.
"""

from libc.stdint cimport int64_t, uint32_t, uint64_t


cdef enum:
    NO_SITE = 0xFFFF  # ends a list of sites; every real site has a smaller index

ctypedef struct Choice:
    uint64_t values       # the token of each variable, packed: see `value_of`
    uint32_t site         # index into Path.sites
    uint32_t production   # index into Bias.productions: the one selected or deleted

ctypedef struct Option:
    Choice choice
    int64_t support

ctypedef struct Site:
    uint64_t key          # hashes where it is, for the ids of grammars
    uint32_t next         # the next open site, or NO_SITE
    uint32_t first_offer  # its productions are Space.offers[first_offer:last_offer]
    uint32_t last_offer
    uint32_t tail         # how many tokens of the pattern follow it
    uint32_t nesting      # how many choices it lies within
    bint deletes

ctypedef struct Step:
    Choice choice
    uint64_t id           # of the grammar
    uint32_t open         # its first open site, or NO_SITE
    uint32_t first_copy   # this choice made sites[first_copy:site_count], from left to right
    uint32_t site_count
    uint32_t length       # of the grammar's pattern
    uint32_t deletions

ctypedef struct Shape:    # what the search needs to know of a production
    uint64_t key
    uint64_t sets[8]      # for each variable, its set's bit
    uint32_t variables
    uint32_t first_word   # its tokens in a pattern are Space.words[first_word:][:words]
    uint32_t words
    uint32_t first_copy   # selecting it makes the sites Space.copies[first_copy:][:copies]
    uint32_t copies


cdef inline uint64_t packed(uint32_t token, uint32_t variable, uint32_t variables) noexcept nogil:
    """One variable's part of `Choice.values`. A lone variable's value is its token."""
    return <uint64_t>token << (64 // variables * variable)


cdef inline uint32_t value_of(
    uint64_t values, uint32_t variable, uint32_t variables
) noexcept nogil:
    if variables == 1:
        return <uint32_t>values
    return (values >> (64 // variables * variable)) & ((1ULL << (64 // variables)) - 1)


cdef inline uint32_t word_of(int64_t word, uint64_t values, uint32_t variables) noexcept nogil:
    """The token that one of `Space.words` stands for."""
    return word if word >= 0 else value_of(values, -1 - word, variables)


cdef inline int compare_choices(const void* left, const void* right) noexcept nogil:
    """By site, production and values. It fits `qsort`, and so also sorts Options."""
    cdef const Choice* a = <const Choice*>left
    cdef const Choice* b = <const Choice*>right
    if a.site != b.site:
        return -1 if a.site < b.site else 1
    if a.production != b.production:
        return -1 if a.production < b.production else 1
    return (a.values > b.values) - (a.values < b.values)


cdef class Corpus:
    """Distinct, non-empty sequences, already sorted if the bias says so. Never changes."""
    cdef readonly size_t count
    cdef readonly size_t size       # tokens in all
    cdef readonly size_t longest
    cdef uint32_t* tokens           # token i < len(bias.literals) is bias.literals[i]
    cdef int64_t* starts            # sequence s is tokens[starts[s]:starts[s + 1]]
    cdef int64_t* weights           # how many copies of it there are, 1 or more
    cdef readonly size_t alphabet   # every token is below this; not all of those need occur
    cdef uint64_t* masks            # by token: the Bias.set_bits of the sets that hold it
    cdef uint32_t* ranks            # by token: its place in string order; only under `sorted`


cdef class Watch:
    """Lets long work be stopped, by Ctrl-C or from another thread."""
    cdef bint cancelled
    cdef unsigned long main_thread
    cdef int check(self) except -1 nogil  # call it every few milliseconds


cdef class Space:
    """A bias, as tables for the search. Production p has shapes[p]."""
    cdef readonly object bias
    cdef Shape* shapes
    cdef uint32_t* offers
    cdef int64_t* words             # a literal token, or -1 - v for the value of variable v
    cdef Site* copies               # `tail` counts only the tokens of the body that holds it
    cdef Site* first_sites          # of the starting grammar, as in Family(bias).sites
    cdef uint32_t first_site_count


cdef class Path:
    """The choices that lead from the starting grammar, steps[0], to the current, steps[depth]."""
    cdef Space space
    cdef Site* sites
    cdef Step* steps
    cdef size_t depth
    cdef const uint64_t* hashes     # by token, of its text

    cdef int push(self, const Choice* choice) except -1 nogil


cdef class Tally:
    """Supports of the current grammar's restrictions: the site's share plus the option's own.

    The share is what holds whatever is chosen: at a `select` or a copy, the support that can do
    without the site (usually 0); at a `delete`, the grammar's whole support, so that options
    there are negative. An engine lists a choice at most once, in any order, and only at open
    sites. It may leave out an option that adds nothing, or whose site has no share and whose
    support is under the floor. The search drops deletions that are out of order.
    """
    cdef Option* options
    cdef size_t size
    cdef size_t capacity
    cdef int64_t* shares            # by site; 0 on entry for every open site

    cdef Option* extend(self, size_t count) except NULL nogil  # room for `count` more, to fill in
    cdef int add(self, uint32_t site, uint32_t production, uint64_t values,
                 int64_t support) except -1 nogil


cdef class Engine:
    """Counts on one corpus, following one depth-first walk from the starting grammar.

    At each grammar the search calls `count`, unless it is only passing through or no site is
    open; then, if it wants any children, `prepare` once and `enter` and `leave` for each, in
    order. It may enter a child that nothing in the corpus supports. After an error, the engine
    is not used again.

    An engine with a method `fork()`, which returns a fresh engine on the same corpus, is run on
    several threads. The search may then skip children that it has prepared.
    """
    cdef Corpus corpus
    cdef Watch watch

    cdef int count(self, Path path, int64_t floor, Tally tally) except -1 nogil
    # The children that will be entered. The array is only good during the call.
    cdef int prepare(self, Path path, const Option* children, size_t count) except -1 nogil
    # `path` already ends with the choice of children[index], and still does in `leave`.
    cdef int enter(self, Path path, size_t index) except -1 nogil
    cdef void leave(self, Path path) noexcept nogil
    # Sets supports[s] to the current grammar's support in one copy of sequence s. Zero on entry.
    cdef int measure(self, Path path, int64_t* supports) except -1 nogil
