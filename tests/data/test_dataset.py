import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest

from boostcore import Dataset, LGBMRegressor, XGBRegressor, train
from boostcore.data import source
from boostcore.data.training_data import KEPT_BLOCKS
from boostcore.learners import builders

X = np.random.default_rng(0).integers(0, 9, (80, 3)).astype(float)
y = X[:, 0] % 2 + X[:, 1]


@pytest.fixture
def binnings(monkeypatch):
    """The max_bin of each binning that takes place."""
    seen, find_edges = [], source.find_edges
    monkeypatch.setattr(
        source, "find_edges", lambda *given: seen.append(given[3]) or find_edges(*given)
    )
    return seen


def test_rows_are_binned_once_per_max_bin(binnings):
    dataset = Dataset(X, y)
    for max_bin in (4, 8, 4, 8):
        reused = train({"max_bin": max_bin}, dataset)
    assert binnings == [4, 8]
    assert pickle.dumps(reused) == pickle.dumps(train({"max_bin": 8}, Dataset(X, y)))


def test_only_the_latest_binnings_are_kept(binnings):
    dataset, order = Dataset(X, y), [*range(2, 3 + KEPT_BLOCKS), 2]
    for max_bin in order:
        train({"max_bin": max_bin}, dataset, 1)
    assert binnings == order


def test_a_librarys_edges_are_found_once_in_a_fit(monkeypatch):
    seen, find = [], builders.find_library_edges
    monkeypatch.setattr(
        builders, "find_library_edges", lambda *given: seen.append(given[3]) or find(*given)
    )
    LGBMRegressor(n_estimators=1, verbose=-1).fit(X, y)
    assert seen == [255]


def test_it_describes_its_table():
    dataset = Dataset(pd.DataFrame(X, columns=list("abc")), y)
    assert (dataset.n_rows, dataset.n_features, dataset.feature_names) == (80, 3, ("a", "b", "c"))
    assert repr(dataset) == "<boostcore.Dataset n_rows=80, n_features=3>"


def test_a_pickled_dataset_trains_the_same_model():
    dataset = Dataset(X, y, weight=X[:, 2], missing=3, feature_types=["c", "q", "q"])
    model = train({}, dataset)
    assert pickle.dumps(train({}, pickle.loads(pickle.dumps(dataset)))) == pickle.dumps(model)


def test_feature_types_declare_categories():
    dataset = Dataset(X, X[:, 0] % 2, feature_types=["c", "float", "int"])
    stump = train({"max_depth": 1, "eta": 1, "lambda": 0}, dataset, 1)
    np.testing.assert_allclose(stump.predict(X), X[:, 0] % 2, atol=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"feature_types": ["q"]}, "1 entries, but X has 2"),
        ({"feature_types": ["q", "cat"]}, "holds 'cat'"),
        ({"feature_types": ["q", "q"]}, "column 'kind' holds categories"),
        ({"enable_categorical": False}, "column 'kind' is categorical"),
        ({"weight": [1, -1]}, "negative"),
        ({"weight": [1]}, "inconsistent"),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, message):
    with pytest.raises(ValueError, match=message):
        Dataset(pd.DataFrame({"size": [1, 2], "kind": ["a", "b"]}), [0, 1], **arguments)


def test_a_validation_dataset_is_read_with_the_training_categories():
    table = pd.DataFrame({"kind": list("abcd") * 20, "size": X[:, 0]})
    target = np.tile([0.0, 5.0, 1.0, 9.0], 20)
    some = table["kind"] > "b"
    reordered, history = table.loc[some, ["size", "kind"]], {}
    evals = [(Dataset(reordered, target[some]), "some")]
    model = train({}, Dataset(table, target), 3, evals, evals_result=history)
    errors = model.predict(table)[some] - target[some]
    assert history["some"]["rmse"][-1] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_a_validation_dataset_may_not_have_its_own_missing_value():
    with pytest.raises(ValueError, match=r"missing=3\.0"):
        train({}, Dataset(X, y), evals=[(Dataset(X, y, missing=3), "other")])


def test_a_fit_keeps_no_reference_to_its_input():
    table = X.copy()
    alive = weakref.ref(table)
    gc.disable()
    try:
        regressor = XGBRegressor(n_estimators=2).fit(table, y, eval_set=[(table, y)])
        del table
        assert alive() is None
    finally:
        gc.enable()
    assert regressor.model_.n_rounds == 2


def test_fitting_an_estimator_on_a_dataset_says_what_to_pass():
    with pytest.raises(TypeError, match="pass the table"):
        XGBRegressor().fit(Dataset(X, y), y)


def test_a_model_predicts_on_a_dataset():
    rows = [{"size": size, "colour": ["red", "blue", "tan"][size % 3]} for size in range(30)]
    training = Dataset(rows, [size % 3 + size / 9 for size in range(30)])
    model = train({}, training)
    np.testing.assert_array_equal(model.predict(training), model.predict(rows))
    # On their own, these rows would order their columns and number their colours otherwise.
    others = [{"colour": "tan", "size": 4}, {"colour": "pink", "size": 20}]
    np.testing.assert_array_equal(model.predict(Dataset(others)), model.predict(others))
    np.testing.assert_array_equal(model.apply(Dataset(others)), model.apply(others))
    with pytest.raises(ValueError, match="missing=4"):
        model.predict(Dataset(others, missing=4))
    with pytest.raises(ValueError, match=r"'new'.*y is None"):
        train({}, training, evals=[(Dataset(rows), "new")])
