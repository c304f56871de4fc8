"""Simulate the Boost estimators on more cores: ``python -m bench.boost_scaling``.

These estimators run several boosters side by side, each on a share of the threads. Here their own
scheduler runs against a simulated clock. Each turn of a booster is taken at once on one core, and
ends when `bench.scaling` says that its loops would on its share.

Whatever a turn does outside a parallel loop and outside the growth of a tree is taken to hold the
GIL, so no two turns overlap in it. NumPy's work on whole columns, where that is dealt out to
threads, is taken not to. The simulation leaves out memory bandwidth, the cost of passing the GIL,
and the slower start of a loop whose threads have gone to sleep.
"""

import argparse
import sys
from bisect import bisect
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from itertools import pairwise
from pathlib import Path
from time import perf_counter
from types import SimpleNamespace
from typing import Any, Self
from unittest.mock import patch

from bench import trials, workloads
from bench.runner import load
from bench.scaling import loop_seconds
from bench.suites import boost
from bench.workloads import Data, Real, Synthetic
from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.runtime.recording import record_loops
from boostcore.learners import side_by_side
from boostcore.learners.auto import booster

# What a pool takes, with the GIL, to start a thread and to hand out one call.
THREAD_SECONDS, CALL_SECONDS = 100e-6, 25e-6
SOURCES: dict[str, Synthetic | Real] = {
    "concrete": Real(workloads.concrete),
    "protein": Real(workloads.protein),
    "flights": Real(workloads.flights),
    "classes": boost.MANY_CLASSES,
    "dense": Synthetic(workloads.dense, 1_000_000),
}

Span = tuple[float, float]


class Simulation:
    """The clock of one fit.

    Attributes
    ----------
    now : float
        The simulated seconds that have passed on the thread that called ``fit``.
    locked : float
        The seconds for which any thread has held the GIL.
    """

    def __init__(self) -> None:
        self.now = self.locked = 0.0
        self._lock_is_free = 0.0  # from this simulated time on
        self._ends: dict[Future[None], float] = {}
        # Since the real time `_mark`: each tree's span, and each pool's with its simulated seconds.
        self._mark = 0.0
        self._trees: list[Span] = []
        self._pools: list[tuple[Span, float, float]] = []

    def run(self, fit: Callable[[], object]) -> Self:
        """Run a fit, with this clock in place of its threads."""
        simulation, take_turn = self, side_by_side.Job.take_turn

        class Builder(TreeBuilder):
            def grow(self, *arguments: Any, **keywords: Any) -> Any:
                start, trees = perf_counter(), super().grow(*arguments, **keywords)
                simulation._trees.append((start, perf_counter()))
                return trees

        class Pool:
            def __init__(self, threads: int) -> None:
                self.map = partial(simulation._map, threads)

            def submit(self, method: Any, seconds: float) -> Future[None]:
                future: Future[None] = Future()
                turn = partial(take_turn, method.__self__, seconds)
                simulation._ends[future] = simulation._take(turn)
                future.set_result(None)
                return future

            def shutdown(self, *_: object) -> None:
                pass

            def __enter__(self) -> Self:
                return self

            __exit__ = shutdown

        def take_turn_here(job: Any, seconds: float) -> None:
            self.now = self._take(partial(take_turn, job, seconds))

        with (
            patch.multiple(side_by_side, ThreadPoolExecutor=Pool, wait=self._wait),
            patch.object(side_by_side.Job, "take_turn", take_turn_here),
            patch.object(booster, "TreeBuilder", Builder),
        ):
            self._mark = perf_counter()
            fit()
            self._catch_up()
        return self

    def _map(self, threads: int, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        results, times = [], [perf_counter()]
        for item in items:
            results.append(function(item))
            times.append(perf_counter())
        tasks = [end - start for start, end in pairwise(times)]
        locked = THREAD_SECONDS * min(threads, len(tasks)) + CALL_SECONDS * len(tasks)
        self._pools.append(((times[0], times[-1]), loop_seconds(tasks, threads) + locked, locked))
        return results

    def _wait(self, futures: Iterable[Future[None]], return_when: str) -> SimpleNamespace:
        self._catch_up()
        first = min(futures, key=self._ends.__getitem__)
        self.now = max(self.now, self._ends.pop(first))
        return SimpleNamespace(done={first})

    def _take(self, turn: Callable[[], None]) -> float:
        """Take a turn, and return the simulated time at which it ends."""
        self._catch_up()
        ends = []

        def timed() -> None:
            turn()
            ends.append(perf_counter())

        _, loops = record_loops(timed)
        self._mark += perf_counter() - ends[0]  # Listing the loops is no part of the turn.
        elapsed = self._account(loops)
        return max(self.now + elapsed, self._lock_is_free)

    def _catch_up(self) -> None:
        """Let the time pass that the calling thread has spent by itself."""
        self.now += self._account([])

    def _account(self, loops: list[Any]) -> float:
        """Return the simulated seconds since the last call, and book their use of the GIL."""
        elapsed = locked = perf_counter() - self._mark
        for (start, end), seconds, own in self._pools:
            elapsed += seconds - (end - start)
            locked += own - (end - start)
            loops = [it for it in loops if not start <= it[2] <= end]
        for _, threads, start, end, tasks in loops:
            elapsed += loop_seconds(tasks, threads) - (end - start)
            locked -= end - start
        starts = [it[2] for it in loops]
        for start, end in self._trees:
            within = loops[bisect(starts, start) : bisect(starts, end)]
            locked -= sum(after[2] - before[3] for before, after in pairwise(within))
        self.locked += locked
        self._lock_is_free = max(self._lock_is_free, self.now) + locked
        self._trees, self._pools, self._mark = [], [], perf_counter()
        return elapsed


def report(name: str, data: Data, counts: Iterable[int]) -> None:
    """Print the simulated times of one workload."""

    def fit(rows: Data, threads: int) -> Callable[[], object]:
        estimator = boost.OURS.build(rows, boost.DEFAULTS, threads)
        return partial(estimator.fit, rows.X_train, rows.y_train)

    fit(data.head(trials.WARM_UP_ROWS), 1)()
    print(f"{name}: 2 threads really took {trials.seconds_for(fit(data, 2)):.3g} s")
    print("  cores  seconds  speed-up  share of the time in which the GIL is held")
    alone = Simulation().run(fit(data, 1))
    for cores in counts:
        result = alone if cores == 1 else Simulation().run(fit(data, cores))
        speed_up, share = alone.now / result.now, result.locked / result.now
        print(f"  {cores:5}  {result.now:7.3f}  {speed_up:8.1f}  {share:.0%}", flush=True)


def main(arguments: list[str]) -> None:
    """Simulate the chosen workloads, and print a table for each."""
    parser = argparse.ArgumentParser(prog="python -m bench.boost_scaling", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="the real data sets; skipped without it")
    add("--workloads", nargs="+", choices=SOURCES, default=list(SOURCES), help="(default: all)")
    add("--cores", type=int, nargs="+", default=[8, 16, 64], help="(default: %(default)s)")
    add("--scale", type=float, default=1.0, help="the share of rows to use, for a quick look")
    chosen = parser.parse_args(arguments)
    if min(chosen.cores) < 1:
        parser.error("--cores must be at least 1")
    for name in chosen.workloads:
        if isinstance(SOURCES[name], Real) and chosen.data is None:
            print(f"Skipped {name}: it needs --data.")
        else:
            data = load(SOURCES[name], chosen.scale, chosen.data)
            report(name, data, sorted({1, 2, *chosen.cores}))


if __name__ == "__main__":
    main(sys.argv[1:])
