"""Inputs on which boosting libraries are known to give wrong answers in silence."""

import decimal
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import boostcore
from boostcore import XGBClassifier, XGBRegressor

pytestmark = pytest.mark.filterwarnings("error", "ignore:boostcore was built without OpenMP")

ONE_EXACT_TREE = {"n_estimators": 1, "learning_rate": 1, "reg_lambda": 0, "min_child_weight": 0}


def regress(X, y, sample_weight=None, **parameters):
    return XGBRegressor(**{"n_estimators": 8, **parameters}).fit(X, y, sample_weight)


@pytest.fixture
def reload(tmp_path):
    def through_a_file(estimator):
        estimator.model_.save(tmp_path / "model")
        return boostcore.load(tmp_path / "model")

    return through_a_file


@pytest.fixture
def towns():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 6, 300)
    names = np.array(["Oslo", "Bern", "Rome", "Lima", "Kyiv", None], dtype=object)[codes]
    table = pd.DataFrame({"town": names, "size": rng.integers(0, 9, 300)})
    return table, codes**2 + table["size"].to_numpy() + rng.normal(size=300)


def test_categories_match_by_value_in_validation_and_after_loading(towns, reload):
    table, y = towns
    rows = table["town"].isin(["Rome", "Oslo"])
    fewer = table[rows].astype({"town": pd.CategoricalDtype(["Rome", "Oslo"])})
    regressor = XGBRegressor(n_estimators=8)
    regressor.fit(table.astype({"town": "category"}), y, X_val=fewer, y_val=y[rows])
    expected = regress(table, y).predict(table)[rows]
    assert_array_equal(reload(regressor).predict(fewer), expected)
    score = regressor.evals_result()["validation_0"]["rmse"][-1]
    assert score == pytest.approx(np.sqrt(np.mean((expected - y[rows]) ** 2)))


def test_an_unseen_category_and_every_spelling_of_nothing_are_missing(towns):
    regressor = regress(*towns)
    cells = ["Paris", None, np.nan, pd.NA]
    batches = [pd.DataFrame({"town": [cell], "size": [3]}) for cell in cells]
    assert len({regressor.predict(batch)[0] for batch in batches}) == 1


def test_columns_match_by_name(towns):
    table, y = towns
    regressor = regress(table, y)
    shuffled = table.assign(extra=1)[["extra", "size", "town"]]
    assert_array_equal(regressor.predict(shuffled), regressor.predict(table))
    assert_array_equal(regressor.predict(pl.from_pandas(shuffled)), regressor.predict(table))
    with pytest.raises(ValueError, match="'town'"):
        regressor.predict(table[["size"]])
    with pytest.raises(ValueError, match=r"'size'.*'big'"):
        regressor.predict(table.assign(size="big"))


def test_any_column_name_survives(problem, reload):
    X, y = problem()
    names = ("a[0]<1", 'b,"$', "line\nbreak", "年龄", 7)
    assert reload(regress(pd.DataFrame(X, columns=names), y)).feature_names == names


@pytest.mark.parametrize(
    "convert",
    [
        lambda column: column.astype("Int64"),
        lambda column: column.astype("int64[pyarrow]"),
        lambda column: column.map(decimal.Decimal, na_action="ignore"),
        lambda column: pd.to_datetime(column, unit="s", utc=True).dt.tz_convert("Etc/GMT-9"),
        lambda column: pd.to_timedelta(column, unit="s"),
    ],
)
def test_column_types_give_the_model_of_their_values(problem, convert):
    X, y = problem(missing=0.1)
    table = pd.DataFrame(X, dtype=float).apply(convert)
    assert_array_equal(regress(table, y).predict(table), regress(X, y).predict(X))


@pytest.mark.parametrize("labels", [["no", "yes"], [-1, 1], [False, True], [0, 2, 5], [1.0, 2.0]])
def test_labels_come_back_in_their_own_type(problem, reload, labels):
    X, codes = problem(len(labels))
    y = np.array(labels)[codes]
    classifier = XGBClassifier(n_estimators=5).fit(X, y, eval_set=[(X[:9], y[:9])])
    expected = np.array(labels)[XGBClassifier(n_estimators=5).fit(X, codes).predict(X)]
    assert_array_equal(classifier.predict(X), expected, strict=True)
    assert_array_equal(reload(classifier).classes, np.array(labels), strict=True)


@pytest.mark.parametrize("objective", ["binary:logitraw", "reg:logistic", "multi:softmax"])
def test_two_classes_have_real_probabilities_and_logits(problem, objective):
    X, y = problem(2)
    classifier = XGBClassifier(n_estimators=5, objective=objective, num_class=2).fit(X, y)
    probabilities = classifier.predict_proba(X)
    assert_allclose(probabilities[:, 1], 1 / (1 + np.exp(-classifier.decision_function(X))))
    assert_array_equal(classifier.predict(X), probabilities.argmax(axis=1))


def test_timestamps_one_second_apart_are_told_apart():
    X, y = 1_700_000_000 + np.arange(60)[:, None], np.arange(60) >= 30
    assert_allclose(regress(X, y, **ONE_EXACT_TREE).predict(X), y, atol=1e-12)


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-6), (0, 1e-60), (0, 1e60)])
def test_the_unit_of_the_target_does_not_matter(problem, shift, scale):
    X, y = problem()
    restored = (regress(X, y * scale + shift).predict(X) - shift) / scale
    assert np.std(restored - y) == pytest.approx(np.std(regress(X, y).predict(X) - y), rel=1e-3)


@pytest.mark.parametrize("infinity", [np.inf, -np.inf])
def test_infinity_is_not_missing(reload, infinity):
    X = np.array([[0], [1], [infinity], [np.nan]] * 5)
    y = np.isnan(X[:, 0])
    assert_allclose(reload(regress(X, y, **ONE_EXACT_TREE)).predict(X), y, atol=1e-12)


def test_values_around_a_threshold_go_the_same_way_alone_and_in_a_batch(reload):
    values = np.arange(40, dtype=np.float32) / 7
    regressor = regress(values[:, None], np.arange(40), **ONE_EXACT_TREE, max_depth=0)
    probes = np.concatenate([np.nextafter(values, -9), values, np.nextafter(values, 9)])[:, None]
    expected = np.concatenate([np.maximum(np.arange(40) - 1, 0), np.arange(40), np.arange(40)])
    assert_allclose(reload(regressor).predict(probes), expected, atol=1e-9)
    assert_allclose([regressor.predict(row[None])[0] for row in probes], expected, atol=1e-9)


def read_only(X):
    view = X.view()
    view.flags.writeable = False
    return view


@pytest.mark.parametrize(
    "convert",
    [
        sparse.csr_array,
        sparse.csc_matrix,
        sparse.coo_array,
        np.asfortranarray,
        read_only,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X.astype(">f8"),
        lambda X: X.astype(np.int16),
        lambda X: X.astype(np.float16),
        np.ndarray.tolist,
    ],
)
def test_every_container_gives_one_model(problem, convert):
    X, y = problem()
    X[:, 1:3] *= X[:, 3:5] < 2
    expected, original = regress(X, y), X.copy()
    regressor = XGBRegressor(n_estimators=8).fit(convert(X), y, eval_set=[(convert(X), y)])
    assert_array_equal(regressor.predict(convert(X)), expected.predict(X))
    score = regressor.evals_result()["validation_0"]["rmse"][-1]
    assert score == pytest.approx(np.sqrt(np.mean((expected.predict(X) - y) ** 2)))
    assert_array_equal(X, original)


@pytest.mark.parametrize("kind", [XGBClassifier, XGBRegressor])
@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        ([0, 1, np.nan], None, "NaN"),
        ([0, 1, np.inf], None, "infinity"),
        ([0, 1], None, "inconsistent"),
        ([0, 1, 1], [1, np.nan, 1], "NaN"),
        ([0, 1, 1], [1, -1, 1], "negative"),
        ([0, 1, 1], [0, 0, 0], "zero"),
    ],
)
def test_bad_labels_and_weights_are_refused_before_the_first_round(kind, y, weights, message):
    X, estimator = [[1], [2], [3]], kind(n_estimators=0)
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, y, weights)
    with pytest.raises(ValueError, match=f"validation_0.*{message}"):
        estimator.fit(X, [0, 1, 1], X_val=X, y_val=y, sample_weight_val=weights)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"eval_set": ([[1], [2], [3]], [0, 1, 1])}, "list of .X, y. pairs"),
        ({"eval_set": [([[1]], [0])], "sample_weight_eval_set": []}, "an entry for each"),
        ({"eval_set": [([[1]], [7])]}, "label 7"),
        ({"eval_set": [([[1, 2]], [0])]}, "validation_0.*2 features"),
        ({"X_val": [[1]]}, "together"),
        ({"X_val": [[1]], "y_val": [0]}, "'mlogloss' cannot score binary:logistic"),
    ],
)
def test_bad_validation_data_is_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        XGBClassifier(eval_metric="mlogloss").fit([[1], [2], [3]], [0, 1, 1], **arguments)


def test_one_huge_target_does_not_blur_the_others():
    X, y = np.arange(200.0)[:, None], 1 + np.arange(200) // 50 / 10
    y[-1] = 1e12
    fitted = regress(X, y, **ONE_EXACT_TREE | {"n_estimators": 3}).predict(X)
    assert_allclose(fitted[:-1], y[:-1], atol=1e-4)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_weight_of_k_is_k_copies_of_the_row(problem, n_classes):
    X, y = problem(n_classes, missing=0.1)
    copies = np.random.default_rng(0).integers(0, 4, len(y))
    wild_X, wild_y = X.copy(), y.copy()
    wild_X[copies == 0], wild_y[copies == 0] = 7.5, 99 if n_classes else 1e300
    kind = XGBClassifier if n_classes else XGBRegressor
    weighted = kind(n_estimators=5, max_depth=3).fit(wild_X, wild_y, copies)
    repeated = kind(n_estimators=5, max_depth=3).fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert_allclose(weighted.model_.predict(X), repeated.model_.predict(X), atol=1e-7)


def test_one_heavy_row_does_not_hide_the_rest():
    y, weights = np.tile([-1.0, 1.0], 500), np.append(1e6, np.ones(999))
    stump = regress(y[:, None], y, weights, **ONE_EXACT_TREE, max_depth=1)
    assert_allclose(stump.predict(y[:, None]), y, atol=1e-9)


@pytest.mark.parametrize("weight", [1e-12, 1e30])
def test_the_unit_of_the_weights_does_not_matter_without_penalties(problem, weight):
    X, y = problem()
    free = {"reg_lambda": 0, "min_child_weight": 0, "max_depth": 3}
    assert_allclose(regress(X, y, weight, **free).predict(X), regress(X, y, **free).predict(X))


@pytest.mark.parametrize(
    ("weight", "parameters", "message"),
    [
        (1e-6, {}, "min_child_weight=1 blocked every split"),
        (1e-6, {"min_child_weight": 0}, "reg_lambda=1 dwarfs"),
        (None, {"gamma": 1e9}, "^gamma=1e.09 blocked"),
        (None, {"reg_alpha": 1e9}, "^reg_alpha=1e.09 blocked"),
        (None, {"max_leaves": 1}, "^max_leaves=1 blocked"),
        (None, {"subsample": 1e-9}, "^subsample=1e-09 blocked"),
        (None, {"gamma": 1e9, "min_child_weight": 999}, "^gamma=1e.09 and min_child_weight=999 "),
    ],
)
def test_a_warning_names_the_parameter_that_prevented_learning(
    problem, weight, parameters, message
):
    with pytest.warns(UserWarning, match=message) as caught:
        regress(*problem(), weight, **parameters)
    assert caught[-1].filename == __file__
    regress(*problem(), weight, **parameters, verbosity=0)


def test_data_that_cannot_be_split_gives_the_mean_without_a_warning(problem):
    X, y = problem()
    assert_array_equal(regress(X, np.full(len(X), 0.1)).predict(X), 0.1)
    assert_array_equal(regress(X[:1], y[:1]).predict(X), y[0])
    for regressor in (regress(X * 0, y), regress(X, y, n_estimators=0)):
        assert_allclose(regressor.predict(X), y.mean())
        assert not regressor.feature_importances_.any()


def test_a_fit_that_diverges_says_so(problem):
    with pytest.raises(ValueError, match="diverged"):
        regress(*problem(), learning_rate=1e6, n_estimators=200)


def test_every_consumer_sees_the_best_round(problem, reload):
    (X, y), held_out = problem(3), problem(3, seed=1)
    stopped = XGBClassifier(early_stopping_rounds=4).fit(X, y, eval_set=[held_out])
    rounds = stopped.best_iteration + 1
    assert len(stopped.evals_result()["validation_0"]["mlogloss"]) == rounds + 4
    expected = XGBClassifier(n_estimators=rounds).fit(X, y).predict_proba(X)
    assert_array_equal(pickle.loads(pickle.dumps(stopped)).predict_proba(X), expected)
    assert_array_equal(reload(stopped).predict(X), expected)
    with pytest.raises(ValueError, match="early stopping dropped"):
        stopped.predict(X, iteration_range=(0, rounds + 1))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_model_has_the_same_bytes_on_any_number_of_threads(problem, n_classes):
    X, y = problem(n_classes, rows=40_000, missing=0.05)
    X = np.hstack([X, X, X + np.random.default_rng(0).random(X.shape, dtype=np.float32)])
    weights = np.arange(len(y)) % 7 / 3
    classifier = XGBClassifier(n_estimators=2, subsample=0.7, colsample_bynode=0.7)
    files = {
        pickle.dumps(classifier.set_params(n_jobs=threads).fit(X, y, weights).model_)
        for threads in (1, 2, 3, 8)
    }
    assert len(files) == 1
