import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.metrics import ndcg_score
from sklearn.model_selection import GridSearchCV, GroupKFold

from boostcore import Dataset, XGBRanker, train
from boostcore.callback import TrainingCheckPoint

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(900, 4))
QID = np.arange(900) // 30
y = np.digitize(X[:, 0] - X[:, 1] + RANDOM.normal(size=900), [0, 1, 2])
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(qid=QID)


def fit(*data, **arguments):
    return XGBRanker(n_estimators=5).fit(*(data or (X, y)), **arguments)


def test_every_way_to_name_the_queries_gives_one_model():
    expected = train({"objective": "rank:ndcg"}, Dataset(X, y, qid=QID), 5).predict(X)
    # The queries take turns, and each keeps the order of its rows.
    mixed = np.argsort(np.arange(900) % 30, kind="stable")
    for ranker in (
        fit(qid=QID),
        fit(group=[30] * 30),
        fit(qid=pd.Series([f"query {number}" for number in QID])),
        fit(X[mixed], y[mixed], qid=-QID[mixed]),
        fit(qid=QID, sample_weight=np.full(30, 4.0)),
    ):
        np.testing.assert_allclose(ranker.predict(X), expected, atol=1e-12)
    from_frame = fit(FRAME, y)
    assert list(from_frame.feature_names_in_) == list("abcd")
    for frame in (FRAME, FRAME.drop(columns="qid")):
        np.testing.assert_array_equal(from_frame.predict(frame), expected)


def test_polars_and_arrow_frames_may_hold_the_queries():
    for frame in (pl.from_pandas(FRAME), pa.Table.from_pandas(FRAME)):
        np.testing.assert_array_equal(fit(frame, y).predict(frame), fit(qid=QID).predict(X))


def test_a_custom_metric_scores_each_query_alone():
    def top_grade(y_true, y_score):
        return y_true[y_score.argmax()]

    weights, mixed = 1.0 + np.arange(30) % 4, np.argsort(np.arange(900) % 30, kind="stable")
    held_out = {"X_val": X[mixed], "y_val": y[mixed], "qid_val": QID[mixed]}
    ranker = XGBRanker(n_estimators=2, eval_metric=top_grade)
    ranker.fit(X, y, qid=QID, sample_weight_val=weights, **held_out)
    tops = y.reshape(30, 30)[np.arange(30), ranker.predict(X).reshape(30, 30).argmax(axis=1)]
    recorded = ranker.evals_result()["validation_0"]["top_grade"][-1]
    assert recorded == pytest.approx(np.average(tops, weights=weights))


def test_a_query_of_weight_0_is_as_if_removed():
    weighted = fit(qid=QID, sample_weight=np.arange(30) < 20)
    np.testing.assert_allclose(weighted.predict(X), fit(X[:600], y[:600], qid=QID[:600]).predict(X))


def test_early_stopping_seeks_a_high_score():
    ranker = XGBRanker(early_stopping_rounds=3, eval_metric="ndcg@5")
    ranker.fit(
        X[:600], y[:600], qid=QID[:600], eval_set=[(X[600:], y[600:])], eval_group=[[30] * 10]
    )
    history = ranker.evals_result()["validation_0"]["ndcg@5"]
    assert ranker.best_score == max(history) > 0.6
    assert len(history) == ranker.best_iteration + 4


def test_it_scores_and_searches_with_a_qid_column():
    ranker = XGBRanker(n_estimators=30, max_depth=8, ndcg_exp_gain=False).fit(FRAME[:600], y[:600])
    # scikit-learn averages over ties, of which deep trees leave next to none.
    expected = ndcg_score(y[600:].reshape(10, 30), ranker.predict(FRAME[600:]).reshape(10, 30))
    assert ranker.score(FRAME[600:], y[600:]) == pytest.approx(expected, abs=1e-3)
    search = GridSearchCV(clone(ranker), {"n_estimators": [0, 5]}, cv=GroupKFold(2))
    assert search.fit(FRAME, y, groups=QID).best_params_ == {"n_estimators": 5}


def test_it_survives_pickling_and_xgboosts_format(tmp_path):
    import xgboost

    ranker, path = fit(qid=QID), tmp_path / "model.json"
    ranker.save_model(path)
    ours, theirs = XGBRanker(), xgboost.Booster(model_file=path)
    ours.load_model(path)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ranker)).predict(X), ranker.predict(X))
    for predictions in (ours.predict(X), theirs.inplace_predict(X)):
        np.testing.assert_allclose(predictions, ranker.predict(X), atol=1e-5)


def test_a_checkpoint_belongs_to_its_queries(tmp_path):
    ranker = XGBRanker(n_estimators=2, callbacks=[TrainingCheckPoint(tmp_path)])
    ranker.fit(X, y, qid=QID, X_val=X, y_val=y, qid_val=QID)
    with pytest.raises(ValueError, match="differs in the validation data"):
        ranker.fit(X, y, qid=QID, X_val=X, y_val=y, qid_val=QID // 2)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (fit, "qid or group"),
        (lambda: fit(FRAME, y, qid=QID), "give only one"),
        (lambda: fit(qid=QID, eval_set=[(X, y)]), "validation_0.*eval_qid"),
        (lambda: fit(qid=QID, eval_set=[(X, y)], eval_qid=QID), "an entry for each"),
        (lambda: fit(qid=QID, qid_val=QID), "needs X_val"),
        (lambda: fit(qid=QID).score(X, y), "qid"),
        (lambda: XGBRanker(objective="reg:squarederror").fit(X, y, qid=QID), "rank:ndcg"),
        (lambda: XGBRanker(objective="reg:squarederror").fit(X, y), "objective is"),
    ],
)
def test_misuse_is_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
