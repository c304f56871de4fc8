"""Simulate a fit on more cores than this machine has: ``python -m bench.scaling``.

A fit is run with its work cut for some number of threads, but on one core, and the time of every
task is recorded. The tasks of each parallel loop are then dealt out to that many cores, as OpenMP
would deal them. What ran between the loops stays serial. This shows how well the work divides. It
leaves out that cores share their memory bandwidth, and that each brings a cache of its own.

It needs Linux and ``addr2line``, to name the loops.
"""

import argparse
import ctypes
import gc
import heapq
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from bench import trials
from bench.contenders import BOOSTCORE
from bench.runner import Options, load, reason_to_skip
from bench.suites.catalogue import SUITES, Case
from bench.workloads import Data
from boostcore.engine.runtime.recording import record_loops

SERIAL = "outside the loops"
# Starting and joining a loop. GCC's OpenMP has one central barrier, whose cost grows with the team.
LOOP_SECONDS, SECONDS_PER_THREAD = 1e-6, 0.25e-6


class Loop(NamedTuple):
    """One parallel loop: its task's name, its number of threads, and its tasks' seconds."""

    stage: str
    threads: int
    tasks: list[float]


class Recording(NamedTuple):
    """A fit's loops, and the seconds that it spent outside them."""

    serial: float
    loops: list[Loop]


@dataclass(frozen=True)
class Replay:
    """A fit's CPU seconds of work, and the seconds that pass while it runs, both by stage."""

    cores: int
    work: dict[str, float]
    elapsed: dict[str, float]

    @property
    def seconds(self) -> float:
        """The simulated time of the fit."""
        return sum(self.elapsed.values())

    def limit(self) -> tuple[str, float]:
        """Return the stage that most exceeds an even share of its work, and by how many seconds."""
        lost = {name: it - self.work[name] / self.cores for name, it in self.elapsed.items()}
        name = max(lost, key=lost.__getitem__)
        return name, lost[name]


def loop_seconds(tasks: Sequence[float], threads: int) -> float:
    """Return how long a loop takes if each task in turn goes to the first thread that is free."""
    if threads == 1 or len(tasks) <= 1:
        return sum(tasks)
    busy = [0.0] * threads
    for seconds in tasks:
        heapq.heapreplace(busy, busy[0] + seconds)
    return max(busy) + LOOP_SECONDS + SECONDS_PER_THREAD * threads


def record(fit: Callable[[], object]) -> Recording:
    """Run a fit, and time its tasks."""
    gc.collect()
    seconds, loops = record_loops(fit)
    serial = seconds - sum(end - start for _, _, start, end, _ in loops)
    return Recording(serial, [Loop(stage_at(at), count, tasks) for at, count, _, _, tasks in loops])


def replay(recordings: Sequence[Recording], cores: int) -> Replay:
    """Replay a fit that was cut for so many cores, with each task's median time in the recordings.

    A loop lasts as long as its slowest core, so one interruption would otherwise count many times.
    """
    serial = median(it.serial for it in recordings)
    result = Replay(cores, defaultdict(float), defaultdict(float))
    result.work[SERIAL] = result.elapsed[SERIAL] = serial
    for runs in zip(*(it.loops for it in recordings), strict=True):
        tasks = [median(times) for times in zip(*(it.tasks for it in runs), strict=True)]
        result.work[runs[0].stage] += sum(tasks)
        result.elapsed[runs[0].stage] += loop_seconds(tasks, runs[0].threads)
    return result


class _Library(ctypes.Structure):
    _fields_ = (("path", ctypes.c_char_p), ("base", ctypes.c_size_t), ("rest", ctypes.c_size_t * 2))


@cache
def stage_at(address: int) -> str:
    """Name the compiled function at an address, as ``module.function``."""
    library = _Library()
    ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), ctypes.byref(library))
    path = Path(os.fsdecode(library.path))
    command = ["addr2line", "--functions", f"--exe={path}", hex(address - library.base)]
    symbol = subprocess.check_output(command, text=True).split()[0]
    # Cython puts each part of the module's name, after its length, before the function's.
    rest = symbol[symbol.index("9boostcore") :]
    while part := re.match(r"\d+", rest):
        rest = rest[part.end() + int(part[0]) + 1 :]
    return f"{path.name.partition('.')[0]}.{rest}"


def simulate(
    case: Case, data: Data, counts: Iterable[int], repeats: int
) -> tuple[dict[int, Replay], float]:
    """Return a replay for each count of cores, and the real seconds on two threads."""
    ours = next(each for each in case.contenders if each.name == BOOSTCORE.name)

    def fit(threads: int) -> Any:
        return partial(ours.build(data, case.settings, threads).fit, data.X_train, data.y_train)

    runs: dict[int, list[Recording]] = {cores: [] for cores in counts}
    real = []
    for _ in range(repeats):
        real.append(trials.seconds_for(fit(2)))
        for cores, recordings in runs.items():
            recordings.append(record(fit(cores)))
    return {cores: replay(recordings, cores) for cores, recordings in runs.items()}, median(real)


def report(name: str, replays: dict[int, Replay], real: float, by_stage: bool) -> str:
    """Describe one workload's replays, which include those on one core and on two."""
    alone = replays[1]
    lines = [
        f"{name}: 2 threads really took {real:.3g} s, and {replays[2].seconds:.3g} s simulated",
        "  cores  seconds  speed-up  work  what limits it, and the share of the time that it loses",
    ]
    for cores, result in replays.items():
        stage, lost = result.limit()
        lines.append(
            f"  {cores:5}  {result.seconds:7.3f}  {alone.seconds / result.seconds:8.1f}"
            f"  {sum(result.work.values()) / alone.seconds:4.2f}"
            + (f"  {stage}, {lost / result.seconds:.0%}" if cores > 1 else "")
        )
    if by_stage:
        lines.append(f"  {'ms elapsed / of work':34}" + "".join(f"{it:>16}" for it in replays))
        stages = {stage for it in replays.values() for stage in it.elapsed}
        for stage in sorted(stages, key=lambda at: -sum(it.elapsed[at] for it in replays.values())):
            cells = [
                f"{1e3 * it.elapsed[stage]:.1f} /{1e3 * it.work[stage]:5.0f}"
                for it in replays.values()
            ]
            lines.append(f"  {stage:34}" + "".join(f"{cell:>16}" for cell in cells))
    return "\n".join(lines)


def main(arguments: list[str]) -> None:
    """Simulate the chosen workloads, and print a table for each."""
    parser = argparse.ArgumentParser(prog="python -m bench.scaling", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="the real data sets; skipped without it")
    add("--suite", choices=("hist", "leafwise", "lightgbm", "sklearn", "exact"), default="hist")
    add("--workloads", nargs="+", metavar="NAME", help="of that suite (default: all)")
    add("--cores", type=int, nargs="+", default=[8, 16, 64], help="(default: %(default)s)")
    add("--repeats", type=int, default=3, help="(default: %(default)s)")
    add("--scale", type=float, default=1.0, help="the share of rows to use, for a quick look")
    add("--stages", action="store_true", help="also print the time of every stage")
    chosen = parser.parse_args(arguments)
    if min(chosen.cores) < 1 or chosen.repeats < 1:
        parser.error("--cores and --repeats must be at least 1")
    cases = {case.name: case for case in SUITES[chosen.suite].cases}
    if unknown := [name for name in chosen.workloads or () if name not in cases]:
        parser.error(f"no workload {unknown[0]!r} in this suite; use {', '.join(cases)}")
    options = Options(1, chosen.repeats, chosen.scale, chosen.data)
    for name in chosen.workloads or cases:
        if reason := reason_to_skip(cases[name], options):
            print(f"Skipped {name}: {reason}.")
            continue
        data = load(cases[name].source, chosen.scale, chosen.data)
        results = simulate(cases[name], data, sorted({1, 2, *chosen.cores}), chosen.repeats)
        print(report(name, *results, chosen.stages), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
