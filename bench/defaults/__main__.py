"""Default against default, with nothing tuned. Losses are log loss or RMSE.

python -m bench.defaults --data DIR
python -m bench.defaults --data DIR --suites rating ablation --threads 1 --cpu-time
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from bench import environment
from bench.defaults import ablation, intervals, rating, raw, tables
from bench.defaults.entrants import ENTRANTS, Results, Run
from boostcore.engine.runtime.thread_count import resolve_threads


class Suite(NamedTuple):
    """How a table of results is measured and shown, and who takes part unless others are named."""

    measure: Callable[[Run], Results]
    format: Callable[[Results], str]
    contenders: tuple[str, ...] = ("boostcore",)
    reads_data: bool = True


SUITES = {
    "tables": Suite(tables.measure, tables.format_results, tuple(ENTRANTS)),
    "rating": Suite(rating.measure, rating.format_results),
    "raw": Suite(raw.measure, tables.format_results, ("boostcore", "lightgbm")),
    "large": Suite(tables.measure_large, tables.format_results, ("catboost", "boostcore"), False),
    "intervals": Suite(intervals.measure, intervals.format_results, reads_data=False),
    "ablation": Suite(ablation.measure, ablation.format_results),
}


def parse(arguments: list[str]) -> argparse.Namespace:
    """Read and check the options."""
    parser = argparse.ArgumentParser(prog="python -m bench.defaults", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="the real data sets")
    add("--suites", nargs="+", choices=SUITES, default=["tables"], help="(default: tables)")
    add("--workloads", nargs="+", default=[], metavar="NAME", help="some lines of a suite")
    add("--contenders", nargs="+", choices=ENTRANTS, metavar="NAME", help=", ".join(ENTRANTS))
    add("--threads", type=int, default=resolve_threads(None), help="(default: %(default)s)")
    add("--cpu-time", action="store_true", help="read the processor's time, not the clock's")
    add("--rows", type=int, help="the most of a table outside rating and raw")
    add("--splits", type=int, help="the most splits of a small table (default: 3)")
    add("--json", type=Path, metavar="FILE", help="also write readings, versions and hardware")
    chosen = parser.parse_args(arguments)
    if any(SUITES[it].reads_data for it in chosen.suites) and not (
        chosen.data and chosen.data.is_dir()
    ):
        parser.error("--data must name the folder of the real data sets")
    return chosen


def main(arguments: list[str]) -> None:
    """Run each suite, and report it as it ends."""
    chosen = parse(arguments)
    clock = time.process_time if chosen.cpu_time else time.perf_counter
    wanted = {name: chosen.contenders or SUITES[name].contenders for name in chosen.suites}
    named = {name: ENTRANTS[name] for own in wanted.values() for name in own}
    present = {name: it for name, it in named.items() if find_spec(it.module)}
    for name in sorted(named.keys() - present.keys()):
        print(f"Left out {name}: it is not installed.")
    machine = environment.describe(it.module for it in present.values())
    print(f"{machine['processor']}; SIMD {machine['simd_level']}; threads {chosen.threads}")
    results: dict[str, Results] = {}
    for name, contenders in wanted.items():
        entrants = {it: present[it] for it in contenders if it in present}
        narrowed = tuple(chosen.workloads), chosen.rows, chosen.splits
        run = Run(chosen.data, entrants, chosen.threads, clock, *narrowed)
        if not (entrants and (found := SUITES[name].measure(run))):
            sys.exit(f"{name} has none of these workloads or contenders")
        results[name] = found
        print(f"\n{SUITES[name].format(found)}", flush=True)
        if chosen.json:
            record = {"arguments": arguments, "environment": machine, "results": results}
            chosen.json.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
