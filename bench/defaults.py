"""Default against default: held-out loss and fit time on real tables, with nothing tuned.

python -m bench.defaults --data DIR
python -m bench.defaults --data DIR --contenders boostcore --ablation
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from bench import environment
from bench.report import format_table
from bench.workloads import SEED, Data, read_frame, take_rows
from boostcore.engine.runtime.thread_count import resolve_threads

TASKS = {
    "adult": "binary",
    "amazon_access": "binary",
    "flights": "binary",
    "higgs_small": "binary",
    "covertype": "multiclass",
    "letter": "multiclass",
    "california_housing": "regression",
    "diamonds": "regression",
    "protein": "regression",
    "ames": "regression",
    "concrete": "regression",
}
MOST_ROWS = 50_000
# One split of a table as small as this says too little.
SMALL_ROWS, SMALL_SPLITS = 10_000, 3
COVERAGE = 0.9
WARM_UP_ROWS = 300

Reading = dict[str, float]


@dataclass(frozen=True)
class Entrant:
    """A library's estimators, by the start of their names, and what they must be told."""

    module: str
    prefix: str
    threads: str = "n_jobs"
    parameters: dict[str, Any] = field(default_factory=dict)
    # Whether categories are text without gaps, whose positions `fit` is given.
    lists_categories: bool = False

    def measure(self, data: Data, threads: int, clock: Callable[[], float]) -> Reading:
        """Fit once, and return the seconds, the held-out loss and any intervals' coverage."""
        role = "Regressor" if data.task == "regression" else "Classifier"
        kind = getattr(import_module(self.module), self.prefix + role)
        estimator = kind(random_state=SEED, **{self.threads: threads}, **self.parameters)
        data, arguments = self._convert(data)
        start = clock()
        estimator.fit(data.X_train, data.y_train, **arguments)
        reading = {"seconds": clock() - start, "loss": data.loss(estimator)}
        if self.module == "boostcore" and data.task == "regression":
            low, high = estimator.predict_interval(data.X_test, COVERAGE).T
            reading["coverage"] = float(np.mean((low <= data.y_test) & (data.y_test <= high)))
        return reading

    def _convert(self, data: Data) -> tuple[Data, dict[str, Any]]:
        names = list(data.X_train.select_dtypes(exclude=["number", "bool"]))
        if not (self.lists_categories and names):
            return data, {}
        X_train, X_test = (
            X.assign(**{name: X[name].astype(object).fillna("missing") for name in names})
            for X in (data.X_train, data.X_test)
        )
        positions = [X_train.columns.get_loc(name) for name in names]
        return replace(data, X_train=X_train, X_test=X_test), {"cat_features": positions}


OURS = Entrant("boostcore", "Boost")
QUIET_CATBOOST = {"verbose": 0, "allow_writing_files": False}
ENTRANTS = {
    "catboost": Entrant("catboost", "CatBoost", "thread_count", QUIET_CATBOOST, True),
    "boostcore": OURS,
    "chimeraboost": Entrant("chimeraboost", "ChimeraBoost", "thread_count", {}, True),
    "lightgbm": Entrant("lightgbm", "LGBM", parameters={"verbose": -1}),
    "xgboost": Entrant("xgboost", "XGB", parameters={"enable_categorical": True}),
}
ABLATIONS = {
    f"{name}={value}": replace(OURS, parameters={name: value})
    for name, value in {
        "combine_columns": False,
        "category_statistics": False,
        "n_shapes": 1,
        "refit": False,
        "learning_rate": 0.1,
        "max_depth": 6,
        "row_share": 0.8,
    }.items()
}


def read_splits(folder: Path | str, name: str, task: str, rows: int = MOST_ROWS) -> list[Data]:
    """Shuffle a table, keep at most ``rows`` rows and hold out a quarter, stratified by class.

    A small table gives several such splits, and any other gives one.
    """
    from sklearn.model_selection import train_test_split

    X, y = read_frame(folder, name)
    order = np.random.RandomState(SEED).permutation(len(y))[:rows]  # as DataFrame.sample draws
    strata = None if task == "regression" else y[order]
    splits = [
        train_test_split(order, test_size=0.25, random_state=seed, stratify=strata)
        for seed in range(SMALL_SPLITS if len(order) <= SMALL_ROWS else 1)
    ]
    return [
        Data(task, take_rows(X, train), y[train], take_rows(X, test), y[test])
        for train, test in splits
    ]


def parse(arguments: list[str]) -> argparse.Namespace:
    """Read and check the options."""
    parser = argparse.ArgumentParser(prog="python -m bench.defaults", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", required=True, help="the real data sets")
    add("--workloads", nargs="+", choices=TASKS, default=list(TASKS), metavar="NAME")
    add("--contenders", nargs="+", choices=ENTRANTS, default=list(ENTRANTS), metavar="NAME")
    add("--ablation", action="store_true", help="also run boostcore with each lever off")
    add("--threads", type=int, default=resolve_threads(None), help="(default: %(default)s)")
    add("--cpu-time", action="store_true", help="read the processor's time, not the clock's")
    add("--rows", type=int, default=MOST_ROWS, help="the most of a table (default: %(default)s)")
    add("--splits", type=int, help="the most splits of a small table (default: 3)")
    add("--json", type=Path, metavar="FILE", help="also write readings, versions and hardware")
    chosen = parser.parse_args(arguments)
    if not chosen.data.is_dir():
        parser.error(f"{chosen.data} is not a folder")
    return chosen


def format_results(results: dict[str, dict[str, Reading]]) -> str:
    """Lay out readings by table and contender. Ratios are to the first contender."""
    reference, *_ = labels = list(next(iter(results.values())))
    columns = {"Data set": [*results, f"loss / {reference}'s", f"fit time / {reference}'s"]}
    for label in labels:
        cells = [_cell(readings[label]) for readings in results.values()]
        for measure in ("loss", "seconds"):
            ratios = (it[label][measure] / it[reference][measure] for it in results.values())
            cells.append(f"{statistics.geometric_mean(ratios):.3f}")
        columns[label] = cells
    return format_table(columns)


def _cell(reading: Reading) -> str:
    covered = f", covers {reading['coverage']:.1%}" if "coverage" in reading else ""
    return f"{reading['loss']:.5g} ({reading['seconds']:.2f} s{covered})"


def main(arguments: list[str]) -> None:
    """Run the contenders in turn on each table, and report."""
    chosen = parse(arguments)
    entrants = {}
    for name in chosen.contenders:
        if find_spec(ENTRANTS[name].module):
            entrants[name] = ENTRANTS[name]
        else:
            print(f"Left out {name}: it is not installed.")
    entrants |= ABLATIONS if chosen.ablation else {}
    if not entrants:
        return
    machine = environment.describe(entrant.module for entrant in entrants.values())
    print(f"{machine['processor']}; SIMD {machine['simd_level']}; threads {chosen.threads}")
    clock = time.process_time if chosen.cpu_time else time.perf_counter
    results: dict[str, dict[str, Reading]] = {}
    for name in tqdm(chosen.workloads, unit="table", leave=False, disable=None):
        splits = read_splits(chosen.data, name, TASKS[name], chosen.rows)[: chosen.splits]
        results[name] = {}
        for label, entrant in entrants.items():
            if entrant.module == "chimeraboost":  # it compiles its kernels on first use
                entrant.measure(splits[0].head(WARM_UP_ROWS), chosen.threads, clock)
            readings = [entrant.measure(data, chosen.threads, clock) for data in splits]
            means = {key: statistics.fmean(it[key] for it in readings) for key in readings[0]}
            results[name][label] = means
        if chosen.json:
            record = {"arguments": arguments, "environment": machine, "results": results}
            chosen.json.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    print(format_results(results))
    print("Losses are log loss or RMSE. The last two rows are geometric means.")


if __name__ == "__main__":
    main(sys.argv[1:])
