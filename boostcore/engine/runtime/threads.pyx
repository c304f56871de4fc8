"""The engine's parallel loop over threads, and its all-reduce step over machines.

This is the only module that links OpenMP. The gradient sums and histograms of a cluster's machines
are added by `add_across`, which does nothing on one machine.

Work is a count of independent tasks. Between tasks the calling thread lets Python's signal
handlers run, so Ctrl-C is answered as long as single tasks are short. Tasks cannot raise: they
record a failure on their team, and the caller raises it once it holds the GIL again.

When other processes hold the cores, each loop may wait out a time slice for a thread that is not
running, which can make a small fit a hundred times slower. So the time that threads save or lose is
counted, and after a net loss the loops run on the calling thread for a while.
"""

cimport numpy as cnp
from cython.parallel cimport parallel
from libc.math cimport fabs
from libc.stddef cimport ptrdiff_t

cdef extern from "openmp.h" nogil:
    const bint HAS_OPENMP
    int thread_number()
    int openmp_limit()
    int openmp_processors()
    int possible_team(int wanted, ptrdiff_t tasks)
    int team_size()
    int64_t fetch_and_add(int64_t* counter, int64_t amount)
    int64_t read_count(const int64_t* counter)
    void nap()
    double clock_seconds()

cdef extern from "forks.h" nogil:
    bint has_lost_workers
    void start_runtime()
    void prepare_fork()
    void finish_fork(bint is_child)

cdef extern from "places.h" nogil:
    bint keeps_workers_bound
    void add_processor(int number)
    void unbind_caller()
    void unbind_team(int threads)

cdef extern from "Python.h":
    # Declared without an error value: the exception stays pending until `raise_failure`.
    int run_signal_handlers "PyErr_CheckSignals"()

cnp.import_array()

cdef double POLL_SECONDS = 0.1  # between two checks for signals
cdef double LONG_LOOP = 0.02  # seconds; in a loop this long, napping between checks costs little
cdef double MOST_CREDIT = 0.02  # the most saved seconds that may offset a later stall
cdef double MOST_DEBT = 0.002  # after a net loss of this many seconds, threads are paused
cdef double PAUSE_FACTOR = 16.0  # a pause lasts this many times the loss, so retries are cheap
cdef double LONGEST_PAUSE = 0.25  # in seconds

# Shared by all callers without a lock: a lost update changes only the timing.
cdef double seconds_saved = 0.0
cdef double pause_end = 0.0

cdef Runner runner = NULL


def has_openmp():
    """Tell whether this build can run on several threads."""
    return bool(HAS_OPENMP)


def openmp_thread_limit():
    """Return OpenMP's limit for this thread, which threadpoolctl and OMP_NUM_THREADS set."""
    return 1 if has_lost_workers else openmp_limit()


def openmp_processor_count():
    """Return how many processors OpenMP found, which is its limit unless another is set."""
    return 1 if has_lost_workers else openmp_processors()


def start_openmp():
    """Make OpenMP read its settings from the environment, unless it has done so."""
    start_runtime()


def use_processors(processors, bint keep_workers_bound):
    """Free pinned threads to run on all these processors, except this thread's workers if asked."""
    global keeps_workers_bound
    keeps_workers_bound = keep_workers_bound
    for number in processors:
        add_processor(number)


def before_fork():
    """End this thread's idle workers. The next parallel loop starts new ones."""
    global seconds_saved, pause_end
    seconds_saved = pause_end = 0.0
    prepare_fork()


def after_fork_in_parent():
    """Undo what `before_fork` did to OpenMP's settings."""
    finish_fork(False)


def after_fork_in_child():
    """Find out whether OpenMP can start workers in this process."""
    global keeps_workers_bound
    keeps_workers_bound = False
    finish_fork(True)


cdef void replace_runner(Runner replacement) noexcept:
    global runner
    runner = replacement


cdef Team make_team(int threads) noexcept nogil:
    cdef Team team
    unbind_caller()
    team.threads = threads if HAS_OPENMP and threads > 1 else 1
    team.status = RUNNING
    team.parent = NULL
    team.polls = True
    team.cluster = NULL
    team.rank = 0
    team.machines = 1
    team.last_poll = clock_seconds()
    return team


cdef Team make_subteam(Team* parent, int thread) noexcept nogil:
    """Return a team of one thread, for a task that runs tasks of its own."""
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


# One call to `run_tasks`. The counters have a cache line to themselves.
cdef struct ParallelLoop:
    Team* team
    Task task
    void* context
    double start
    Py_ssize_t first
    Py_ssize_t count
    char before[64]
    int64_t claimed  # the tasks that were taken after each thread's first
    int64_t ended  # the threads that have found no more
    int64_t busy  # their nanoseconds
    char after[64]


cdef void run_on_worker(ParallelLoop* loop) noexcept nogil:
    """Run tasks until none is left.

    A thread's first task is the same from one loop to the next, so its data is in that cache.
    """
    cdef int thread = thread_number(), threads = team_size()
    cdef Py_ssize_t index = loop.first + thread, first_free = loop.first + threads
    cdef double end, start = clock_seconds()
    while index < loop.count:
        run_one(loop.team, loop.task, loop.context, index, thread)
        if first_free >= loop.count:
            break
        index = first_free + fetch_and_add(&loop.claimed, 1)
    end = clock_seconds()
    fetch_and_add(&loop.busy, <int64_t> (1e9 * (end - start)))
    fetch_and_add(&loop.ended, 1)
    # At OpenMP's barrier the calling thread would be deaf to signals until the others had finished.
    if thread == 0 and end - loop.start > LONG_LOOP:
        while read_count(&loop.ended) < threads and keep_going(loop.team, thread):
            nap()


cdef void count_saving(double start, double busy) noexcept nogil:
    """Record what a loop saved over running its tasks in turn, and pause threads after a loss."""
    global seconds_saved, pause_end
    cdef double now = clock_seconds()
    seconds_saved = min(seconds_saved + busy - (now - start), MOST_CREDIT)
    if seconds_saved < -MOST_DEBT:
        pause_end = now + min(-seconds_saved * PAUSE_FACTOR, LONGEST_PAUSE)
        seconds_saved = 0.0


cdef bint run_tasks(Team* team, Task task, void* context, Py_ssize_t count) noexcept nogil:
    """Run tasks 0 to `count` - 1 and tell whether the team is still running."""
    cdef Py_ssize_t done = 0
    cdef double start = 0.0
    cdef Runner other = runner
    if other != NULL and team.parent == NULL and count and other(team, task, context, count):
        return not stopped(team)
    while done < count:
        if team.threads > 1 and count - done > 1 and not has_lost_workers:
            start = clock_seconds()
            # The upper bound holds even if the clock is set back.
            if not 0 < pause_end - start <= LONGEST_PAUSE:
                break
        run_one(team, task, context, done, 0)
        done += 1
    if done == count:
        return not stopped(team)
    cdef ParallelLoop loop
    loop.team, loop.task, loop.context = team, task, context
    loop.start, loop.first, loop.count = start, done, count
    loop.claimed = loop.ended = loop.busy = 0
    cdef int threads = possible_team(team.threads, count)
    unbind_team(threads)
    with parallel(num_threads=threads):
        run_on_worker(&loop)
    count_saving(start, 1e-9 * loop.busy)
    return not stopped(team)


cdef int raise_failure(Team* team) except -1:
    """Raise what stopped the team, if anything did."""
    if team.status == INTERRUPTED:
        return -1
    if team.status == RAISED:
        raise (<object> team.cluster).failure
    if team.status == OUT_OF_MEMORY:
        raise MemoryError("boostcore could not allocate its working memory")
    if team.status == NOT_FINITE:
        raise ValueError(
            "training diverged: the gradients overflowed. Lower the learning rate, add "
            "regularisation, or rescale the target and the weights"
        )
    return 0


cdef bint add_across(Team* team, int64_t* words, Py_ssize_t count) noexcept nogil:
    """Replace these words by their sums over all machines. Return False if that failed the team.

    Every machine must come here equally often and with equal counts, on the thread that Python
    called from.
    """
    cdef cnp.npy_intp size = count
    if team.cluster == NULL:
        return True
    with gil:
        try:
            view = cnp.PyArray_SimpleNewFromData(1, &size, cnp.NPY_INT64, words)
            view[:] = (<object> team.cluster).add(view.copy())
        except BaseException as error:
            (<object> team.cluster).failure = error
            fail(team, RAISED)
            return False
    return True
