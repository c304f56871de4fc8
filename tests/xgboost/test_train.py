import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xgboost

from boostcore import Dataset, XGBRegressor, train
from boostcore.training import progress
from tests.records import without_card

RNG = np.random.default_rng(0)
X = RNG.integers(0, 12, (600, 4)).astype(np.float32)
SIGNAL = X[:, 0] - X[:, 1] + RNG.normal(size=600) * 3
SHARES = 1 / (1 + np.exp(-SIGNAL / 4))
CODES = np.digitize(SIGNAL, [-3, 3])
WEIGHTS = RNG.uniform(0.5, 2, 600)


@pytest.mark.parametrize(
    ("params", "y"),
    [
        ({"eta": 0.2, "lambda": 3, "alpha": 1, "min_split_loss": 2, "nthread": 1}, SIGNAL),
        ({"objective": "reg:logistic"}, SHARES),
        ({"objective": "binary:logistic", "base_score": 0.2}, SIGNAL > 0),
        ({"objective": "binary:logitraw", "base_score": 0.2}, SIGNAL > 0),
        ({"objective": "multi:softprob", "num_class": 3}, CODES),
        ({"objective": "multi:softprob", "num_class": 3, "base_score": [0.1, 0.5, 0.4]}, CODES),
        ({"objective": "multi:softprob", "num_class": 5}, 2 * CODES),
    ],
)
def test_predictions_equal_xgboosts(params, y):
    params = {"max_depth": 3, "nthread": 1, **params}
    rows = xgboost.DMatrix(X, y, weight=WEIGHTS)
    ours = train(params, Dataset(X, y, weight=WEIGHTS))
    assert ours.n_rounds == 10
    np.testing.assert_allclose(
        ours.predict(X), xgboost.train(params, rows).predict(rows), atol=2e-5
    )


def test_train_and_the_estimator_give_one_model():
    plain = train({"subsample": 0.5, "seed": 3}, Dataset(X, SIGNAL), 7)
    estimator = XGBRegressor(n_estimators=7, subsample=0.5, random_state=3).fit(X, SIGNAL)
    assert without_card(plain) == without_card(estimator.model_)


def test_more_rounds_leave_the_earlier_ones_as_they_were():
    params, rows = {"subsample": 0.5, "colsample_bynode": 0.5}, Dataset(X, SIGNAL)
    longer = train(params, rows, 9).predict(X, rounds=(0, 4))
    np.testing.assert_array_equal(longer, train(params, rows, 4).predict(X))


@pytest.mark.parametrize(
    ("objective", "labels", "codes"),
    [
        ("binary:logistic", [-1, 1], CODES % 2),
        ("binary:logistic", ["no", "yes"], CODES % 2),
        ("multi:softmax", [0, 2, 5], CODES),
        ("multi:softprob", ["a", "b", "c"], CODES),
    ],
)
def test_other_labels_are_classes(objective, labels, codes):
    model = train({"objective": objective}, Dataset(X, np.array(labels)[codes]))
    assert model.classes.tolist() == labels
    coded = train({"objective": objective}, Dataset(X, codes))
    np.testing.assert_array_equal(model.predict(X), coded.predict(X))


@pytest.mark.parametrize(
    ("params", "y", "message"),
    [
        ({"objective": "binary:logistic"}, SHARES + 1, "needs 0 to 1"),
        ({"objective": "binary:logistic"}, CODES, "3 classes.*multi:softprob"),
        ({"objective": "multi:softprob", "num_class": 2}, CODES, "num_class is 2, but y has 3"),
        ({"objective": "multi:softprob", "num_class": 3}, SHARES, "whole numbers"),
        ({"objective": "multi:softprob"}, SHARES, "class labels"),
        ({"objective": "binary:logistic", "base_score": 1}, SHARES, "strictly between"),
        ({"base_score": [1, 2]}, SIGNAL, "2 values"),
        ({"num_class": 3}, SIGNAL, "num_class=3 has no effect"),
        ({"scale_pos_weight": 3, "objective": "reg:absoluteerror"}, SIGNAL, "=3.0 has no effect"),
        ({"n_estimators": 5}, SIGNAL, "num_boost_round"),
        ({"eta": 0.1, "learning_rate": 0.2}, SIGNAL, "same parameter"),
        ({}, SIGNAL * 1e200, "too large"),
        ({}, None, "target y is None"),
    ],
)
def test_labels_and_parameters_that_do_not_suit_are_refused(params, y, message):
    with pytest.raises(ValueError, match=message):
        train(params, Dataset(X, y))


def test_malformed_arguments_are_refused():
    rows = Dataset(X, SIGNAL)
    with pytest.raises(TypeError, match=r"boostcore\.Dataset"):
        train({}, X)
    with pytest.raises(TypeError, match="params must be"):
        train(rows, {})
    with pytest.raises(TypeError, match="pairs"):
        train({}, rows, evals=[rows])
    with pytest.raises(TypeError, match="Did you mean 'num_boost_round'"):
        train({}, rows, num_boost_rounds=3)
    with pytest.raises(ValueError, match="two sets named"):
        train({}, rows, evals=[(rows, "a"), (rows, "a")])
    with pytest.raises(TypeError, match="obj is a str; pass a function"):
        train({}, rows, obj="reg:gamma")
    with pytest.raises(ValueError, match="needs validation data"):
        train({}, rows, early_stopping_rounds=2)


def test_early_stopping_follows_the_last_metric_on_the_last_set():
    training, held_out = Dataset(X[:300], SIGNAL[:300]), Dataset(X[300:], SIGNAL[300:])
    params = [("eval_metric", "rmse"), ("eval_metric", "mae")]
    evals, history = [(training, "train"), (held_out, "test")], {"stale": {}}
    model = train(params, training, 99, evals, early_stopping_rounds=3, evals_result=history)
    assert list(history) == ["train", "test"] and list(history["test"]) == ["rmse", "mae"]
    assert (
        model.n_rounds == np.argmin(history["test"]["mae"]) + 1 == len(history["test"]["mae"]) - 3
    )
    assert train(params, training, 99, evals, early_stopping_rounds=3, maximize=True).n_rounds == 1


def test_threads_may_share_a_dataset():
    rows = Dataset(X, SIGNAL)

    def fit(max_bin):
        return pickle.dumps(train({"max_bin": max_bin, "nthread": 1}, rows, 5))

    bins = [3, 4, 5, 6, 7] * 2
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fit, bins)) == list(map(fit, bins))


def test_a_build_without_openmp_warns_once(monkeypatch):
    monkeypatch.setattr(progress, "has_openmp", lambda: False)
    progress.warn_once_if_serial.cache_clear()
    with pytest.warns(UserWarning, match="without OpenMP") as caught:
        for _ in range(2):
            train({}, Dataset(X, SIGNAL), 1)
    assert [warning.filename for warning in caught] == [__file__]


def test_the_former_name_of_the_squared_error_is_taken():
    X, y = [[0.0], [1.0]], [0.0, 4.0]
    model = train({"objective": "reg:linear"}, Dataset(X, y))
    regressor = XGBRegressor(objective="reg:linear", n_estimators=10).fit(X, y)
    assert model.objective == regressor.model_.objective == "reg:squarederror"
    assert model.predict(X).tolist() == regressor.predict(X).tolist()


def test_arguments_of_dmatrix_and_booster_get_their_remedy():
    X, y = [[0.0], [1.0]], [0.0, 4.0]
    with pytest.raises(ValueError, match=r"feature_names=.* Name them in a frame"):
        Dataset(X, y, feature_names=["size"])
    with pytest.raises(TypeError, match=r"keyword argument 'weights'\. Did you mean 'weight'"):
        Dataset(X, y, weights=[1, 2])
    with pytest.raises(ValueError, match=r"output_margin=True .* Use raw"):
        train({}, Dataset(X, y)).predict(X, output_margin=True)


def test_arguments_of_dmatrix_and_booster_that_ask_for_nothing_are_accepted():
    X, y = [[0.0], [1.0]], [0.0, 1.0]
    model = train({}, Dataset(X, y, feature_weights=None, silent=False))
    assert (model.predict(X, output_margin=False, pred_leaf=False) == model.predict(X)).all()
