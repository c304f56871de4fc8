"""The tables on which defaults meet: at most 50,000 shuffled rows, a quarter of them held out."""

from pathlib import Path

import numpy as np

from bench.workloads import SEED, Data, _read_frame, _take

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


def read_splits(folder: Path | str, name: str, task: str, rows: int = MOST_ROWS) -> list[Data]:
    """Return one split of a table, or several of a small one. Classes are stratified."""
    from sklearn.model_selection import train_test_split

    X, y = _read_frame(folder, name)
    order = np.random.RandomState(SEED).permutation(len(y))[:rows]  # as DataFrame.sample draws
    strata = None if task == "regression" else y[order]
    splits = [
        train_test_split(order, test_size=0.25, random_state=seed, stratify=strata)
        for seed in range(SMALL_SPLITS if len(order) <= SMALL_ROWS else 1)
    ]
    return [
        Data(task, _take(X, train), y[train], _take(X, test), y[test]) for train, test in splits
    ]
