"""The Boost estimators on very wide tables, and on tables that many threads share."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from boostcore import BoostClassifier, BoostRegressor
from boostcore.common.handle import record_of
from boostcore.learners.auto import blending, folds
from tests.estimators.test_boost import QUICK, labels, shop
from tests.records import to_bytes

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(2 / np.arange(1, 1101), (180, 1100)).astype(float)
AMOUNTS = COUNTS[:, 1] - COUNTS[:, 4] + RNG.normal(0, 0.1, 180)


def spread(counts):
    """Return the table with its columns 900 apart."""
    cells = sparse.coo_matrix(counts)
    return sparse.csr_matrix((cells.data, (cells.row, cells.col * 900)), (len(counts), 1 << 20))


def test_empty_columns_and_the_layout_leave_a_wide_fit_alone():
    dense = BoostRegressor(**QUICK).fit(COUNTS, AMOUNTS)
    hashed = BoostRegressor(**QUICK).fit(spread(COUNTS), AMOUNTS)
    assert_array_equal(hashed.predict(spread(COUNTS)), dense.predict(COUNTS))
    assert dense.score(COUNTS, AMOUNTS) > 0.7


def test_constraints_follow_the_columns_that_are_kept():
    X = np.roll(COUNTS, 500, axis=1)
    directions = np.where(np.arange(1100) == 504, 1, 0).tolist()
    fitted = BoostRegressor(monotone_constraints=directions, **QUICK).fit(X, AMOUNTS)
    assert (fitted.predict(X + 3 * np.array(directions)) >= fitted.predict(X)).all()


def test_a_heavy_row_keeps_a_column_of_its_own():
    X, y = sparse.eye(40, 2000, format="csr"), np.r_[5.0, np.zeros(39)]
    weights = np.r_[20.0, np.ones(39)]
    fitted = BoostRegressor(**QUICK).fit(X, y, weights, X_val=X, y_val=y)
    assert set(record_of(fitted.model_).trees.nodes["feature"]) == {-1, 0}


def test_a_rare_class_keeps_columns_of_fewer_rows_than_a_leaf():
    rows = np.arange(600)
    X, y = sparse.csr_matrix((np.ones(600), (rows, rows // 4)), (600, 2000)), rows // 4 == 7
    X = sparse.hstack([X, (rows < 40)[:, None].astype(float)], "csr")
    fitted = BoostClassifier(n_estimators=40, min_leaf_size=5).fit(X, y, X_val=X, y_val=y)
    assert 7 in record_of(fitted.model_).trees.nodes["feature"]


def test_a_wide_table_of_zeros_gives_a_constant():
    X = sparse.csr_matrix((180, 2000))
    assert np.ptp(BoostRegressor(**QUICK).fit(X, AMOUNTS).predict(X)) == 0


@pytest.mark.parametrize("kind", ["frame", "array", "classes"])
def test_every_stage_gives_the_same_bytes_when_it_is_divided(kind, monkeypatch):
    monkeypatch.setattr(folds, "THREAD_CELLS", 64)
    monkeypatch.setattr(blending, "THREAD_SCORES", 8)
    X, y = shop(9000 if kind == "array" else 1500)
    X = X.apply(lambda it: pd.factorize(it)[0]).to_numpy(float) if kind == "array" else X
    make, y = (BoostClassifier, labels(y, 20)) if kind == "classes" else (BoostRegressor, y)
    files = {to_bytes(make(n_estimators=8, n_jobs=it).fit(X, y).model_) for it in (1, 16)}
    assert len(files) == 1
