"""Work on tables of very many columns: a few rows of a wide frame, and SHAP values of hashed rows.

Each trial derives its own table from the workload's, so that any dense workload can serve.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from bench.contenders import BOOSTCORE, Contender, Settings
from bench.trials import Sample, Trial, fit_once, seconds_for
from bench.workloads import SEED, Data

CALLS = 5
HASHED_COLUMNS = 2**20
WORDS_PER_FEATURE = 64
EXPLAINED_ROWS = 1_000


def _as_integers(X: np.ndarray) -> Any:
    names = [f"c{number}" for number in range(X.shape[1])]
    return import_module("pandas").DataFrame(np.round(X * 8).astype(np.int64), columns=names)


def _as_mixed(X: np.ndarray) -> Any:
    """Give every tenth column categories, and the others three types of numbers in turn."""
    frame, numbers = _as_integers(X), ("int64", "float64", "float32")
    levels = import_module("pandas").CategoricalDtype(range(-64, 64))
    types = {name: levels if at % 10 == 9 else numbers[at % 3] for at, name in enumerate(frame)}
    return frame.astype(types).copy()


FRAMES: dict[str, Callable[[np.ndarray], Any]] = {
    "integers": _as_integers,
    "nullable": lambda X: _as_integers(X).astype("Int64"),
    "mixed": _as_mixed,
    "arrow": lambda X: import_module("pyarrow").Table.from_pandas(_as_integers(X)),
}


@lru_cache(maxsize=1)
def _as_frames(data: Data, kind: str) -> Data:
    return replace(data, X_train=FRAMES[kind](data.X_train), X_test=FRAMES[kind](data.X_test))


def frame_time(
    contender: Contender, data: Data, settings: Settings, threads: int, *, kind: str, rows: int
) -> Trial:
    """Mean seconds for ``predict_proba`` on a few rows of a frame of one of the `FRAMES`."""
    data = _as_frames(data, kind)
    estimator, loss = fit_once(contender, data, settings, threads)
    table = contender.convert(data).X_test
    batches = [table[start : start + rows] for start in range(0, CALLS * rows, rows)]

    def predict_each() -> None:
        for batch in batches:
            estimator.predict_proba(batch)

    return lambda: Sample(seconds_for(predict_each) / CALLS, loss)


@lru_cache(maxsize=1)
def _as_hashed(data: Data) -> Data:
    """Make a word of each range of each feature, and give the words random columns."""
    n_features = data.X_train.shape[1]
    random = np.random.default_rng(SEED)
    columns = random.choice(HASHED_COLUMNS, (n_features, WORDS_PER_FEATURE), replace=False)

    def hashed(X: np.ndarray) -> Any:
        words = np.clip(X * 8 + WORDS_PER_FEATURE / 2, 0, WORDS_PER_FEATURE - 1).astype(np.intp)
        places = np.sort(columns[np.arange(n_features), words]).ravel()
        parts = np.ones(X.size), places, np.arange(0, X.size + 1, n_features)
        return import_module("scipy.sparse").csr_matrix(parts, (len(X), HASHED_COLUMNS))

    return replace(data, X_train=hashed(data.X_train), X_test=hashed(data.X_test))


def sparse_shap_time(contender: Contender, data: Data, settings: Settings, threads: int) -> Trial:
    """Seconds for the sparse SHAP values of 1,000 hashed rows, from boostcore or LightGBM."""
    data = _as_hashed(data)
    estimator, loss = fit_once(contender, data, settings, threads)
    X = data.X_test[:EXPLAINED_ROWS]

    def explain() -> object:
        if contender is BOOSTCORE:
            return estimator.model_.shap_values(X, sparse=True, n_jobs=threads)
        return estimator.predict(X, pred_contrib=True)

    return lambda: Sample(seconds_for(explain), loss)
