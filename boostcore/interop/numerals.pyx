"""Numbers to and from decimal text, with Python's results at a small part of its cost.

Both directions multiply by the first 128 bits of a power of ten, as in Lemire, "Number Parsing at a
Gigabyte per Second", 2021. Where the lost bits could change the rounding, and near the ends of
float64's range, Python converts the number instead.
"""

cimport numpy as cnp
from libc.math cimport NAN, fabs
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from boostcore.engine.base.exp_log cimport from_bits, to_bits

import numpy as np

cnp.import_array()

cdef enum:
    MOST_POWER = 280
    EXACT_POWER = 22  # float64 holds the powers of ten up to this one
    MOST_DIGITS = 19  # that fit in 64 bits


# The number (high + low / 2**64) * 2**(exponent - 63).
cdef struct Wide:
    uint64_t high
    uint64_t low
    int exponent


cdef Wide POWERS[2 * MOST_POWER + 1]
cdef double ROUNDED_POWERS[2 * MOST_POWER + 1]
cdef uint64_t WHOLE_POWERS[MOST_DIGITS + 1]
cdef char PAIRS[200]


cdef int fill_tables() except -1:
    cdef object power, size, leading, ten = 10, one = 1
    for power in range(-MOST_POWER, MOST_POWER + 1):
        size = (ten ** abs(power)).bit_length()
        if power < 0:
            leading = (one << (size + 127)) // ten ** -power
        else:
            leading = (ten ** power << 128) >> size
        POWERS[power + MOST_POWER] = Wide(
            leading >> 64, leading % (one << 64), -size if power < 0 else size - 1
        )
        ROUNDED_POWERS[power + MOST_POWER] = float(f"1e{power}")
    for power in range(MOST_DIGITS + 1):
        WHOLE_POWERS[power] = ten ** power
    cdef bytes pairs = "".join([f"{power:02}" for power in range(100)]).encode()
    memcpy(PAIRS, <const char*> pairs, sizeof(PAIRS))
    return 0


fill_tables()


cdef class Output:
    def __cinit__(self):
        self.grow(1024)

    cdef int grow(self, Py_ssize_t count) except -1:
        cdef Py_ssize_t size = self.end - self.start, room = GROWTH * (size + count)
        cdef cnp.ndarray array = np.empty(room, np.uint8)
        if size:
            memcpy(cnp.PyArray_DATA(array), self.start, size)
        self.array, self.start = array, <char*> cnp.PyArray_DATA(array)
        self.end, self.limit = self.start + size, self.start + room
        return 0

    cdef int add(self, const char* data, Py_ssize_t count) except -1:
        reserve(self, count)
        memcpy(self.end, data, count)
        self.end += count
        return 0

    cdef object written(self):
        return memoryview(self.array)[: self.end - self.start]


cdef inline uint64_t high_product(uint64_t first, uint64_t second) noexcept nogil:
    cdef uint64_t half = 0xFFFFFFFFULL
    cdef uint64_t inner = (first >> 32) * (second & half) + ((first & half) * (second & half) >> 32)
    cdef uint64_t outer = (first & half) * (second >> 32) + (inner & half)
    return (first >> 32) * (second >> 32) + (inner >> 32) + (outer >> 32)


cdef inline int top_bit(uint64_t value) noexcept nogil:
    """Return the place of the highest bit that is set."""
    if value >> 52:
        return <int> (to_bits(<double> <int64_t> (value >> 12)) >> 52) - 1023 + 12
    return <int> (to_bits(<double> <int64_t> value) >> 52) - 1023


cdef inline bint to_double(uint64_t digits, int64_t power, double* value) noexcept nogil:
    """Round digits * 10**power, or return False if that takes more bits."""
    if not -MOST_POWER <= power <= MOST_POWER:
        return False
    if digits >> 53 == 0 and (digits == 0 or -EXACT_POWER <= power <= EXACT_POWER):
        if power < 0:
            value[0] = <double> <int64_t> digits / ROUNDED_POWERS[MOST_POWER - power]
        else:
            value[0] = <double> <int64_t> digits * ROUNDED_POWERS[MOST_POWER + power]
        return True
    cdef int top = top_bit(digits)
    cdef uint64_t product = high_product(digits << (63 - top), POWERS[MOST_POWER + power].high)
    cdef int spare = 10 + <int> (product >> 63)
    cdef uint64_t half = <uint64_t> 1 << (spare - 1), rest = product & (2 * half - 1)
    # The true product is larger by less than 2.
    if rest == half or rest == half - 1:
        return False
    top += POWERS[MOST_POWER + power].exponent + spare - 10
    value[0] = from_bits((<uint64_t> (top + 1022) << 52) + (product >> spare) + (rest > half))
    return True


cdef inline bint is_digit(const char* text, const char* end) noexcept nogil:
    return text < end and <uint8_t> (text[0] - c"0") < 10


cdef inline const char* add_digits(
    const char* text, const char* end, uint64_t* total
) noexcept nogil:
    cdef uint64_t digits = total[0]
    while is_digit(text, end):
        digits = 10 * digits + <uint8_t> (text[0] - c"0")
        text += 1
    total[0] = digits
    return text


cdef const char* read_numeral(
    const char* text, const char* end, double* value, bint* is_whole
) noexcept nogil:
    """Read a number as JSON spells it, and return where it ends, which is `text` if there is none.

    It is whole if it has neither a point nor an exponent. The value is NaN where the caller must
    ask Python for it.
    """
    cdef bint is_negative = text < end and text[0] == c"-"
    cdef const char* first = text + is_negative
    cdef const char* mark
    cdef uint64_t digits = 0, exponent = 0
    cdef const char* at = add_digits(first, end, &digits)
    cdef int64_t power = 0, n_digits = at - first
    if n_digits == 0 or (n_digits > 1 and first[0] == c"0"):
        return text
    is_whole[0] = at == end or (at[0] != c"." and at[0] | 32 != c"e")
    if is_whole[0] and n_digits < 16:
        value[0] = <double> <int64_t> digits * (1 - 2 * is_negative)
        return at
    if at < end and at[0] == c"." and is_digit(at + 1, end):
        mark = at + 1
        at = add_digits(mark, end, &digits)
        power = mark - at
        if first[0] == c"0":
            n_digits = 0
            while mark < at and mark[0] == c"0":
                mark += 1
        n_digits += at - mark
    if end - at > 1 and at[0] | 32 == c"e":
        mark = at + 1 + (at[1] == c"-" or at[1] == c"+")
        if is_digit(mark, end):
            at = add_digits(mark, end, &exponent)
            if at - mark > 4:
                n_digits = MOST_DIGITS + 1
            else:
                power += -<int64_t> exponent if (mark - 1)[0] == c"-" else <int64_t> exponent
    if n_digits <= MOST_DIGITS and to_double(digits, power, value):
        value[0] *= 1 - 2 * is_negative
    else:
        value[0] = NAN
    return at


cdef inline int count_digits(uint64_t value) noexcept:
    cdef int count = (top_bit(value | 1) + 1) * 1233 >> 12  # 1233 / 4096 is about log10(2)
    return count + ((value | 1) >= WHOLE_POWERS[count])


cdef inline char* write_digits(char* text, uint64_t value, int count) noexcept:
    cdef char* at = text + count
    while at - text > 1:
        at -= 2
        memcpy(at, PAIRS + 2 * (value % 100), 2)
        value //= 100
    if at > text:
        text[0] = <char> (c"0" + value)
    return text + count


cdef char* write_integer(char* text, int64_t value) noexcept:
    cdef uint64_t size = -<uint64_t> value if value < 0 else <uint64_t> value
    text[0] = c"-"
    return write_digits(text + (value < 0), size, count_digits(size))


cdef char* write_decimal(
    char* text, uint64_t digits, int power, int most_places, bint marks_whole
) noexcept:
    """Write digits * 10**power, with an exponent if it is tiny or has over `most_places` places."""
    while digits and digits % 10 == 0:
        digits, power = digits // 10, power + 1
    cdef int i, count = count_digits(digits), places = count + power
    cdef bint has_exponent = places < -3 or places > most_places
    cdef int whole = 1 if has_exponent else places
    if whole <= 0:
        memcpy(text, b"0.000", 5)
        return write_digits(text + 2 - places, digits, count)
    if whole < count:
        write_digits(text + 1, digits, count)
        for i in range(whole):
            text[i] = text[i + 1]
        text[whole] = c"."
        text += count + 1
    else:
        memset(write_digits(text, digits, count), c"0", whole - count)
        text += whole
        if marks_whole and not has_exponent:
            memcpy(text, b".0", 2)
            text += 2
    if not has_exponent:
        return text
    text[0], text[1] = c"e", c"-" if places < 1 else c"+"
    power = 1 - places if places < 1 else places - 1
    return write_digits(text + 2, power, 2 + (power >= 100))


cdef inline int decimal_exponent(int binary_exponent) noexcept:
    """Return the exponent of ten of a number with this exponent of two, or one less."""
    return ((binary_exponent + (1 << 18)) * <int64_t> 78913 >> 18) - 78913


cdef inline uint64_t scaled(uint64_t bits, int power, uint64_t* fraction) noexcept:
    """Return the whole part of a positive float64 times 10**power, which is from 1 to 10**18."""
    cdef const Wide* factor = POWERS + MOST_POWER + power
    cdef uint64_t leading = bits << 11 | <uint64_t> 1 << 63
    cdef uint64_t carried = high_product(leading, factor.low), low = leading * factor.high + carried
    cdef uint64_t high = high_product(leading, factor.high) + (low < carried)
    cdef int shift = 62 - (<int> (bits >> 52) - 1023) - factor.exponent
    fraction[0] = high << (64 - shift) | low >> shift
    return high >> shift


cdef char* write_general(char* text, double value, int precision) except NULL:
    """Write as the format "%.{precision}g" does, for a precision from 2 to 17."""
    cdef uint64_t digits, fraction, bits = to_bits(fabs(value))
    cdef int power = precision - 1 - decimal_exponent(<int> (bits >> 52) - 1023)
    cdef char* unsigned_text = text + (to_bits(value) >> 63)
    cdef bytes spelt
    text[0] = c"-"
    if value == 0:
        return write_digits(unsigned_text, 0, 1)
    if -MOST_POWER < power <= MOST_POWER:
        digits = scaled(bits, power, &fraction)
        if digits >= WHOLE_POWERS[precision]:
            power -= 1
            digits = scaled(bits, power, &fraction)
        # Unless the fraction is within 8 units of a half, its top bit says which way to round.
        if fraction - (<uint64_t> 1 << 63) + 8 > 16:
            return write_decimal(unsigned_text, digits + (fraction >> 63), -power, precision, False)
    spelt = format(value, f".{precision}g").encode()
    memcpy(text, <const char*> spelt, len(spelt))
    return text + len(spelt)


cdef char* write_shortest(char* text, float value) noexcept:
    """Write a finite float32 as `repr` would, in the fewest digits that are clearly nearest to it.

    Times a power of ten it has nine or ten places. Float64 then holds the borders to its
    neighbours far better than the margin that is kept from them.
    """
    cdef double size = fabs(<double> value), margin = 1e-4, unit = 1
    cdef int exponent = <int> (to_bits(size) >> 52) - 1023
    text[0] = c"-"
    text += to_bits(value) >> 63
    if size == 0:
        return write_decimal(text, 0, 0, 16, True)
    cdef int power = 8 - decimal_exponent(exponent)
    cdef double factor = ROUNDED_POWERS[MOST_POWER + power], middle = size * factor
    cdef double above = from_bits(<uint64_t> (max(exponent, -126) - 24 + 1023) << 52) * factor
    cdef double below = above / 2 if to_bits(size) << 12 == 0 and exponent > -126 else above
    cdef uint64_t low = <int64_t> (middle - below + margin) + 1
    cdef uint64_t nearest, high = <int64_t> (middle + above - margin)
    while (low + 9) // 10 <= high // 10:
        low, high, unit, power = (low + 9) // 10, high // 10, unit * 10, power - 1
    nearest = <int64_t> (middle / unit + 0.5)
    return write_decimal(text, min(max(nearest, low), high), -power, 16, True)
