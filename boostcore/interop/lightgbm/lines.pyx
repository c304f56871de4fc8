"""The lines of numbers in the trees of a model file, such as ``leaf_value=0.5 -0.25``.

They are read and written for all trees at once, with no Python object for a line or a number.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memchr, memcmp

from boostcore.engine.runtime.intrinsics cimport prefetch
from boostcore.engine.runtime.pointers cimport as_bools, as_doubles, as_int64s
from boostcore.engine.runtime.threads cimport Team, make_team, raise_failure, run_tasks
from boostcore.interop.numerals cimport (
    NUMERAL_ROOM, Output, read_numeral, reserve, write_general, write_integer,
)

import numpy as np

cnp.import_array()

cdef enum:
    NUMBERS_PER_TASK = 4096
    NUMBERS_PER_THREAD = 16384
    TREES_AHEAD = 2  # A field's lines lie far apart, so the processor cannot foresee the next.
    MOST_FETCHED = 1024


cdef inline const char* find(const char* text, const char* end, char wanted) noexcept:
    cdef const char* found = <const char*> memchr(text, wanted, end - text)
    return end if found == NULL else found


def find_lines(bytes data not None, Py_ssize_t stop, list keys not None, bytes last not None):
    """Find the trees in the first `stop` bytes, and the text after each key in each of them.

    Returns where each tree's line ``Tree=`` begins; an array of trees by keys that holds where a
    text begins and ends, or -1 twice if the tree lacks that key; and where the search ended, which
    is early if a line begins with `last`.
    """
    cdef const char* start = data
    cdef const char* end = start + max(min(stop, len(data)), 0)
    cdef const char* line = start
    cdef const char* line_end
    cdef const char* sign
    cdef Py_ssize_t i, place = 0, n_keys = len(keys)
    cdef int64_t* bounds = NULL
    cdef list firsts = []
    cdef bytes key
    table = np.empty((0, n_keys, 2), np.int64)
    while line < end:
        if end - line >= len(last) and memcmp(line, <const char*> last, len(last)) == 0:
            break
        line_end = find(line, end, c"\n")
        sign = find(line, line_end, c"=")
        if sign - line == 4 and sign < line_end and memcmp(line, b"Tree", 4) == 0:
            if len(firsts) == len(table):
                table = np.concatenate([table, np.full((len(table) + 1, n_keys, 2), -1, np.int64)])
            bounds = as_int64s(table, table.size) + 2 * n_keys * len(firsts)
            firsts.append(line - start)
        elif bounds != NULL:
            # The search goes on from the last key, since trees have their keys in one order.
            for i in range(n_keys):
                key = keys[(place + i) % n_keys]
                if len(key) == sign - line and memcmp(<const char*> key, line, len(key)) == 0:
                    place = (place + i) % n_keys
                    bounds[2 * place] = sign - start + (sign < line_end)
                    bounds[2 * place + 1] = line_end - start
                    break
        line = line_end + (line_end < end)
    return np.array(firsts, np.int64), table[: len(firsts)], line - start


cdef bint read_line(
    const char* text, const char* end, Py_ssize_t count, double* values
) noexcept nogil:
    """Read a line of so many plain numbers, or return False for any other."""
    cdef Py_ssize_t i
    cdef const char* word
    cdef bint is_whole
    for i in range(count):
        word, text = text, read_numeral(text, end, values + i, &is_whole)
        if text == word or values[i] != values[i] or (text < end and text[0] != c" "):
            return False
        text += text < end
    return text == end


# One call of `read_numbers`.
cdef struct Reading:
    const char* text
    const int64_t* bounds
    const int64_t* starts  # of each tree's numbers
    const double* fills
    double* values
    uint8_t* is_read
    Py_ssize_t n_trees, n_tasks


cdef void read_trees(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Reading* job = <const Reading*> context
    cdef Py_ssize_t tree, i
    cdef const int64_t* ahead
    for tree in range(job.n_trees * task // job.n_tasks, job.n_trees * (task + 1) // job.n_tasks):
        ahead = job.bounds + 2 * min(tree + TREES_AHEAD, job.n_trees - 1)
        for i in range(ahead[0], min(ahead[1], ahead[0] + MOST_FETCHED), 64):
            prefetch(job.text + i)
        if job.bounds[2 * tree] < 0:
            for i in range(job.starts[tree], job.starts[tree + 1]):
                job.values[i] = job.fills[tree]
        else:
            job.is_read[tree] = read_line(
                job.text + job.bounds[2 * tree], job.text + job.bounds[2 * tree + 1],
                job.starts[tree + 1] - job.starts[tree], job.values + job.starts[tree],
            )


def read_numbers(
    bytes data not None, bounds not None, counts not None, fills not None, int threads
):
    """Return the numbers in a line of each tree, or else the first tree whose line is at fault.

    A line lies within its ``bounds``, and must have its entry of ``counts`` numbers. Where the
    bounds are negative, each number is the tree's entry of ``fills``.
    """
    cdef Py_ssize_t tree, n_trees = len(counts)
    lows, highs = bounds.T
    # A count is believed only if its line has room for so many numbers.
    is_wrong = (lows >= 0) & ((2 * counts - 1 > highs - lows) | (highs < lows))
    is_wrong |= (counts < 0) | (highs > len(data))
    if is_wrong.any():
        return int(is_wrong.argmax())
    starts = np.append(0, counts.cumsum())
    cdef Py_ssize_t total = starts[n_trees]
    values, is_read = np.empty(total), np.ones(n_trees, np.bool_)
    cdef Reading job = Reading(
        data, as_int64s(bounds, 2 * n_trees), as_int64s(starts, n_trees + 1),
        as_doubles(fills, n_trees), as_doubles(values, total), as_bools(is_read, n_trees), n_trees,
        min(n_trees, 1 + total // NUMBERS_PER_TASK),
    )
    cdef Team team = make_team(min(threads, total // NUMBERS_PER_THREAD))
    with nogil:
        run_tasks(&team, read_trees, &job, job.n_tasks)
    raise_failure(&team)
    # Python reads the few lines with other blanks, or with numbers such as "inf".
    for tree in np.flatnonzero(~is_read):
        words = data[lows[tree] : highs[tree]].split()
        if len(words) != counts[tree]:
            return tree
        try:
            values[starts[tree] : starts[tree + 1]] = list(map(float, words))
        except ValueError:
            return tree
    return values


# A line to write in each tree. Either `integers` or `floats` is NULL.
cdef struct Field:
    const char* key
    Py_ssize_t key_size
    const int64_t* integers
    const double* floats
    int precision
    const int64_t* starts
    const int64_t* needs  # if any, a tree whose entry is 0 has no such line


cdef int add_line(Output output, const Field* field, Py_ssize_t tree) except -1:
    cdef Py_ssize_t i, first = field.starts[tree], stop = field.starts[tree + 1]
    if field.needs != NULL and field.needs[tree] == 0:
        return 0
    output.add(field.key, field.key_size)
    reserve(output, (stop - first + 1) * NUMERAL_ROOM)
    cdef char* text = output.end
    for i in range(first, stop):
        if field.floats == NULL:
            text = write_integer(text, field.integers[i])
        else:
            text = write_general(text, field.floats[i], field.precision)
        text[0] = c" "
        text += 1
    text -= stop > first
    text[0] = c"\n"
    output.end = text + 1
    return 0


def write_trees(list lines not None, Py_ssize_t n_trees):
    """Return the text of the trees as a view of bytes, and each tree's length.

    Each of the ``lines`` has the text before its numbers, their significant digits (0 for int64),
    the numbers of all trees, where each tree's begin, and None or what `Field.needs` says.
    """
    cdef Output output = Output()
    cdef Py_ssize_t tree, i, before
    cdef list sizes = []
    cdef bytes key
    cdef Field* fields = <Field*> malloc((len(lines) + 1) * sizeof(Field))
    if fields == NULL:
        raise MemoryError()
    try:
        for i, (key, precision, values, starts, needs) in enumerate(lines):
            if starts[0] < 0 or starts.max() > len(values) or (np.diff(starts) < 0).any():
                raise ValueError("the trees' numbers do not lie within their array")
            fields[i] = Field(
                key, len(key), as_int64s(None if precision else values, len(values)),
                as_doubles(values if precision else None, len(values)), precision,
                as_int64s(starts, n_trees + 1), as_int64s(needs, n_trees),
            )
        for tree in range(n_trees):
            before = output.end - output.start
            for i in range(len(lines)):
                add_line(output, fields + i, tree)
            output.add(b"\n\n", 2)
            sizes.append(output.end - output.start - before)
    finally:
        free(fields)
    return output.written(), sizes
