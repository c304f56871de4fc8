"""The times of the tasks of each parallel loop, from which a fit on more cores is simulated.

While a recording lasts, the loops that its thread starts run their tasks in turn. Each task gets
the number of the thread that would have been free first, and so uses that thread's scratch memory.
"""

from cpython.time cimport perf_counter
from libc.stdint cimport uintptr_t

from boostcore.engine.runtime.buffers cimport Buffer, release, reserve
from boostcore.engine.runtime.threads cimport Task, Team, keep_going, replace_runner


cdef extern from "pythread.h" nogil:
    unsigned long PyThread_get_thread_ident()


cdef struct Loop:
    Task task
    int threads
    double start
    double end
    Py_ssize_t n_tasks


cdef struct Recording:
    bint is_on
    unsigned long thread  # whose loops are recorded
    bint is_in_loop
    Buffer loops
    Py_ssize_t n_loops
    Buffer seconds  # of each task
    Py_ssize_t n_tasks
    Buffer busy  # each thread's seconds in the present loop


cdef Recording recording


def record_loops(work):
    """Call `work`, and return its seconds and its parallel loops, in order.

    Each is a tuple of the address of its task's function, its number of threads, the values of
    ``time.perf_counter`` at its start and its end, and a list of its tasks' seconds.
    """
    if recording.is_on:
        raise RuntimeError("another recording is under way")
    recording.is_on, recording.thread = True, PyThread_get_thread_ident()
    recording.n_loops = recording.n_tasks = 0
    replace_runner(run_in_turn)
    try:
        start = perf_counter()
        work()
        return perf_counter() - start, list_loops()
    finally:
        replace_runner(NULL)
        release(&recording.loops)
        release(&recording.seconds)
        release(&recording.busy)
        recording.is_on = False


cdef list list_loops():
    cdef const double* seconds = <const double*> recording.seconds.data
    cdef Loop loop
    cdef Py_ssize_t i
    loops = []
    for loop in (<Loop*> recording.loops.data)[: recording.n_loops]:
        tasks = [seconds[i] for i in range(loop.n_tasks)]
        loops.append((<uintptr_t> loop.task, loop.threads, loop.start, loop.end, tasks))
        seconds += loop.n_tasks
    return loops


cdef bint run_in_turn(Team* team, Task task, void* context, Py_ssize_t count) noexcept nogil:
    if PyThread_get_thread_ident() != recording.thread or recording.is_in_loop:
        return False
    cdef double start, first = perf_counter()
    cdef Py_ssize_t index
    cdef int other, thread, threads = team.threads
    if not (
        reserve(&recording.loops, (recording.n_loops + 1) * sizeof(Loop), team)
        and reserve(&recording.seconds, (recording.n_tasks + count) * sizeof(double), team)
        and reserve(&recording.busy, threads * sizeof(double), team)
    ):
        return True
    cdef double* seconds = <double*> recording.seconds.data + recording.n_tasks
    cdef double* busy = <double*> recording.busy.data
    cdef Loop* loop = <Loop*> recording.loops.data + recording.n_loops
    recording.n_loops += 1
    recording.n_tasks += count
    recording.is_in_loop = True
    for index in range(count):
        thread = 0
        if index < threads:
            thread, busy[index] = index, 0.0
        else:
            for other in range(threads):
                thread = other if busy[other] < busy[thread] else thread
        if not keep_going(team, 0):
            break
        start = perf_counter()
        task(context, index, thread)
        seconds[index] = perf_counter() - start
        busy[thread] += seconds[index]
    recording.is_in_loop = False
    loop[0] = Loop(task, threads, first, perf_counter(), count)
    return True
