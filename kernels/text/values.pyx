"""Finds the parts of a log line that vary: times, addresses, numbers and ids.

Nearly every value holds a digit, so the scan runs from digit to digit and looks around each.
Every digit ends up inside a value, and no look goes back past the value before.
"""

from libc.stdint cimport uint8_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memset

from motifd.kernels.memory cimport allocate, grow, reserve_bytes
from motifd.kernels.text.characters cimport ALONE, JOIN, Part, code_at, part_in_words, view
from motifd.kernels.text.shadow cimport (
    FOREIGN,
    IDEOGRAPH,
    MARGIN,
    after_alphanumerics,
    after_digits,
    after_hex,
    after_letters,
    before_letters,
    behind,
    is_alphanumeric,
    is_digit,
    is_hex,
    is_letter,
)
from motifd.kernels.text.timestamps cimport match_timestamp

PLACEHOLDERS = ("<num>", "<id>", "<ip>", "<mac>", "<email>", "<time>", "<path>", "<url>")

cdef enum:
    LONGEST_UNIT = 5        # letters after a number, as in 12bytes
    SHORTEST_HEX_ID = 4     # ec2 is a name, and 3fa9 is an id
    UUID_LENGTH = 36
    MOST_CONSONANTS = 4     # in a row, as in http2
    LONGEST_ADDRESS = 64    # an IPv6 or hardware address, or either half of an email address

cdef uint8_t ascii_shadow[128]
cdef uint8_t stops_scan[256]


cdef void fill_tables() noexcept nogil:
    cdef uint8_t code
    for code in range(128):
        ascii_shadow[code] = code + 32 if c"A" <= code <= c"Z" else max(code, c" ")
        stops_scan[code] = is_digit(code) or code in b"\0<@/"


fill_tables()


cdef class ValueFinder:
    def __cinit__(self, placeholders, bint finds_paths):
        self.finds_paths = finds_paths
        self.placeholders = [*PLACEHOLDERS, *placeholders]
        self.kinds = len(self.placeholders)
        self.names = <Text*>allocate(self.kinds, sizeof(Text))
        cdef size_t kind
        for kind in range(self.kinds):
            self.names[kind] = view(self.placeholders[kind])

    def __dealloc__(self):
        free(self.values)
        free(self.names)
        free(self.shadow.data)

    cdef int scan(self, Text text) except -1 nogil:
        """Fill `values` from a text that is ready to cut."""
        self.cast_shadow(text)
        self.count = 0
        self.floor = self.first_word = self.line
        while self.first_word[0] and not is_alphanumeric(self.first_word[0]):
            self.first_word += 1
        cdef At at = self.line
        while True:
            while not stops_scan[at[0]]:
                at += 1
            if is_digit(at[0]):
                at = self.at_digit(at)
            elif at[0] == c"/":
                at = self.at_slash(at) if self.finds_paths else at + 1
            elif at[0] == c"<":
                at = self.at_placeholder(at)
            elif at[0] == c"@":
                at = self.at_email(at)
            else:
                return 0

    cdef int cast_shadow(self, Text text) except -1 nogil:
        reserve_bytes(&self.shadow, text.length + 2 * MARGIN)
        cdef uint8_t* line = self.shadow.data + MARGIN
        cdef size_t i
        memset(line - MARGIN, 0, MARGIN)
        memset(line + text.length, 0, MARGIN)
        if text.width == 0:
            for i in range(text.length):
                line[i] = ascii_shadow[(<At>text.data)[i]]
        else:
            for i in range(text.length):
                line[i] = shadow_of(code_at(text, i))
        self.text, self.line = text, line
        return 0

    cdef At take(self, At start, At end, uint32_t kind) except NULL nogil:
        """Record a value. Like each `at_` method, return where the scan goes on."""
        self.values = <Value*>grow(self.values, &self.capacity, self.count + 1, sizeof(Value))
        self.values[self.count] = Value(start - self.line, end - self.line, kind)
        self.count += 1
        self.floor = end
        return end

    cdef At at_digit(self, At digit) except NULL nogil:
        cdef At start = before_letters(digit, self.floor)
        cdef At groups = before_groups(start, self.floor)
        cdef uint32_t kind = IP
        cdef At end = match_groups(groups, &kind)
        if end and end > digit:
            return self.take(groups, end, kind)
        end = match_ipv4(start)
        if end:
            return self.take(start, end, IP)
        groups = before_uuid_letters(start, self.floor)
        end = match_uuid(groups) or match_uuid(start)
        if end:
            return self.take(end - UUID_LENGTH, end, IDENTIFIER)
        cdef bint leading = start == self.first_word
        cdef At stamp = digit
        if start == digit or (leading and start + 1 == digit):
            end = match_timestamp(&stamp, self.floor, leading)
            if end:
                return self.take(stamp, end, TIME)
        return self.at_number(start) if start == digit else self.at_mixed_word(start, digit)

    cdef At at_number(self, At start) except NULL nogil:
        cdef At end = after_number(start)
        cdef At word_end = after_alphanumerics(end)
        if word_end > end and not is_unit(start, end, word_end):
            return self.take(start, word_end, IDENTIFIER)
        if start > self.floor and behind(start) == c"-" and not is_alphanumeric(behind(start - 1)):
            start -= 1
        return self.take(start, end, NUMBER)

    cdef At at_mixed_word(self, At start, At digit) except NULL nogil:
        """A numbered name such as eth0 keeps its letters. Any other mixture is an id."""
        cdef At end = after_alphanumerics(digit)
        cdef bint is_hex_id = after_hex(start) == end and end - start >= SHORTEST_HEX_ID
        if after_digits(digit) == end and not is_hex_id and can_be_said(start, digit):
            return self.take(digit, after_number(digit), NUMBER)
        return self.take(start, end, IDENTIFIER)

    cdef At at_placeholder(self, At bracket) except NULL nogil:
        """One that a mask left, or that a user typed, stands for itself."""
        cdef size_t kind, i, offset = bracket - self.line, found = self.kinds
        cdef At name
        cdef bint same_case
        for kind in range(self.kinds):
            name, same_case, i = <At>self.names[kind].data, True, 0
            while name[i] and bracket[i] == ascii_shadow[name[i]]:
                same_case &= code_at(self.text, offset + i) == name[i]
                i += 1
            if not name[i] and (same_case or found == self.kinds):
                found = kind
        if found == self.kinds:
            return bracket + 1
        return self.take(bracket, bracket + self.names[found].length, found)

    cdef At at_email(self, At sign) except NULL nogil:
        cdef At end = match_domain(sign + 1)
        cdef At start = sign
        while end and sign - start < LONGEST_ADDRESS and (
            is_alphanumeric(behind(start)) or behind(start) in b"._+-"
        ):
            start -= 1
        if start == sign:
            return sign + 1
        # The one exception to the floor: digits in the name were taken for values of their own.
        while self.count and self.line + self.values[self.count - 1].end > start:
            self.count -= 1
            start = min(start, self.line + self.values[self.count].start)
        return self.take(start, end, EMAIL)

    cdef At at_slash(self, At slash) except NULL nogil:
        if behind(slash) == c":" and slash[1] == c"/" and slash > self.floor:
            return self.take(before_letters(slash - 1, self.floor), after_path(slash), URL)
        if slash == self.floor and self.count or is_alphanumeric(behind(slash)):
            return slash + 1
        if match_ipv4(slash + 1):  # Java writes an address as /10.0.0.1
            return slash + 1
        cdef At end = after_path(slash)
        if end > slash + 1 or behind(slash) == c"=" or memcmp(end, b" http/", 6) == 0:
            return self.take(slash, end, PATH)
        return end


cdef inline uint8_t shadow_of(uint32_t code) noexcept nogil:
    if code < 128:
        return ascii_shadow[code]
    cdef Part part = part_in_words(code)
    return FOREIGN if part == JOIN else IDEOGRAPH if part == ALONE else c" "


cdef inline At after_number(At at) noexcept nogil:
    """Pass 12, 0x1f, 1,234.5, 2.6.32 or 1.5e-7."""
    if at[0] == c"0" and at[1] == c"x" and is_hex(at[2]):
        return after_hex(at + 2)
    cdef At end = after_digits(at)
    if end - at <= 3:
        while end[0] == c"," and after_digits(end + 1) == end + 4:
            end += 4
    while end[0] == c"." and is_digit(end[1]):
        end = after_digits(end + 1)
        if end[0] == c"e" and end[1] in b"+-" and is_digit(end[2]):
            return after_digits(end + 2)
    return end


cdef inline bint is_unit(At number, At letters, At end) noexcept nogil:
    """Whether 12ms or 10B is a measure, and not an id such as 81723fa."""
    if after_letters(letters) < end or end - letters > LONGEST_UNIT:
        return False
    return after_hex(number) < end or (end - letters == 1 and end - number <= 5)


cdef inline bint can_be_said(At start, At end) noexcept nogil:
    """Random letters soon run to more consonants than any name has."""
    cdef Py_ssize_t i, consonants = 0
    for i in range(end - start):
        consonants = 0 if start[i] in b"aeiouy" or start[i] == FOREIGN else consonants + 1
        if consonants > MOST_CONSONANTS:
            return False
    return True


cdef inline At match_ipv4(At at) noexcept nogil:
    cdef At end
    cdef int octet
    for octet in range(4):
        end = after_digits(at)
        if not 1 <= end - at <= 3 or (octet < 3 and end[0] != c"."):
            return NULL
        at = end + 1
    return end


cdef inline At before_groups(At at, At floor) noexcept nogil:
    """Go back over groups with no digit, as in ::1 and ff:ee:01."""
    cdef At start = at
    if behind(at) != c":":
        return at
    while start > floor and (behind(start) == c":" or is_hex(behind(start))):
        start -= 1
    if is_alphanumeric(behind(start)):  # those letters were the end of a word
        start = after_hex(start)
        start += 1 + (start[1] == c":" and start[2] != c":")
    elif start[0] == c":" and start[1] != c":":
        start += 1
    return min(start, at)


cdef inline At match_groups(At start, uint32_t* kind) noexcept nogil:
    """Match hexadecimal groups between colons: an IPv6 address, or a hardware one."""
    cdef At at = start
    cdef At end
    cdef int colons = 0
    cdef bint shortened = False, pairs = True
    while True:
        end = at
        while end - at <= 4 and is_hex(end[0]):
            end += 1
        if end - at > 4 or is_letter(end[0]):
            end = at - 1  # a port, or a word
            colons -= 1
            break
        pairs &= end - at == 2
        if end[0] != c":" or end - start > LONGEST_ADDRESS:
            break
        if not (is_hex(end[1]) or end[1] == c":" or behind(end) == c":"):
            break
        shortened |= end[1] == c":"
        colons += 1
        at = end + 1
    if pairs and colons >= 5:
        kind[0] = MAC
    elif colons < (2 if shortened else 7):
        return NULL
    return match_ipv4(at) or end


cdef inline At before_uuid_letters(At at, At floor) noexcept nogil:
    """Go back over the first two groups of a UUID, which may hold no digit."""
    if behind(at) == c"-" and at - floor >= 9:
        return at - 14 if behind(at - 5) == c"-" and at - floor >= 14 else at - 9
    return at


cdef inline At match_uuid(At at) noexcept nogil:
    cdef int group
    if after_hex(at) != at + 8:
        return NULL
    at += 8
    for group in range(4):
        if at[0] != c"-" or after_hex(at + 1) != at + (13 if group == 3 else 5):
            return NULL
        at = after_hex(at + 1)
    return at


cdef At match_domain(At start) noexcept nogil:
    """Match labels between dots, the last of them all letters."""
    cdef At at = start
    cdef At end = NULL
    while at - start < LONGEST_ADDRESS and (is_alphanumeric(at[0]) or at[0] in b".-"):
        if at[0] == c"." and after_alphanumerics(at + 1) == after_letters(at + 1) > at + 2:
            end = after_letters(at + 1)
        at += 1
    return end


cdef At after_path(At at) noexcept nogil:
    while at[0] > c" " and at[0] != IDEOGRAPH and at[0] not in b"\"',;()[]{}<>|":
        at += 1
    while behind(at) in b".:":
        at -= 1
    return at
