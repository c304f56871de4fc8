"""An Elo rating among the published methods of TabArena (Erickson et al., 2025).

The folder ``tabarena`` holds a Parquet file for each table, whose column ``test`` marks the split,
and ``published.csv`` with each ``dataset``, ``problem_type``, ``method`` and ``metric_error``. The
error is 1 - AUC for two classes, log loss for more, and RMSE for numbers.
"""

import statistics
from typing import Any

import numpy as np
from tqdm import tqdm

from bench.defaults.entrants import Entrant, Reading, Results, Run
from bench.report import format_table
from bench.workloads import SEED, Data, read_frame

ANCHOR, ANCHOR_RATING = "RF (default)", 1000
SHOWN = (
    "TA-TABPFN-3 (default)",
    "REALMLP_GPU (tuned + ensemble)",
    "AutoGluon 1.4 (best, 4h)",
    "GBM (tuned + ensemble)",
    "CAT (tuned + ensemble)",
    "CAT (default)",
)
PASSES, RESAMPLES = 120, 200
OURS = "boostcore"


def measure(run: Run) -> Results:
    """Return each table's error by method. The contenders' readings have their costs too."""
    import pandas as pd

    folder, results = run.folder / "tabarena", {}
    published = pd.read_csv(folder / "published.csv")
    names = [it.stem for it in sorted(folder.glob("*.parquet")) if run.wants(it.stem)]
    for name in tqdm(names, unit="table", leave=False, disable=None):
        own = published[published["dataset"] == name]
        X, y = read_frame(folder, name)
        test = X.pop("test").to_numpy()
        data = Data(own["problem_type"].iloc[0], X[~test], y[~test], X[test], y[test])
        errors = zip(own["method"], own["metric_error"], strict=True)
        results[name] = {method: {"loss": error} for method, error in errors}
        results[name] |= {label: _read(it, data, run) for label, it in run.entrants.items()}
    return results


def _read(entrant: Entrant, data: Data, run: Run) -> Reading:
    from sklearn.metrics import log_loss, roc_auc_score

    estimator, data, seconds = entrant.fit(data, run)
    if data.task == "regression":
        error = data.loss(estimator)
    elif data.task == "binary":
        error = 1 - roc_auc_score(data.y_test, estimator.predict_proba(data.X_test)[:, 1])
    else:
        shares = estimator.predict_proba(data.X_test)
        error = log_loss(data.y_test, shares, labels=estimator.classes_)
    return {"loss": error, "seconds": seconds, "cost": 1000 * seconds / len(data.y_train)}


def strengths(errors: np.ndarray) -> np.ndarray:
    """Return Bradley-Terry ratings from errors by table and method. A tie is half a win.

    The method is that of Hunter, "MM Algorithms for Generalized Bradley-Terry Models", 2004.
    """
    own, other = errors[:, :, None], errors[:, None, :]
    wins = (own < other).sum(axis=0) + (own == other).sum(axis=0) / 2
    np.fill_diagonal(wins, 0)
    games, strength = wins + wins.T, np.ones(len(wins))
    for _ in range(PASSES):
        # The small term keeps a method that never wins finite.
        strength = (wins.sum(axis=1) + 1e-3) / (games / np.add.outer(strength, strength)).sum(
            axis=1
        )
    return 400 * np.log10(strength)


def ratings(results: Results, label: str, tables: Any = slice(None)) -> dict[str, float]:
    """Rate one contender among the published methods, on all tables or on those at some places."""
    published = (name for own in results.values() for name, it in own.items() if "cost" not in it)
    methods = [*dict.fromkeys(published), label]
    errors = [[own.get(it, {}).get("loss", np.nan) for it in methods] for own in results.values()]
    points = strengths(np.array(errors)[tables])
    points += ANCHOR_RATING - points[methods.index(ANCHOR)]
    return dict(zip(methods, points.tolist(), strict=True))


def median_cost(results: Results, label: str) -> float:
    """Return the median over the tables of the seconds for 1,000 training rows."""
    return statistics.median(it[label]["cost"] for it in results.values())


def format_results(results: Results) -> str:
    """Lay out the ratings, and the range of each in 90% of the resamples of the tables."""
    draws = np.random.default_rng(SEED).integers(len(results), size=(RESAMPLES, len(results)))
    rated = ratings(results, OURS)
    resampled = [ratings(results, OURS, it) for it in draws]
    shown = sorted({*SHOWN, OURS} & rated.keys(), key=rated.__getitem__, reverse=True)

    def spread(values: list[float]) -> str:
        return "{:.0f} to {:.0f}".format(*np.quantile(values, [0.05, 0.95]))

    table = format_table(
        {
            "Method": shown,
            "Rating": [f"{rated[name]:.0f}" for name in shown],
            "Range": [spread([it[name] for it in resampled]) for name in shown],
            "Our lead": [spread([it[OURS] - it[name] for it in resampled]) for name in shown],
        }
    )
    return f"{table}\nThe median fit takes {median_cost(results, OURS):.2f} s for 1,000 rows."
