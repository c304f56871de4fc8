"""Independent pieces of Python work on several threads, whose kernels release the GIL.

The pieces share nothing that changes, so neither their order nor their threads show in a result.
Where the system refuses a thread, which Python reports as a RuntimeError, the caller does the work.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

TURN_SECONDS = 0.03

# Work that yields after each short step, such as a tree, and then returns its result.
Steps = Generator[None, None, Result]


class Job(Generic[Result]):
    """Long work that is done in turns. ``work(job)`` gives its steps, which use ``job.threads``."""

    result: Result

    def __init__(self, work: "Callable[[Job[Result]], Steps[Result]]") -> None:
        self.threads, self.has_ended = 1, False
        self.steps = work(self)

    def take_turn(self, seconds: float) -> None:
        """Take one step, and more until the time is up."""
        end = time.monotonic() + seconds
        try:
            next(self.steps)
            while time.monotonic() < end:
                next(self.steps)
        except StopIteration as stop:
            self.result, self.has_ended = stop.value, True


def take_turns(
    jobs: Sequence[Job[Any]],
    threads: int,
    deadline: float = math.inf,
    *,
    rotates: bool = True,
    in_step: bool = False,
) -> Generator[bool, None, None]:
    """Yield True whenever jobs have advanced. Each gets one turn, however late it is.

    The jobs that are left divide the threads among them, so the last has them all. Only the calling
    thread hands out turns and meets Ctrl-C. If the jobs outnumber the threads, they share them
    evenly with ``rotates``, and otherwise each waits until an earlier one has ended. With
    ``in_step``, all take exactly one step between two yields.
    """
    left, waiting, seconds = list(jobs), deque(jobs), 0 if in_step else TURN_SECONDS
    running: dict[Future[None], Job[Any]] = {}
    # OpenMP keeps workers for each thread that calls it, so a job stays on one that ends with it.
    hosts = {job: ThreadPoolExecutor(1) for job in jobs}

    def start_turn(job: Job[Any]) -> Future[None]:
        with suppress(RuntimeError):
            return hosts[job].submit(job.take_turn, seconds)
        hosts[job] = ThreadPoolExecutor(1)  # The old one still has the turn in its queue.
        job.take_turn(seconds)
        done: Future[None] = Future()
        done.set_result(None)
        return done

    def hand_out() -> list[Job[Any]]:
        """Start what turns the threads allow. Return the job that took one here, if any did."""
        while waiting and len(running) < threads:
            job = waiting.popleft()
            job.threads = max(len(range(left.index(job), threads, len(left))), 1)
            if threads == 1 or len(left) == 1:
                hosts[job].shutdown()
                job.take_turn(seconds)
                return [job]
            running[start_turn(job)] = job
        return []

    def finished_turns() -> list[Job[Any]]:
        done = wait(running, return_when=FIRST_COMPLETED).done
        for future in done:
            future.result()
        return [running.pop(it) for it in done]

    try:
        while left:
            for job in hand_out() or finished_turns():
                if job.has_ended or time.monotonic() >= deadline:
                    left.remove(job)
                    hosts.pop(job).shutdown()
                    job.steps.close()
                elif not in_step:
                    waiting.insert(len(waiting) if rotates else 0, job)
            if in_step and (waiting or running):
                continue
            if not in_step and threads > 1 and len(left) > 1:
                hand_out()  # so that no job waits for the caller
            yield True
            if in_step:
                waiting.extend(left)
    finally:
        for job, host in hosts.items():
            host.shutdown()
            job.steps.close()


def finish(jobs: Sequence[Job[Result]], threads: int) -> list[Result]:
    """Return the jobs' results. No more of them are under way at once than there are threads."""
    for _ in take_turns(jobs, threads, rotates=False):
        pass
    return [job.result for job in jobs]


def map_on_threads(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    """Return the results of short calls, in order. A call must bear being repeated."""
    if min(threads, len(items)) > 1:
        with ThreadPoolExecutor(threads) as pool:
            try:
                results = pool.map(function, items)
            except RuntimeError:
                pool.shutdown(cancel_futures=True)
            else:
                return list(results)
    return [function(item) for item in items]
