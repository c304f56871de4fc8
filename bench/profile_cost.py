"""What a model's card costs: in the fit, at the first save, in the file, and in a check.

    python -m bench.profile_cost --data DIR

A fit varies by more than the card costs, so its part is timed by itself: the time in the calls that
sample the rows and record the settings, within a whole fit.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import boostcore
from bench import workloads
from bench.report import format_table
from bench.trials import seconds_for
from boostcore.common.handle import record_of
from boostcore.model import storage
from boostcore.model.card.card import BLANK

REPEATS, CHECKED_ROWS = 5, 500
REAL = "covertype", "flights", "fashion_mnist", "banking77", "protein", "concrete"
ROUNDS = {"covertype": 30, "fashion_mnist": 10, "banking77": 20}  # Others take the default, 100.
TIMED = "boostcore.data.source.sample_of", "boostcore.xgboost.fitting.card_of_fit"


def share_of_fit(fit: Callable[[], Any]) -> tuple[float, float]:
    """Return the seconds of a fit, and the share of them that made the card."""
    spent: list[float] = []

    def timed(function: Callable[..., Any], *arguments: Any) -> Any:
        began = time.perf_counter()
        result = function(*arguments)
        spent.append(time.perf_counter() - began)
        return result

    with ExitStack() as patches:
        for name in TIMED:
            patch = mock.patch(name)
            patches.enter_context(mock.patch(name, partial(timed, patch.get_original()[0])))
        seconds = seconds_for(fit)
    assert len(spent) == len(TIMED)
    return seconds, sum(spent) / seconds


def measure(data: workloads.Data, n_rounds: int) -> list[str]:
    """Return the cells of one workload's line."""
    kind = boostcore.XGBRegressor if data.task == "regression" else boostcore.XGBClassifier
    estimator, readings = kind(n_estimators=n_rounds), []
    for _ in range(REPEATS):
        seconds, share = share_of_fit(partial(estimator.fit, data.X_train, data.y_train))
        model, batch = estimator.model_, data.X_test[:CHECKED_ROWS]
        saves = seconds_for(model.to_bytes) - seconds_for(model.to_bytes)
        readings.append((seconds, share, saves, seconds_for(partial(model.check, batch))))
    seconds, share, saves, checks = map(statistics.median, zip(*readings, strict=True))
    size = len(model.to_bytes()) - len(storage.to_bytes(record_of(model).with_card(BLANK)))
    times = (f"{1e3 * it:,.1f} ms" for it in (saves, checks))
    return [f"{seconds:.3g} s", f"{share:.2%}", next(times), f"{size / 1e3:.0f} kB", next(times)]


def main() -> None:
    """Print a line for each workload."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the synthetic workload")
    options = parser.parse_args()
    lines = [["dense", *measure(workloads.dense(options.rows), 100)]]
    for name in REAL if options.data else ():
        lines.append(
            [name, *measure(getattr(workloads, name)(options.data), ROUNDS.get(name, 100))]
        )
    headings = (
        "Workload",
        "Fit",
        "Of which the card",
        "Added to the first save",
        "Added to the file",
    )
    columns = zip(
        (*headings, f"Checking {CHECKED_ROWS} rows"), zip(*lines, strict=True), strict=True
    )
    print(format_table({heading: list(cells) for heading, cells in columns}))


if __name__ == "__main__":
    main()
