"""Held-out loss and fit time on eleven clean real tables, and on a million synthetic rows."""

import statistics
from pathlib import Path

import numpy as np
from tqdm import tqdm

from bench.defaults.entrants import Reading, Results, Run
from bench.report import format_table
from bench.workloads import SEED, Data, dense, read_frame, take_rows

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
MOST_ROWS, DENSE_ROWS = 50_000, 1_000_000
# One split of a table as small as this says too little.
SMALL_ROWS, SMALL_SPLITS = 10_000, 3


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


def measure(run: Run) -> Results:
    """Run the contenders in turn on each of the eleven tables."""
    results = {}
    for name in tqdm(list(filter(run.wants, TASKS)), unit="table", leave=False, disable=None):
        splits = read_splits(run.folder, name, TASKS[name], run.rows or MOST_ROWS)
        results[name] = compare(splits[: run.splits], run)
    return results


def measure_large(run: Run) -> Results:
    """Run them on the dense workload."""
    return {"dense": compare([dense(run.rows or DENSE_ROWS)], run)}


def compare(splits: list[Data], run: Run) -> dict[str, Reading]:
    """Return each contender's mean reading on these splits of a table."""
    means = {}
    for label, entrant in run.entrants.items():
        readings = [entrant.measure(data, run) for data in splits]
        means[label] = {key: statistics.fmean(it[key] for it in readings) for key in readings[0]}
    return means


def mean_ratio(results: Results, label: str, reference: str, key: str = "loss") -> float:
    """Return the geometric mean of one contender's readings over another's."""
    return statistics.geometric_mean(it[label][key] / it[reference][key] for it in results.values())


def format_results(results: Results) -> str:
    """Lay out readings by table and contender. Ratios are geometric means, to the first."""
    reference, *_ = labels = list(first := next(iter(results.values())))
    means = {"loss": f"loss / {reference}'s", "seconds": f"fit time / {reference}'s"}
    means = {key: title for key, title in means.items() if key in first[reference]}
    columns = {"Data set": [*results, *means.values()]}
    for label in labels:
        columns[label] = [_cell(readings[label]) for readings in results.values()]
        columns[label] += [f"{mean_ratio(results, label, reference, key):.3f}" for key in means]
    return format_table(columns)


def _cell(reading: Reading) -> str:
    covered = f", covers {reading['coverage']:.1%}" if "coverage" in reading else ""
    cost = f" ({reading['seconds']:.2f} s{covered})" if "seconds" in reading else ""
    return f"{reading['loss']:.5g}{cost}"
