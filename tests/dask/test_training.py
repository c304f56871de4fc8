"""A cluster must give the bytes of one machine's model, however the rows are spread."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import median_absolute_error

import boostcore
from boostcore import callback
from boostcore.dask import XGBClassifier, XGBRegressor
from tests.dask.clusters import count_actors, spread
from tests.data.partitioned_tables import awkward_table, cut, same_bytes, without_form
from tests.data.untidy_file import as_file, untidy_lines

UNEVEN = (0.001, 0.02, 0.02, 0.8, 0.85)  # one partition is tiny, one empty and one most of the rows
SAMPLING = {"subsample": 0.7, "colsample_bytree": 0.9, "colsample_bynode": 0.8, "random_state": 5}
X, Y, WEIGHTS = awkward_table(3000)
NUMBERS = X[["drifting", "narrow", "steps", "late"]].to_numpy()
GRADES = pd.qcut(Y, 3, labels=["low", "middle", "high"]).astype(str)


def twin(estimator):
    """Return the single-machine estimator with the same parameters."""
    return getattr(boostcore, type(estimator).__name__)(**estimator.get_params())


def assert_same_fit(client, estimator, *columns, shares=UNEVEN, n_workers=3):
    expected = twin(estimator).fit(*columns)
    estimator.fit(*spread(client, columns, shares, n_workers))
    assert same_bytes(estimator.model_, expected.model_)
    assert np.array_equal(estimator.intercept_, expected.intercept_)
    assert estimator.feature_importances_.any()


class CountActors(callback.TrainingCallback):
    def __init__(self, client):
        self.client = client

    def after_training(self, model):
        self.count = count_actors(self.client)


@pytest.mark.parametrize("n_workers", [1, 2, 3])
def test_a_large_frame_with_weights_sampling_and_categories(client, n_workers):
    # So many rows get narrow gradient sums, and edges from a sample.
    table, y, weights = awkward_table(170_000)
    columns = table, y > y.median(), weights
    expected = boostcore.XGBClassifier(n_estimators=5, **SAMPLING).fit(*columns)
    lazy, actors = spread(client, columns, UNEVEN, n_workers), CountActors(client)
    fitted = XGBClassifier(n_estimators=5, callbacks=[actors], **SAMPLING).fit(*lazy)
    assert actors.count == n_workers
    assert type(fitted.model_) is boostcore.Model and same_bytes(fitted.model_, expected.model_)
    assert np.array_equal(fitted.predict_proba(lazy[0]).compute(), expected.predict_proba(table))


@pytest.mark.parametrize(
    "parameters",
    [
        {"grow_policy": "lossguide", "max_leaves": 20, "max_depth": 0, "max_bin": 600},
        {"max_depth": 12, "num_parallel_tree": 2, "n_jobs": 2, **SAMPLING},
        {"monotone_constraints": {"steps": 1}, "interaction_constraints": [[0, 2], [1, 4, 5]]},
        {"objective": "count:poisson", "reg_alpha": 1, "gamma": 0.5},
        {"objective": "reg:gamma"},
        {"objective": "reg:tweedie", "tweedie_variance_power": 1.2},
        {"objective": "reg:squaredlogerror"},
    ],
    ids=lambda parameters: str(next(iter(parameters.values()))),
)
def test_regression(client, parameters):
    assert_same_fit(client, XGBRegressor(n_estimators=3, **parameters), X, Y.abs(), WEIGHTS)


def test_tiny_targets_in_several_columns(client):
    y = np.column_stack([Y, Y**2]) * 1e-6
    assert_same_fit(client, XGBRegressor(n_estimators=3), NUMBERS, y)


def test_several_labels(client):
    y = np.column_stack([Y > 2, X["narrow"] > 0])
    assert_same_fit(client, XGBClassifier(n_estimators=3), NUMBERS, y)


def test_declared_categories_and_a_missing_marker(client):
    estimator = XGBRegressor(n_estimators=3, feature_types=["q", "q", "c", "q"], missing=3)
    assert_same_fit(client, estimator, NUMBERS.astype(np.float32), Y.to_numpy())


def test_sparse_blocks_beside_labels_that_are_cut_otherwise(client):
    values = np.nan_to_num(NUMBERS).clip(0)
    table = da.from_array(values, chunks=(700, 3)).rechunk({1: -1}).map_blocks(sparse.csr_matrix)
    fitted = XGBRegressor(n_estimators=3).fit(table, da.from_array(Y.to_numpy(), chunks=1100))
    assert same_bytes(fitted.model_, twin(fitted).fit(sparse.csr_matrix(values), Y).model_)
    assert without_form(fitted.model_) == without_form(twin(fitted).fit(values, Y).model_)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_each_worker_may_hold_one_class_and_one_partition_nothing(client, n_classes):
    labels = GRADES if n_classes == 3 else GRADES == "high"
    order = labels.sort_values(kind="stable").index
    estimator = XGBClassifier(n_estimators=3, scale_pos_weight=3 if n_classes == 2 else 1)
    shares = (1 / 3, 2 / 3, 1)
    assert_same_fit(client, estimator, X.loc[order], labels[order], shares=shares)


def test_a_worker_whose_rows_all_weigh_nothing(client):
    weights = WEIGHTS * (np.arange(3000) >= 1000)
    labels = GRADES.where(weights > 0, "unseen")
    assert_same_fit(client, XGBClassifier(n_estimators=3), X, labels, weights, shares=(0.3, 0.6))


@pytest.mark.parametrize(
    ("kind", "y", "metrics"),
    [
        (XGBRegressor, Y, ["mae", "rmse"]),
        (XGBRegressor, Y, ["rmse", median_absolute_error]),
        (XGBClassifier, Y > 2, ["error", "logloss"]),
        (XGBClassifier, GRADES, ["mlogloss", "aucpr", "auc"]),
    ],
)
def test_validation_and_early_stopping(client, kind, y, metrics, capsys):
    tables = [[cut(it, (0.7, 0.9))[part] for it in (X, y, WEIGHTS)] for part in range(3)]
    # The last validation set leaves one trainer without rows, and has rows where none trains.
    layouts = [((0.3, 0.6), 2), ((0.2, 0.5, 0.7), 2), ((0, 0.5), 3)]
    lazy = [spread(client, table, *layout) for table, layout in zip(tables, layouts, strict=True)]
    estimator = kind(early_stopping_rounds=2, eval_metric=metrics, learning_rate=0.7, max_depth=4)
    results = []
    for fitted, (training, second, last) in ((twin(estimator), tables), (estimator, lazy)):
        fitted.fit(
            *training,
            eval_set=[training[:2], second[:2]],
            sample_weight_eval_set=[None, second[2]],
            X_val=last[0],
            y_val=last[1],
            verbose=1,
        )
        best = fitted.best_iteration, fitted.best_score
        results.append(
            (fitted.evals_result(), best, pickle.dumps(fitted.model_), capsys.readouterr().out)
        )
    assert results[0] == results[1]
    assert estimator.model_.n_rounds < 30 and "validation_2" in results[1][3]


def test_offsets_callbacks_and_continued_training(client):
    offsets = X["drifting"] / 2
    first = boostcore.XGBRegressor(n_estimators=2).fit(X[:2000], Y[:2000])
    rates = callback.LearningRateScheduler(lambda number: 0.5 / (1 + number))
    estimator = XGBRegressor(n_estimators=3, callbacks=[rates], **SAMPLING)
    expected = twin(estimator).fit(X, Y, base_margin=offsets, xgb_model=first)
    table, y, margin = spread(client, (X, Y, offsets), UNEVEN, 3)
    estimator.fit(table, y, base_margin=margin, xgb_model=first)
    assert same_bytes(estimator.model_, expected.model_)
    predictions = estimator.predict(table, base_margin=margin).compute()
    assert np.array_equal(predictions, expected.predict(X, base_margin=offsets))


def test_features_and_labels_of_a_shuffled_frame_stay_together(client):
    frame = pd.DataFrame({"x": np.arange(4000) % 50, "key": np.arange(4000) * 7919 % 4001})
    shuffled = dd.from_pandas(frame.assign(y=frame["x"] * 2.0), 8).shuffle("key", ignore_index=True)
    estimator = XGBRegressor(n_estimators=1, learning_rate=1, reg_lambda=0, max_depth=0)
    estimator.fit(shuffled[["x"]], shuffled["y"])
    assert np.allclose(estimator.predict(frame[["x"]]), frame["x"] * 2)
    assert estimator.score(shuffled[["x"]], shuffled["y"]) == pytest.approx(1)


def test_parquet_files_whose_partitions_have_categories_of_their_own(client, tmp_path):
    X.assign(grade=GRADES).to_parquet(tmp_path / "rows.parquet", row_group_size=700)
    frame = dd.read_parquet(tmp_path / "rows.parquet", split_row_groups=True)
    frame = frame[frame["drifting"] > 1].astype({"late": "Int64", "steps": "category"})
    whole = frame.compute()
    fitted = XGBClassifier(n_estimators=3).fit(frame.drop(columns="grade"), frame["grade"])
    expected = twin(fitted).fit(whole.drop(columns="grade"), whole["grade"])
    assert same_bytes(fitted.model_, expected.model_)
    scored = frame.assign(guess=fitted.predict(frame.drop(columns="grade"))).compute()
    assert np.array_equal(scored["guess"], expected.predict(whole.drop(columns="grade")))


def test_predictions_are_assigned_to_their_own_rows_whatever_the_index(client):
    fitted = XGBRegressor(n_estimators=3).fit(*spread(client, (X, Y), UNEVEN, 2))
    (frame,) = spread(client, (X.set_axis(X.index % 7),), UNEVEN, 3)
    scored = frame.assign(guess=fitted.predict(frame)).compute()
    assert np.array_equal(scored["guess"], fitted.predict(X))


def test_arrays_of_unknown_length(client):
    table, y = da.from_array(NUMBERS, chunks=(700, 2)), da.from_array(Y.to_numpy(), chunks=700)
    fitted = XGBRegressor(n_estimators=3).fit(table[y > 2], y[y > 2])
    expected = twin(fitted).fit(NUMBERS[Y > 2], Y[Y > 2])
    assert np.array_equal(fitted.predict(table[y > 2]).compute(), expected.predict(NUMBERS[Y > 2]))


def test_the_scores_of_each_round_are_printed(client, capsys):
    lazy = spread(client, (X, Y), UNEVEN, 2)
    XGBRegressor(n_estimators=3).fit(*lazy, eval_set=[lazy], verbose=True)
    assert capsys.readouterr().out.count("validation_0-rmse:") == 3


def test_two_fits_share_a_cluster(client):
    lazy = spread(client, (X, Y), UNEVEN, 3)
    estimators = [XGBRegressor(n_estimators=15, max_depth=depth) for depth in (3, 5)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda it: it.fit(*lazy, client=client), estimators, timeout=120))
    assert all(same_bytes(it.model_, twin(it).fit(X, Y).model_) for it in estimators)


@pytest.mark.parametrize("table", [X.set_axis(X.index * 2), NUMBERS], ids=["frame", "array"])
def test_predictions_are_lazy_and_by_partition(client, table):
    lazy, labels = spread(client, (table, GRADES), UNEVEN, 3)
    if isinstance(table, np.ndarray):  # concatenating arrays drops the empty one
        labels = da.from_array(GRADES.to_numpy(object), chunks=500)
    fitted = XGBClassifier(n_estimators=3).fit(lazy, labels)
    expected = twin(fitted).fit(table, GRADES)
    for method in ("predict", "predict_proba", "decision_function", "apply"):
        result = getattr(pickle.loads(pickle.dumps(fitted)), method)(lazy, iteration_range=(0, 2))
        assert dask.is_dask_collection(result) and result.npartitions == lazy.npartitions
        values = result.compute()
        assert np.array_equal(values, getattr(expected, method)(table, iteration_range=(0, 2)))
        assert isinstance(values, np.ndarray) or values.index.equals(table.index)
    assert np.array_equal(fitted.predict(table), expected.predict(table))
    assert fitted.score(lazy, labels) == expected.score(table, GRADES)
    assert clone(fitted).get_params() == fitted.get_params()


def test_the_attribute_client_chooses_the_cluster_and_is_not_copied(client):
    table, y = spread(client, (X, Y), UNEVEN, 2)
    estimator = XGBRegressor(n_estimators=2)
    estimator.client = SimpleNamespace(asynchronous=True)
    with pytest.raises(ValueError, match="not asynchronous"):
        estimator.fit(table, y)
    estimator.client = client
    predictions = estimator.fit(table, y).predict(table).compute()
    assert np.array_equal(predictions, twin(estimator).fit(X, Y).predict(X))
    assert pickle.loads(pickle.dumps(estimator)).client is None and estimator.client is client


def test_wrong_columns_are_refused_before_anything_is_computed(client):
    table, y = spread(client, (X, Y), UNEVEN, 2)
    fitted = XGBRegressor(n_estimators=2).fit(table, y)
    for wrong, message in [
        (table.drop(columns="steps"), "steps"),
        (da.zeros((9, 2)), "2 features"),
        (table["steps"], "1 dimension"),
    ]:
        with pytest.raises(ValueError, match=message):
            fitted.predict(wrong)


def test_the_names_of_xgboost_dask_lead_to_ours():
    with pytest.raises(AttributeError, match="use XGBClassifier"):
        boostcore.dask.DaskXGBClassifier()


def test_warnings_reach_the_client(client):
    table, y = spread(client, (X.assign(code=X["steps"].astype(str) + "M"), Y), UNEVEN, 2)
    with pytest.warns(UserWarning) as caught:
        XGBRegressor(n_estimators=1, gamma=1e9).fit(table, y)
    messages = " ".join(str(it.message) for it in caught)
    assert "looks like numbers" in messages and "gamma=1e+09 blocked every split" in messages


@pytest.mark.parametrize(
    "parameters",
    [
        {"objective": "reg:absoluteerror"},
        {"objective": "survival:cox"},
        {"objective": lambda y, scores: (scores - y, np.ones(len(y)))},
        {"tree_method": "exact"},
        {"booster": "gblinear"},
        {"rate_drop": 0.1},
        {"sampling_method": "gradient_based"},
        {"multi_strategy": "multi_output_tree"},
    ],
)
def test_what_cannot_be_distributed_is_refused_by_name(parameters):
    with pytest.raises(ValueError, match=f"{next(iter(parameters))}.* cannot be distributed"):
        XGBRegressor(**parameters).fit(da.zeros((9, 2)), da.zeros(9))


def test_checkpoints_are_refused_by_name(tmp_path):
    estimator = XGBRegressor(callbacks=[callback.TrainingCheckPoint(tmp_path)])
    with pytest.raises(ValueError, match="TrainingCheckPoint cannot be distributed"):
        estimator.fit(da.zeros((9, 2)), da.zeros(9))


def test_a_validation_label_that_one_worker_does_not_know_is_an_error(client):
    table, y, other = spread(client, (X, GRADES, GRADES.where(Y.index != 2999, "top")), (0.5,), 2)
    with pytest.raises(ValueError, match=r"validation_0.*top"):
        XGBClassifier(n_estimators=2).fit(table, y, eval_set=[(table, other)])


def test_bad_input_is_refused_and_leaves_the_estimator_unfitted(client):
    table, y, gaps, other = spread(client, (X, Y, Y.where(Y.index != 2999), Y[1:]), (0.5,), 2)
    estimator = XGBRegressor(n_estimators=2)
    for arguments, message in [
        ((X, Y), "X is a DataFrame; pass a Dask array or frame"),
        ((table, None), "y is None"),
        ((table, y.repartition(npartitions=1)), "X has 2 partitions but y has 1"),
        ((table, other), "in partition 1 of the training data: .* inconsistent"),
        ((table, y, y * 0), "no rows of positive weight"),
        (spread(client, (X[:0], Y[:0]), (0.5,), 2), "has no rows"),
        ((table, gaps), "y contains NaN"),  # which only one worker notices
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            estimator.fit(*arguments)
    with pytest.raises(TypeError, match=r"validation_0.*pass a Dask array or frame"):
        estimator.fit(table, y, eval_set=[(X, Y)])
    with pytest.raises(ValueError, match="only one class"):
        XGBClassifier().fit(table, y > 99)
    assert not hasattr(estimator, "model_")


def test_partitions_that_were_parsed_apart_give_the_model_of_the_whole_file(client):
    lines, y = untidy_lines(), pd.Series(np.arange(240.0) % 7)
    pieces = [slice(start, start + 60) for start in range(0, 240, 60)]
    frames = [dask.delayed(pd.read_csv(as_file(lines[rows]))) for rows in pieces]
    whole = pd.read_csv(as_file(lines))
    with dask.config.set({"dataframe.convert-string": False}):
        table = dd.from_delayed(frames, whole[:0], verify_meta=False)
    labels = dd.from_delayed([dask.delayed(y[rows]) for rows in pieces], y[:0])
    fitted = XGBRegressor(n_estimators=3).fit(table, labels)
    assert same_bytes(fitted.model_, boostcore.XGBRegressor(n_estimators=3).fit(whole, y).model_)
