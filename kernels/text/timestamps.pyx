"""Recognises timestamps in the shadow of a log line.

A timestamp is a date, a clock, or a date and then a clock, each in one of the forms below.

    d  one or two digits      Y  a year        4, 6, 8  that many digits    M  a month's name
    /  one of - / .           ?  an ideograph, as in 2024年1月2日
    _  spaces, perhaps after a comma or a stop; or one of - /
"""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcmp

from motifd.kernels.text.shadow cimport (
    IDEOGRAPH,
    after_digits,
    after_letters,
    before_letters,
    behind,
    is_alphanumeric,
    is_digit,
    is_letter,
)

# Each list of forms or words ends with a space.
cdef const char* FULL_DATES = "Y/d/d d/d/Y d_M_Y M_d_Y Y_M_d Y?d?d? "
cdef const char* DATES_BEFORE_CLOCKS = "M_d d/d/d d/d d_M_d d_M 8 6 "
cdef const char* CLOCKS_AFTER_DATES = "d:d:d d:d d/d/d d?d?d? "
cdef const char* MONTHS = (
    "jan feb mar apr may jun jul aug sep oct nov dec sept january february march april june july "
    "august september october november december "
)
cdef const char* WEEKDAYS = (
    "mon tue wed thu fri sat sun tues thur thurs monday tuesday wednesday thursday friday "
    "saturday sunday "
)
cdef const char* ZONES = (
    "utc gmt est edt cst cdt mst mdt pst pdt cet cest eet eest bst ist jst kst msk hkt sgt aest "
    "aedt nzst nzdt brt "
)


cdef At match_timestamp(At* start, At floor, bint leading) noexcept nogil:
    """Match around the digit at `start`, moving `start` back as far as `floor` to take in names.

    Bare numbers count only when `leading`: that is, in the line's first word.
    """
    cdef At digits = start[0]
    cdef At first = name_before(digits, floor, MONTHS)
    cdef At end = match_date_and_clock(first, leading) if first != digits else NULL
    if not end:
        first = digits
        if may_start(digits):
            end = match_date_and_clock(digits, leading) or match_lone_clock(digits, leading)
    if not end and leading:
        end = match_counter(digits) or match_day_and_clock(digits)
    if end:
        start[0] = name_before(first, floor, WEEKDAYS)
    return end


cdef inline bint may_start(At digits) noexcept nogil:
    """A quick test that most ordinary numbers fail."""
    cdef At end = after_digits(digits)
    cdef size_t length = end - digits
    if length == 6 or length == 8:
        return end[0] and is_digit(end[1])
    if length > 2 and length != 4:
        return False
    return end[0] in b"-/.:" or end[0] == IDEOGRAPH or match(digits, "d_M") or match(digits, "Y_M")


cdef At match_date_and_clock(At at, bint leading) noexcept nogil:
    cdef At date = match_any(at, FULL_DATES)
    cdef At end
    cdef const char* form = DATES_BEFORE_CLOCKS
    if date:
        end = match_clock_after(date, True)
        return end or (date if not is_alphanumeric(date[0]) else NULL)
    while form[0]:
        date = match(at, form)
        end = match_clock_after(date, leading or date[0] == c"t") if date else NULL
        if end:
            return (match(end, "_Y") if is_letter(at[0]) else NULL) or end  # as ctime writes it
        form = next_in(form)
    return NULL


cdef At match_clock_after(At date, bint six_digits_will_do) noexcept nogil:
    cdef At at = date + 1 if date[0] in b"t:_" else match(date, "_") or date
    if memcmp(at, b"at ", 3) == 0:
        at += 3
    cdef At end = match_any(at, CLOCKS_AFTER_DATES)
    if not end and six_digits_will_do:
        end = match(at, "6")
    return after_clock(end) if end else NULL


cdef At match_lone_clock(At at, bint leading) noexcept nogil:
    cdef At end = match(at, "d:d:d") or (match(at, "d:d") if leading else NULL)
    if not end or not is_digit(behind(end - 1)):
        return NULL
    end = after_clock(end)
    return end if not is_alphanumeric(end[0]) else NULL


cdef At match_day_and_clock(At at) noexcept nogil:
    """Google's logging libraries write `I0102 15:04:05`: a level, then the month and day."""
    cdef At end = match(at, "4_d:d:d")
    return after_clock(end) if end else NULL


cdef At match_counter(At at) noexcept nogil:
    """Epoch time in s, ms, µs or ns; 20240102150405; or the kernel's `[   12.345678]`."""
    cdef At whole = after_digits(at)
    cdef At end = after_digits(whole + 1) if whole[0] == c"." and is_digit(whole[1]) else whole
    cdef size_t length = whole - at
    if is_alphanumeric(end[0]):
        return NULL
    if end[0] == c"]" and end - whole > 3:
        return end
    return end if at[0] in b"12" and length in (10, 13, 14, 16, 17, 19) else NULL


cdef At after_clock(At at) noexcept nogil:
    """Pass a fraction of a second, AM or PM, and a time zone."""
    cdef At end
    if at[0] in b".:," and is_digit(at[1]):
        end = after_digits(at + 1)
        if at[0] != c"," or (end - at - 1) % 3 == 0:  # any other is the next column of a CSV
            at = end
    end = at + (at[0] == c" ")
    if end[0] in b"ap" and end[1] == c"m" and not is_alphanumeric(end[2]):
        at = end + 2
    at += at[0] == c"z"
    return after_name(after_offset(after_name(at, ZONES)), ZONES)


cdef At after_offset(At at) noexcept nogil:
    cdef At sign = at + (at[0] == c" ")
    if sign[0] not in b"+-":
        return at
    cdef At end = after_digits(sign + 1)
    if end - sign == 3:
        return match(end, ":d") or (end if sign == at or sign[1] == c"0" else at)
    return end if end - sign == 5 else at


cdef At after_name(At at, const char* names) noexcept nogil:
    return match_name(at + (at[0] == c" "), names) or at


cdef At name_before(At at, At floor, const char* names) noexcept nogil:
    """The start of one of `names` that a gap separates from `at`. Failing that, `at`."""
    cdef At end = at
    while end > floor and at - end < 3 and behind(end) in b" ,.-/":
        end -= 1
    cdef At start = before_letters(end, floor)
    return start if 3 <= end - start <= 9 and match_name(start, names) else at


cdef At match_name(At at, const char* names) noexcept nogil:
    """Match a whole word that is among `names`."""
    if not starts_a_name[digest(at)]:
        return NULL
    cdef At end = after_letters(at)
    cdef const char* following
    while names[0]:
        following = next_in(names)
        if following - names - 1 == end - at and memcmp(names, at, end - at) == 0:
            return end
        names = following
    return NULL


cdef At match_any(At at, const char* forms) noexcept nogil:
    cdef At end = NULL
    while forms[0] and not end:
        end = match(at, forms)
        forms = next_in(forms)
    return end


cdef inline const char* next_in(const char* items) noexcept nogil:
    while items[0] != c" ":
        items += 1
    return items + 1


cdef At match(At at, const char* form) noexcept nogil:
    while at and form[0] > c" ":
        at = match_symbol(at, form[0])
        form += 1
    return at


cdef inline At match_symbol(At at, char symbol) noexcept nogil:
    cdef At end
    if symbol == c"d":
        end = at + is_digit(at[0]) + (is_digit(at[0]) and is_digit(at[1]))
        return end if end > at and not is_digit(end[0]) else NULL
    if symbol == c"Y":
        end = after_digits(at)
        return end if end - at == 4 and at[0] in b"12" and at[1] in b"901" else NULL
    if symbol in b"468":
        end = after_digits(at)
        return end if end - at == symbol - c"0" else NULL
    if symbol == c"M":
        return match_name(at, MONTHS)
    if symbol == c"/":
        return at + 1 if at[0] in b"-/." else NULL
    if symbol == c"_":
        return match_gap(at)
    return at + 1 if at[0] == (IDEOGRAPH if symbol == c"?" else <uint8_t>symbol) else NULL


cdef inline At match_gap(At at) noexcept nogil:
    if at[0] in b"-/":
        return at + 1
    cdef At end = at + (at[0] in b",.")
    while end[0] == c" ":
        end += 1
    return end if end > at else NULL


# A filter on three letters, which spares nearly every word the search through the names.
cdef uint8_t starts_a_name[1 << 12]


cdef inline size_t digest(At at) noexcept nogil:
    return (<uint32_t>at[0] << 16 | <uint32_t>at[1] << 8 | at[2]) * 0x9E3779B1U >> 20


cdef void note_names(const char* names) noexcept nogil:
    while names[0]:
        starts_a_name[digest(<At>names)] = True
        names = next_in(names)


note_names(MONTHS)
note_names(WEEKDAYS)
note_names(ZONES)
