"""Run a few long jobs in turns, side by side where there are threads for it.

Only the calling thread reads the clock, draws the bar and meets Ctrl-C. The jobs share nothing that
changes, so the order of the turns never shows in what they compute.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

TURN_SECONDS = 0.03

Job = Iterator[None]


def take_turns(jobs: Sequence[Job], workers: int, should_stop: Callable[[], bool]) -> bool:
    """Advance the jobs until all have ended or `should_stop`, and return whether all have ended.

    Every job gets at least one turn.
    """
    waiting, unstarted = deque(jobs), len(jobs)
    if workers == 1:
        while waiting and (not should_stop() or unstarted > 0):
            waiting.extend(_take_turn(waiting.popleft()))
            unstarted -= 1
        return not waiting
    with ThreadPoolExecutor(workers) as pool:
        running = {pool.submit(_take_turn, job) for job in jobs}
        is_cut = False
        while running:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            unfinished = [job for turn in done for job in turn.result()]
            if should_stop():
                is_cut |= bool(unfinished)
            else:
                running |= {pool.submit(_take_turn, job) for job in unfinished}
        return not is_cut


def _take_turn(job: Job) -> list[Job]:
    """Return the job in a list if it has more to do."""
    end = time.monotonic() + TURN_SECONDS
    for _ in job:
        if time.monotonic() >= end:
            return [job]
    return []
