"""The command line of the benchmark."""

import argparse
import json
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from bench import environment, report
from bench.results import mean_ratio
from bench.runner import Options, reason_to_skip, run_case
from bench.suites.catalogue import SUITES, Case
from boostcore.engine.runtime.thread_count import resolve_threads

CONTENDERS = {
    contender.name: contender
    for suite in SUITES.values()
    for case in suite.cases
    for contender in case.contenders
}


def parse(arguments: list[str]) -> argparse.Namespace:
    """Read and check the options."""
    listing = "\n".join(
        f"  {name:16}{', '.join(case.name for case in suite.cases)}"
        for name, suite in SUITES.items()
    )
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Race boostcore against the installed peers.",
        epilog=f"suites and their workloads:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="the real data sets; skipped without it")
    add(
        "--suites",
        nargs="+",
        choices=[*SUITES, "all"],
        default=["hist"],
        metavar="NAME",
        help="from the list below, or all (default: hist)",
    )
    add("--workloads", nargs="+", metavar="NAME", help="of the chosen suites (default: all)")
    add(
        "--contenders",
        nargs="+",
        choices=CONTENDERS,
        default=list(CONTENDERS),
        metavar="NAME",
        help=f"of {', '.join(CONTENDERS)} (default: all)",
    )
    add("--threads", type=int, default=resolve_threads(None), help="(default: %(default)s)")
    add("--repeats", type=int, default=3, help="trials of each contender (default: %(default)s)")
    add("--scale", type=float, default=1.0, help="the share of rows to use, for a quick look")
    add("--json", type=Path, metavar="FILE", help="also write readings, versions and hardware")
    chosen = parser.parse_args(arguments)

    chosen.suites = list(SUITES if "all" in chosen.suites else dict.fromkeys(chosen.suites))
    offered = dict.fromkeys(case.name for name in chosen.suites for case in SUITES[name].cases)
    chosen.workloads = chosen.workloads or list(offered)
    if unknown := [name for name in chosen.workloads if name not in offered]:
        parser.error(f"no workload {unknown[0]!r} in these suites; use {', '.join(offered)}")
    if chosen.threads < 1 or chosen.repeats < 1:
        parser.error("--threads and --repeats must be at least 1")
    if not 0 < chosen.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")
    for folder in (chosen.data, chosen.json and chosen.json.parent):
        if folder and not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    return chosen


def plan(chosen: argparse.Namespace, options: Options) -> tuple[dict[str, list[Case]], list[str]]:
    """Return the cases to run in each suite, and notes on what is left out."""
    cases: dict[str, list[Case]] = {}
    notes = []
    for name in chosen.suites:
        for case in SUITES[name].cases:
            if case.name not in chosen.workloads:
                continue
            wanted = [each for each in case.contenders if each.name in chosen.contenders]
            present = tuple(each for each in wanted if each.is_installed())
            notes += [
                f"Left out {each.name}: it is not installed."
                for each in wanted
                if each not in present
            ]
            narrowed = replace(case, contenders=present)
            if reason := reason_to_skip(narrowed, options):
                notes.append(f"Skipped {name}/{case.name}: {reason}.")
            else:
                cases.setdefault(name, []).append(narrowed)
    if options.scale < 1:
        notes.append(f"Scaled to {options.scale:g} of the rows: not the standard workloads.")
    return cases, list(dict.fromkeys(notes))


def main(arguments: list[str]) -> None:
    """Run the chosen suites, reporting each as it ends."""
    chosen = parse(arguments)
    options = Options(chosen.threads, chosen.repeats, chosen.scale, chosen.data)
    suites, notes = plan(chosen, options)
    entrants = [each for cases in suites.values() for case in cases for each in case.contenders]
    machine = environment.describe(each.package for each in entrants)
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    print(f"{machine['processor']}; SIMD {machine['simd_level']}; threads {options.threads}")
    print(f"Python {machine['python']}, {versions}", report.LEGEND, *notes, sep="\n", flush=True)

    record: dict[str, Any] = {
        "command": f"python -m bench {shlex.join(arguments)}",
        "environment": machine,
        "threads": options.threads,
        "repeats": options.repeats,
        "scale": options.scale,
        "notes": notes,
        "suites": {},
    }
    with tqdm(
        total=len(entrants) * options.repeats, unit="trial", leave=False, disable=None
    ) as bar:
        for name, cases in suites.items():
            suite = SUITES[name]
            results = [run_case(case, options, bar) for case in cases]
            bar.write(f"\n{report.format_suite(suite, results)}")
            sys.stdout.flush()
            record["suites"][name] = {
                "unit": suite.unit,
                "geometric_mean": mean_ratio(results) if suite.averaged else None,
                "results": [result.to_json() for result in results],
            }
            # Written after every suite, so that an interrupted run keeps what it finished.
            if chosen.json:
                chosen.json.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
