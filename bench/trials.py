"""What can be measured. Each function prepares a contender and returns one repeatable trial."""

import gc
import pickle
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import lru_cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

from bench.contenders import Contender, Settings
from bench.workloads import Data

# Idle OpenMP threads spin for up to 0.2 s, on cores that the next library needs.
SETTLE_SECONDS = 0.25
WARM_UP_ROWS = 500
SINGLE_ROWS = 2_000
PROCESS_STATUS = Path("/proc/self/status")


class Sample(NamedTuple):
    """One reading, and the held-out loss of the model that gave it."""

    value: float
    loss: float


Trial = Callable[[], Sample]


def fit_time(contender: Contender, data: Data, settings: Settings, threads: int) -> Trial:
    """Seconds for a whole ``fit``."""
    _warm_up(contender, data, settings, threads)
    data = contender.convert(data)

    def trial() -> Sample:
        estimator = contender.build(data, settings, threads)
        seconds = seconds_for(lambda: estimator.fit(data.X_train, data.y_train))
        return Sample(seconds, data.loss(estimator))

    return trial


def batch_time(contender: Contender, data: Data, settings: Settings, threads: int) -> Trial:
    """Seconds for ``predict_proba`` on all the held-out rows."""
    estimator, loss = fit_once(contender, data, settings, threads)
    X = contender.convert(data).X_test
    return lambda: Sample(seconds_for(lambda: estimator.predict_proba(X)), loss)


def one_row_time(contender: Contender, data: Data, settings: Settings, threads: int) -> Trial:
    """Mean seconds for one row, through a peer's fastest call or our ``predict_proba``."""
    estimator, loss = fit_once(contender, data, settings, threads)
    # The processor would learn every branch of a single row that was repeated.
    predict, rows = contender.one_row(estimator, data.X_test[:SINGLE_ROWS])
    predict(rows[0])

    def predict_each() -> None:
        for row in rows:
            predict(row)

    return lambda: Sample(seconds_for(predict_each) / len(rows), loss)


def peak_memory(contender: Contender, data: Data, settings: Settings, threads: int) -> Trial:
    """Peak resident memory that ``fit`` adds in a fresh process, over the size of its input."""

    def trial() -> Sample:
        with tempfile.TemporaryDirectory() as folder:
            # From a file, protocol 5 loads arrays with no passing copy, which would raise the peak.
            path = Path(folder, "data.pickle")
            with path.open("wb") as file:
                pickle.dump(contender.convert(data), file, protocol=5)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                return pool.submit(_memory_of_fit, contender, path, settings, threads).result()

    return trial


def _memory_of_fit(contender: Contender, path: Path, settings: Settings, threads: int) -> Sample:
    with path.open("rb") as file:
        data = pickle.load(file)
    _warm_up(contender, data, settings, threads)
    estimator = contender.build(data, settings, threads)
    before = _status_bytes("VmRSS")
    estimator.fit(data.X_train, data.y_train)
    # getrusage would not do: its peak starts from that of the parent process.
    added = _status_bytes("VmHWM") - before
    return Sample(added / data.X_train.nbytes, data.loss(estimator))


def _status_bytes(field: str) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s+(\d+) kB", PROCESS_STATUS.read_text())
    return 1024 * int(kibibytes)


def seconds_for(action: Callable[[], object]) -> float:
    """Time an action, once garbage is collected and the threads of earlier work are idle."""
    gc.collect()
    time.sleep(SETTLE_SECONDS)
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _warm_up(contender: Contender, data: Data, settings: Settings, threads: int) -> None:
    """Keep a library's lazy imports and first-call work out of the reading."""
    few = contender.convert(data.head(WARM_UP_ROWS))
    contender.build(few, replace(settings, rounds=1), threads).fit(few.X_train, few.y_train)


@lru_cache(maxsize=8)
def fit_once(
    contender: Contender, data: Data, settings: Settings, threads: int
) -> tuple[Any, float]:
    """Return a fitted estimator and its loss, cached for all trials that only use the model.

    Computing the loss also warms the predictor up.
    """
    data = contender.convert(data)
    estimator = contender.build(data, settings, threads).fit(data.X_train, data.y_train)
    return estimator, data.loss(estimator)
