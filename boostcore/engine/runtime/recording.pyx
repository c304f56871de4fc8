"""The times of the tasks of each parallel loop, from which a fit on more cores is simulated.

While a recording lasts, the loops that its thread starts run their tasks in turn. Each task gets
the number of the thread that would have been free first, and so uses that thread's scratch memory.
"""

from cpython.pythread cimport PyThread_get_thread_ident
from cpython.time cimport perf_counter
from libc.stdint cimport uintptr_t

from boostcore.engine.runtime.threads cimport Task, Team, keep_going, replace_runner

cdef list loops = None
cdef unsigned long recorder  # the thread whose loops are recorded
cdef bint is_in_loop = False


def record_loops(work):
    """Call `work`, and return its parallel loops in order.

    Each is a tuple of the address of its task's function, its team's number of threads, the values
    of ``time.perf_counter`` at its start and its end, and a list of its tasks' seconds.
    """
    global loops, recorder
    if loops is not None:
        raise RuntimeError("another recording is under way")
    loops, recorder = [], PyThread_get_thread_ident()
    replace_runner(run_in_turn)
    try:
        work()
        return [tuple(loop) for loop in loops]
    finally:
        replace_runner(NULL)
        loops = None


cdef bint run_in_turn(Team* team, Task task, void* context, Py_ssize_t count) noexcept with gil:
    global is_in_loop
    if is_in_loop or PyThread_get_thread_ident() != recorder:
        return False
    cdef double started, taken, first = perf_counter()
    cdef Py_ssize_t index
    cdef int thread
    busy, seconds = [0.0] * team.threads, []
    is_in_loop = True
    for index in range(count):
        thread = index if index < team.threads else busy.index(min(busy))
        with nogil:
            if not keep_going(team, 0):
                break
            started = perf_counter()
            task(context, index, thread)
            taken = perf_counter() - started
        busy[thread] += taken
        seconds.append(taken)
    is_in_loop = False
    loop = [<uintptr_t> task, team.threads, first, 0.0, seconds]
    loops.append(loop)
    loop[3] = perf_counter()
    return True
