"""The data sets: shuffled with a fixed seed, with 80% of the rows to train on.

Synthetic loaders take the number of training rows, and real ones the folder that holds the files::

    data = protein("path/to/data")
    estimator.fit(data.X_train, data.y_train)
    data.loss(estimator)
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from boostcore.objectives.metrics.catalogue import get_metric

SEED = 0
DENSE_FEATURES = 28
DENSE_TERMS_OF_EACH_KIND = 20
CHUNK_ROWS = 16_384
LOSSES = {"regression": "rmse", "binary": "logloss", "multiclass": "mlogloss"}


@dataclass(frozen=True, eq=False)
class Data:
    """Training and held-out rows. Features are a float32 array, a CSR matrix or a frame."""

    task: str
    X_train: Any
    y_train: np.ndarray
    X_test: Any
    y_test: np.ndarray

    def loss(self, estimator: Any) -> float:
        """Return a fitted estimator's held-out RMSE or log loss."""
        predict = estimator.predict if self.task == "regression" else estimator.predict_proba
        predictions = np.asarray(predict(self.X_test), dtype=np.float64)
        if self.task == "binary":
            predictions = predictions[:, 1]
        return get_metric(LOSSES[self.task])(self.y_test, predictions)

    def head(self, rows: int) -> "Data":
        """Keep the first rows of each part, and a training row of any class that they lack."""
        train = np.arange(min(rows, len(self.y_train)))
        if self.task != "regression":
            train = np.union1d(train, np.unique(self.y_train, return_index=True)[1])
        return replace(
            self,
            X_train=take_rows(self.X_train, train),
            y_train=self.y_train[train],
            X_test=self.X_test[:rows],
            y_test=self.y_test[:rows],
        )


def dense(
    rows: int = 1_000_000, test_rows: int | None = None, features: int = DENSE_FEATURES
) -> Data:
    """Standard normal features, with a logistic label from 20 smooth and 20 pairwise terms.

    Features after the first 28 are noise.
    """
    random = np.random.default_rng(SEED)
    # The terms are drawn first, so that every size poses the same problem.
    terms = DENSE_TERMS_OF_EACH_KIND
    single, left, right = random.integers(DENSE_FEATURES, size=(3, terms))
    frequencies = random.uniform(0.5, 2, (terms, 1)).astype(np.float32)
    phases = random.uniform(0, 2 * np.pi, (terms, 1)).astype(np.float32)
    smooth_weights, pair_weights = random.normal(size=(2, terms, 1)).astype(np.float32)

    total = rows + (test_rows or rows // 4)
    X = random.standard_normal((total, features), dtype=np.float32)
    logits = random.logistic(size=total)
    for start in range(0, total, CHUNK_ROWS):
        columns = X[start : start + CHUNK_ROWS].T.copy()
        smooth = smooth_weights * np.sin(frequencies * columns[single] + phases)
        pairwise = pair_weights * columns[left] * columns[right]
        logits[start : start + CHUNK_ROWS] += 0.4 * smooth.sum(axis=0) + 0.3 * pairwise.sum(axis=0)
    y = (logits > 0).astype(np.int32)
    return Data("binary", X[:rows], y[:rows], X[rows:], y[rows:])


def sparse(rows: int = 100_000, entries_per_row: int = 20, features: int = 1_000) -> Data:
    """Positive values scattered at random, with a logistic label that is linear in them."""
    from scipy.sparse import csr_matrix

    random = np.random.default_rng(SEED)
    # A few features carry most of the signal, as words do.
    coefficients = random.standard_t(2, size=features)
    total = rows + rows // 4
    # One entry in each band of columns keeps a row's indices distinct and sorted.
    band = features // entries_per_row
    columns = random.integers(band, size=(total, entries_per_row))
    columns += band * np.arange(entries_per_row)
    values = random.uniform(0.5, 1.5, columns.shape).astype(np.float32)
    logits = (values * coefficients[columns]).sum(axis=1)
    y = ((logits - np.median(logits)) / 2 + random.logistic(size=total) > 0).astype(np.int32)
    starts = np.arange(total + 1) * entries_per_row
    X = csr_matrix((values.ravel(), columns.ravel(), starts), shape=(total, features))
    return Data("binary", X[:rows], y[:rows], X[rows:], y[rows:])


def covertype(folder: Path | str) -> Data:
    """464,809 x 54, of which 44 columns are one-hot; 7 classes."""
    return shuffle_and_split("multiclass", *_read_array(folder, "covertype"))


def flights(folder: Path | str) -> Data:
    """262,816 x 22, a frame with missing values and 5 category columns; 2 classes."""
    return shuffle_and_split("binary", *read_frame(folder, "flights"))


def fashion_mnist(folder: Path | str) -> Data:
    """20,000 x 784 pixels; 10 classes."""
    return shuffle_and_split("multiclass", *_read_array(folder, "fashion_mnist"), rows=25_000)


def banking77(folder: Path | str) -> Data:
    """10,466 x 10,292 sparse word counts; 77 classes."""
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(Path(folder, "banking77.svm.gz"), dtype=np.float32, zero_based=True)
    return shuffle_and_split("multiclass", X, y.astype(np.int32))


def higgs_small(folder: Path | str) -> Data:
    """6,000 x 28; 2 classes."""
    return shuffle_and_split("binary", *_read_array(folder, "higgs_small"))


def protein(folder: Path | str) -> Data:
    """36,584 x 9; regression."""
    return shuffle_and_split("regression", *_read_array(folder, "protein"))


def concrete(folder: Path | str) -> Data:
    """824 x 8; regression."""
    return shuffle_and_split("regression", *_read_array(folder, "concrete"))


@dataclass(frozen=True)
class Synthetic:
    """Data that is made on demand, with this many training rows."""

    make: Callable[[int], Data]
    rows: int

    def load(self, scale: float) -> Data:
        """Make a share of the rows."""
        return self.make(_scaled(self.rows, scale))


@dataclass(frozen=True)
class Real:
    """Data that is read from a folder."""

    read: Callable[[Path], Data]

    def load(self, scale: float, folder: Path) -> Data:
        """Read a share of the rows."""
        data = self.read(folder)
        return data if scale == 1 else data.head(_scaled(len(data.y_train), scale))


def _scaled(rows: int, scale: float) -> int:
    # Fewer rows than this might hold a single class.
    return max(100, round(rows * scale))


def read_frame(folder: Path | str, name: str) -> tuple[Any, np.ndarray]:
    """Read a Parquet table as its features and its target."""
    import pandas as pd

    frame = pd.read_parquet(Path(folder, f"{name}.parquet"))
    return frame.drop(columns="target"), frame["target"].to_numpy()


def _read_array(folder: Path | str, name: str) -> tuple[np.ndarray, np.ndarray]:
    frame, y = read_frame(folder, name)
    return np.ascontiguousarray(frame.to_numpy(np.float32)), y


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """Select rows of an array, a sparse matrix or a frame by position."""
    return X.iloc[rows].reset_index(drop=True) if hasattr(X, "iloc") else X[rows]


def shuffle_and_split(task: str, X: Any, y: np.ndarray, rows: int | None = None) -> Data:
    """Shuffle a table, keep at most ``rows`` rows, and hold out a fifth of them."""
    order = np.random.default_rng(SEED).permutation(len(y))[:rows]
    train, test = np.split(order, [len(order) * 4 // 5])
    return Data(task, take_rows(X, train), y[train], take_rows(X, test), y[test])
