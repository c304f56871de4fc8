cdef enum Status:
    RUNNING = 0
    INTERRUPTED = 1  # a signal handler raised; its exception is pending on the calling thread
    OUT_OF_MEMORY = 2


cdef struct Team:
    int threads
    int status
    Team* parent  # set where this team is one thread of another
    bint polls  # whether this team runs on the thread that Python called from
    double last_poll


# `thread` is below the team's thread count, so that it can pick a scratch buffer.
ctypedef void (*Task)(void* context, Py_ssize_t index, int thread) noexcept nogil

cdef Team make_team(int threads) noexcept nogil
cdef Team make_subteam(Team* parent, int thread) noexcept nogil
cdef void fail(Team* team, Status status) noexcept nogil
cdef bint stopped(Team* team) noexcept nogil
cdef bint run_tasks(Team* team, Task task, void* context, Py_ssize_t count) noexcept nogil
cdef int raise_failure(Team* team) except -1
