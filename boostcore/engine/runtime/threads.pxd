from libc.stdint cimport int64_t

# Whether a team is still at work, or why it has stopped.
cdef enum Status:
    RUNNING = 0
    INTERRUPTED = 1  # a signal handler raised; its exception is pending on the calling thread
    OUT_OF_MEMORY = 2
    NOT_FINITE = 3  # a gradient or hessian overflowed
    RAISED = 4  # the cluster raised, and keeps the exception


# The threads and machines that work on one call from Python, and whether that call has failed.
cdef struct Team:
    int threads
    int status  # a `Status`
    Team* parent  # set where this team is one thread of another
    bint polls  # whether this team runs on the thread that Python called from
    double last_poll  # when signals were last checked, in seconds
    void* cluster  # a `Cluster`, or NULL where this machine holds all the rows
    int rank  # this machine's number
    int machines


# One task of a parallel loop. `thread` is below the team's count, so it can pick a scratch buffer.
ctypedef void (*Task)(void* context, Py_ssize_t index, int thread) noexcept nogil
# What takes the place of `run_tasks` in a recording. It tells whether it has run the loop.
ctypedef bint (*Runner)(Team* team, Task task, void* context, Py_ssize_t count) noexcept nogil

cdef void replace_runner(Runner replacement) noexcept
cdef Team make_team(int threads) noexcept nogil
cdef Team make_subteam(Team* parent, int thread) noexcept nogil
cdef void fail(Team* team, Status status) noexcept nogil
cdef bint stopped(Team* team) noexcept nogil
cdef bint keep_going(Team* team, int thread) noexcept nogil
cdef bint run_tasks(Team* team, Task task, void* context, Py_ssize_t count) noexcept nogil
cdef int raise_failure(Team* team) except -1
cdef bint add_across(Team* team, int64_t* words, Py_ssize_t count) noexcept nogil


# The rows from `start` up to, but not including, `stop`.
cdef struct Range:
    Py_ssize_t start
    Py_ssize_t stop


cdef enum:
    BLOCK_ROWS = 1024  # row-wise passes work in blocks that stay in the first-level cache
    PART_ROWS = 1 << 22  # the most rows in one part
    SPARE_PART_ROWS = 1 << 16  # with this many in each, a thread gets several parts
    MOST_PARTS = 8  # for each thread, so that one that is held up delays the others less
    ROWS_PER_THREAD = 4096  # below this, waking a thread costs more than a row-wise pass saves


cdef inline Py_ssize_t count_tiles(Py_ssize_t count, Py_ssize_t tile_size) noexcept nogil:
    return (count + tile_size - 1) // tile_size


cdef inline Py_ssize_t count_parts(Team* team, Py_ssize_t n_rows) noexcept nogil:
    """Return the number of parts, one per task, into which a pass over the rows is cut."""
    cdef Py_ssize_t threads = max(1, min(team.threads, n_rows // ROWS_PER_THREAD))
    cdef Py_ssize_t each = n_rows // (threads * (PART_ROWS - BLOCK_ROWS)) + 1
    if threads > 1:
        each = max(each, min(<Py_ssize_t> MOST_PARTS, n_rows // (threads * SPARE_PART_ROWS)))
    return threads * each


cdef inline Range part_range(Py_ssize_t n_rows, Py_ssize_t parts, Py_ssize_t part) noexcept nogil:
    """Return the rows of one part. Every part starts at a whole block."""
    cdef Py_ssize_t blocks = count_tiles(n_rows, BLOCK_ROWS)
    cdef Range rows
    rows.start = min(blocks * part // parts * BLOCK_ROWS, n_rows)
    rows.stop = min(blocks * (part + 1) // parts * BLOCK_ROWS, n_rows)
    return rows
