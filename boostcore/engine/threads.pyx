"""The one parallel loop of the engine, and the only module that links OpenMP.

Work is a count of independent tasks. Between tasks the calling thread lets Python's signal
handlers run, so Ctrl-C is answered as long as single tasks are short. Tasks cannot raise: they
record a failure on their team, and the caller raises it once it holds the GIL again.
"""

from cython.parallel cimport prange
from libc.math cimport fabs

cdef extern from "openmp.h" nogil:
    const bint HAS_OPENMP
    int thread_number()
    int openmp_limit()
    void release_workers()
    double clock_seconds()

cdef extern from "Python.h":
    # Declared without an error value: the exception stays pending until `raise_failure`.
    int run_signal_handlers "PyErr_CheckSignals"()

cdef double POLL_SECONDS = 0.1


def has_openmp():
    """Tell whether this build can run on several threads."""
    return bool(HAS_OPENMP)


def openmp_thread_limit():
    """Return OpenMP's limit for this thread, which threadpoolctl and OMP_NUM_THREADS set."""
    return openmp_limit()


def stop_idle_workers():
    """End OpenMP's waiting threads. The next parallel loop starts new ones."""
    release_workers()


cdef Team make_team(int threads) noexcept nogil:
    cdef Team team
    team.threads = threads if HAS_OPENMP and threads > 1 else 1
    team.status = RUNNING
    team.parent = NULL
    team.polls = True
    team.last_poll = clock_seconds()
    return team


cdef Team make_subteam(Team* parent, int thread) noexcept nogil:
    """A team of one, for a task that runs tasks of its own."""
    cdef Team team = make_team(1)
    team.parent = parent
    team.polls = parent.polls and thread == 0
    return team


cdef inline Team* top_team(Team* team) noexcept nogil:
    while team.parent != NULL:
        team = team.parent
    return team


cdef void fail(Team* team, Status status) noexcept nogil:
    team = top_team(team)
    if team.status != INTERRUPTED:
        team.status = status


cdef bint stopped(Team* team) noexcept nogil:
    return top_team(team).status != RUNNING


cdef bint keep_going(Team* team, int thread) noexcept nogil:
    """Let signal handlers run if that is due. A long task calls this from time to time."""
    cdef Team* top = top_team(team)
    if thread == 0 and team.polls and top.status == RUNNING:
        if fabs(clock_seconds() - top.last_poll) > POLL_SECONDS:
            with gil:
                if run_signal_handlers() < 0:
                    top.status = INTERRUPTED
            top.last_poll = clock_seconds()
    return top.status == RUNNING


cdef inline void run_one(
    Team* team, Task task, void* context, Py_ssize_t index, int thread
) noexcept nogil:
    if not stopped(team):
        task(context, index, thread)
        keep_going(team, thread)


cdef void run_on_worker(Team* team, Task task, void* context, Py_ssize_t index) noexcept nogil:
    run_one(team, task, context, index, thread_number())


cdef bint run_tasks(Team* team, Task task, void* context, Py_ssize_t count) noexcept nogil:
    """Run tasks 0 to `count` - 1 and tell whether the team is still running."""
    cdef Py_ssize_t index
    if team.threads == 1 or count == 1:
        for index in range(count):
            run_one(team, task, context, index, 0)
    elif count <= team.threads:
        # Task i stays on thread i from one call to the next, and finds its data in that cache.
        for index in prange(count, num_threads=team.threads, schedule="static", chunksize=1):
            run_on_worker(team, task, context, index)
    else:
        for index in prange(count, num_threads=team.threads, schedule="dynamic"):
            run_on_worker(team, task, context, index)
    return not stopped(team)


cdef int raise_failure(Team* team) except -1:
    """Raise what stopped the team, if anything did."""
    if team.status == INTERRUPTED:
        return -1
    if team.status == OUT_OF_MEMORY:
        raise MemoryError("boostcore could not allocate its working memory")
    if team.status == NOT_FINITE:
        raise ValueError(
            "training diverged: the gradients overflowed. Lower the learning rate, add "
            "regularisation, or rescale the target and the weights"
        )
    return 0
