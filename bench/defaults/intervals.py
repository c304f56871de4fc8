"""The coverage of 90% intervals in each segment of synthetic tables whose noise is uneven."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bench.defaults.entrants import COVERAGE, OURS, Results, Run
from bench.report import format_table
from bench.workloads import SEED, Data

SIZES, TEST_ROWS, FEATURES = (1_000, 5_000, 50_000), 40_000, 6
SHOPS, SHOP_SHARES, SHOP_NOISE = np.array(list("abcd")), (0.5, 0.25, 0.15, 0.1), (0.3, 0.6, 1.2, 3)

Noise = Callable[[Any, np.random.Generator], tuple[np.ndarray, np.ndarray]]  # and each's segment


def _flagged(X: Any, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    return random.normal(size=len(X)) * np.where(X["flag"], 3.0, 0.5), X["flag"].to_numpy()


def _by_shop(X: Any, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    shops = np.searchsorted(SHOPS, X["shop"].to_numpy(str))
    return random.normal(size=len(X)) * np.take(SHOP_NOISE, shops), shops


def _growing(X: Any, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    sizes = X["x5"].to_numpy()
    fifths = np.searchsorted(np.quantile(sizes, [0.2, 0.4, 0.6, 0.8]), sizes)
    return random.normal(size=len(X)) * np.exp(0.6 * sizes), fifths


def _skewed(X: Any, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    noise = random.lognormal(sigma=0.8, size=len(X)) * np.where(X["flag"], 3.0, 0.5)
    return noise, X["flag"].to_numpy()


NOISES: dict[str, Noise] = {
    "a flag": _flagged,
    "a category": _by_shop,
    "a number": _growing,
    "a flag, skewed": _skewed,
}


def uneven_table(noise: Noise, rows: int, seed: int = SEED) -> tuple[Data, np.ndarray]:
    """Return a table whose mean ignores the columns that set its noise, and the test segments."""
    import pandas as pd

    random, total = np.random.default_rng(seed), rows + TEST_ROWS
    X = pd.DataFrame(random.normal(size=(total, FEATURES))).add_prefix("x")
    X["flag"], X["shop"] = random.random(total) < 0.15, random.choice(SHOPS, total, p=SHOP_SHARES)
    errors, segments = noise(X, random)
    y = (2 * X["x0"] + np.sin(2 * X["x1"]) + X["x2"] * X["x3"]).to_numpy() + errors
    return Data("regression", X[:rows], y[:rows], X[rows:], y[rows:]), segments[rows:]


def measure(run: Run) -> Results:
    """Return the coverage of the worst and the best segment, and the shares past either end."""
    results: Results = {}
    for name in filter(run.wants, NOISES):
        for rows in [run.rows] if run.rows else SIZES:
            data, segments = uneven_table(NOISES[name], rows)
            low, high = OURS.fit(data, run)[0].predict_interval(data.X_test, COVERAGE).T
            is_covered = (low <= data.y_test) & (data.y_test <= high)
            shares = np.bincount(segments, is_covered) / np.bincount(segments)
            results.setdefault(name, {})[f"{rows:,} rows"] = {
                "least": shares.min(),
                "most": shares.max(),
                "below": np.mean(data.y_test < low),
                "above": np.mean(data.y_test > high),
            }
    return results


def format_results(results: Results) -> str:
    """Lay out the range of the segments' coverage, and the shares below and above all intervals."""
    cell = "{least:.1%} to {most:.1%} ({below:.1%} below, {above:.1%} above)"
    sizes = next(iter(results.values()))
    columns = {size: [cell.format(**it[size]) for it in results.values()] for size in sizes}
    return format_table({"Noise is set by": list(results)} | columns)
