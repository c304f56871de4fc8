"""How a Dataset reads tables, fields and files, against LightGBM's."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from boostcore.lightgbm.basic import LightGBMError
from boostcore.lightgbm.data.dataset import rows_of
from tests.lightgbm.samples import QUIET, TASKS, assert_alike, frame, ours, rows

FIELDS = ("label", "weight", "init_score", "group", "position")


def fit(library, dataset, **params):
    return library.train(QUIET | params, dataset, 4)


def test_fields_come_back_as_lightgbm_gives_them():
    X, y = rows(n_rows=10)
    given = [list(y), np.arange(1, 11), np.arange(30.0), [4, 6], [7, 3] * 5]

    def fields(library):
        dataset = library.Dataset(X, **dict(zip(FIELDS, given, strict=True)), params=QUIET)
        part = dataset.construct().subset([8, 1, 2, 9]).construct()
        shown = [getattr(it, f"get_{name}")() for it in (dataset, part) for name in FIELDS[:4]]
        return shown, list(map(dataset.get_field, FIELDS)), dataset.data, dataset.feature_name

    assert_alike(fields)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"label": [0.0] * 9}, "Length of labels differs"),
        ({"label": [np.nan] * 10}, "label contains NaN"),
        ({"weight": [-1] * 10}, "negative weight"),
        ({"group": [4, 5]}, "Sum of query counts"),
        ({"init_score": [0.0] * 15}, "Length of init_score"),
        ({"feature_name": list("aabc")}, "appears more than one time"),
    ],
)
def test_faulty_fields_are_refused(arguments, message):
    with pytest.raises(LightGBMError, match=message):
        ours.Dataset(rows(n_rows=10)[0], **arguments).construct()


@pytest.mark.parametrize("task", TASKS)
def test_initial_scores_count_in_training_and_not_in_predictions(task):
    (X, y), (X_val, y_val) = rows(task), rows(task, seed=1)
    offsets = X[:, : TASKS[task].get("num_class", 1)].squeeze()

    def run(library):
        dataset = library.Dataset(X, y, init_score=offsets)
        sets = [
            dataset,
            *(dataset.create_valid(X_val, y_val, init_score=it) for it in (offsets, None)),
        ]
        booster = library.train(QUIET | TASKS[task], dataset, 3, sets)
        return booster.best_score, booster.predict(X_val)

    assert_alike(run)


@pytest.mark.parametrize(
    "container", [np.asarray, sparse.csr_matrix, sparse.csc_array, pd.DataFrame]
)
def test_numbers_of_categories_lose_their_fractions_and_negative_ones_are_missing(container):
    X, y = rows(n_rows=900)
    X[:, 3] = np.array([0, -1, 2.5, 2, 40, np.nan, 9])[X[:, 3].astype(int)]
    later = X[:50].copy()
    later[:4, 3] = 9.9, 5, -7, 1e12
    options = {"min_data_per_group": 10, "max_cat_to_onehot": 1}

    def run(library):
        dataset = library.Dataset(container(X), y, categorical_feature=[3])
        return fit(library, dataset, **options).predict(container(later))

    assert_alike(run)


def test_none_as_categorical_feature_splits_categories_by_their_order():
    X, y = frame()
    assert_alike(lambda it: fit(it, it.Dataset(X, y, categorical_feature=None)).predict(X))


@pytest.mark.parametrize("params", [{"use_missing": False}, {"zero_as_missing": True}], ids=str)
def test_zeros_and_missing_values_can_be_one(params):
    X, y = rows()
    X[::3, 0], X[1::7, 0] = 0, np.nan

    def run(library):
        dataset = library.Dataset(X, y)
        booster = library.train(QUIET | params, dataset, 3, [dataset.create_valid(X[:99], y[:99])])
        loaded = library.Booster(model_str=booster.model_to_string())
        return booster.predict(X), loaded.predict(sparse.csr_matrix(X)), booster.best_score

    assert_alike(run)


@pytest.mark.parametrize("levels", [None, range(7), list("abcdefg")], ids=str)
def test_the_category_0_is_a_value_where_other_zeros_are_missing(levels, monkeypatch):
    X, y = rows(n_rows=900)
    y += 3 * (X[:, 3] == 0)
    X[::3, 0], X[1::7, 0], X[::4, 1] = 0, np.nan, 0
    table = pd.DataFrame(X)
    if levels is not None:
        table[3] = pd.Categorical.from_codes(X[:, 3].astype(int), levels)

    def train(library):
        dataset = library.Dataset(table, y, categorical_feature=[3])
        return fit(library, dataset, zero_as_missing=True)

    def run(library):
        booster = train(library)
        twins = library.Booster(model_str=booster.model_to_string()), copy.deepcopy(booster)
        boosters = booster, *twins, pickle.loads(pickle.dumps(booster))
        shown = [it.predict(cells) for it in boosters for cells in (table, X, sparse.csr_matrix(X))]
        return shown, twins[0].predict(X, pred_contrib=True)

    assert_allclose(train(ours).model_.predict(table), train(ours).predict(table))
    monkeypatch.setattr("boostcore.interop.lightgbm.to_nodes.MOST_ADDED_NODES", 0)
    assert_alike(run)


@pytest.mark.parametrize("chosen", ["auto", [], ["town", "grade"]], ids=str)
def test_category_columns_are_read_as_lightgbm_reads_them(chosen):
    X, y = frame()
    codes = X.apply(lambda it: it.cat.codes if it.dtype == "category" else it).to_numpy()
    later = X[X["town"] != "z"].astype({"town": str, "grade": int, "zone": int})
    later = later.astype(dict.fromkeys(X.columns[1:], "category"))

    def run(library):
        booster = fit(library, library.Dataset(X, y, categorical_feature=chosen))
        loaded = library.Booster(model_str=booster.model_to_string())
        predictions = [it.predict(table) for it in (booster, loaded) for table in (later, codes)]
        return predictions, booster.pandas_categorical, loaded.feature_name()

    assert_alike(run)
    booster = fit(ours, ours.Dataset(X, y, categorical_feature=chosen))
    plain = X.astype({"town": str, "grade": int, "zone": int})
    for table in (plain[plain.columns[::-1]], pl.from_pandas(plain), plain.to_dict("records")):
        assert_allclose(booster.predict(table), booster.predict(X))
        assert_allclose(booster.model_.predict(table), booster.predict(X))


def test_a_sparse_table_with_categories_stays_sparse():
    X, y = rows()
    dataset = ours.Dataset(sparse.csr_matrix(X), y, categorical_feature=[3]).construct()
    assert rows_of(dataset).features.matrix.is_sparse


def test_text_and_intervals_survive_a_file():
    X, y = frame()
    X = X.assign(town=X["town"].astype(str), band=pd.cut(X["floor area"], 4)).drop(
        columns="floor area"
    )
    booster = fit(ours, ours.Dataset(X, y))
    assert booster.feature_importance()[[0, 3]].all()
    assert_allclose(
        ours.Booster(model_str=booster.model_to_string()).predict(X), booster.predict(X)
    )


def test_other_names_serve_only_where_no_column_has_moved():
    X, y = rows()
    table = pd.DataFrame(X, columns=list("abcd"))
    booster = fit(ours, ours.Dataset(table, y))
    assert_array_equal(booster.predict(pd.DataFrame(X)), booster.predict(X))
    with pytest.warns(UserWarning, match="other names in the places of 'c'"):
        booster.predict(table.rename(columns={"c": "z"}))
    with pytest.raises(ValueError, match=r"lacks .*'c'"):
        booster.predict(pd.DataFrame(X, columns=list("bazd")))
    with pytest.raises(LightGBMError, match="Expected 'a' at position 0 but found 'd'"):
        booster.predict(table[list("dcba")], validate_features=True)


def test_names_that_contradict_the_frames_are_pointed_out():
    X, y = rows()
    dataset = ours.Dataset(pd.DataFrame(X, columns=list("abcd")), y, feature_name=list("bacd"))
    with pytest.warns(UserWarning, match="gives 'a', 'b' to other columns"):
        dataset.construct()


def test_weights_act_as_in_lightgbm_unless_one_row_could_pass_for_a_leaf():
    X, y = rows()
    weights = np.linspace(0.25, 3, 400, dtype=np.float32)
    assert_alike(lambda library: fit(library, library.Dataset(X, y, weight=weights)).predict(X))
    weights[0] = 1e6
    assert fit(ours, ours.Dataset(X, y, weight=weights)).trees_to_dataframe()["count"].min() >= 20


def test_a_subset_shares_the_bins_of_its_parent():
    X, y = rows()
    part = range(0, 400, 3)
    assert_alike(
        lambda it: fit(it, it.Dataset(X, y, params={"max_bin": 8}).subset(part)).predict(X)
    )
    with pytest.raises(LightGBMError, match="from 0 to 399"):
        ours.Dataset(X, y).subset([-1]).construct()


def test_later_changes_give_the_model_of_a_new_dataset():
    X, y = rows()
    used = ours.Dataset(X, -y)
    fit(ours, used)
    used.set_label(y).set_weight(1 + y.clip(0)).set_categorical_feature([3])
    new = ours.Dataset(X, y, weight=1 + y.clip(0), categorical_feature=[3])
    expected = fit(ours, new, max_bin=9).predict(X)
    assert_array_equal(fit(ours, used, max_bin=9).predict(X), expected)
    for twin in (used, copy.copy(used), copy.deepcopy(used), pickle.loads(pickle.dumps(used))):
        assert_array_equal(fit(ours, twin).predict(X), expected)  # It has kept max_bin.


@pytest.mark.parametrize(
    "container",
    [np.asarray, sparse.csr_matrix, lambda X: pd.DataFrame(X, copy=False), pl.from_numpy],
    ids=["array", "sparse", "pandas", "polars"],
)
def test_the_table_may_be_reused_once_the_dataset_is_constructed(container):
    X, y = rows()
    buffer = np.asfortranarray(X)
    table = container(buffer)
    dataset = ours.Dataset(table, y).construct()
    watched = dataset.create_valid(table, y).construct()
    (table.data if sparse.issparse(table) else buffer)[:] = 1
    booster = ours.train(QUIET | {"max_bin": 9}, dataset, 4, [watched])
    expected = fit(ours, ours.Dataset(X, y), max_bin=9).predict(X)
    assert_array_equal(booster.predict(X), expected)
    assert_allclose(booster.best_score["valid_0"]["l2"], np.mean((expected - y) ** 2))


def test_a_large_table_that_was_changed_in_place_is_refused(monkeypatch):
    monkeypatch.setattr("boostcore.lightgbm.data.rows.MOST_COPIED_CELLS", 1000)
    X, y = rows()
    dataset = ours.Dataset(X, y).construct()
    X[0, 0] += 1
    for changed in (dataset, dataset.subset([1, 2])):
        with pytest.raises(ValueError, match="changed in place"):
            fit(ours, changed)


def test_chunks_sequences_and_added_features_make_one_table():
    class Rows(ours.Sequence):
        batch_size = 64

        def __getitem__(self, index):
            return X[index]

        def __len__(self):
            return len(X)

    X, y = rows()
    left = ours.Dataset(X[:, :2], y).construct()
    left.add_features_from(ours.Dataset(X[:, 2:], categorical_feature=[1]).construct())
    expected = fit(ours, ours.Dataset(X, y, categorical_feature=[3])).predict(X)
    for dataset in (
        left,
        *(ours.Dataset(it, y, categorical_feature=[3]) for it in (Rows(), np.split(X, 4))),
    ):
        assert_array_equal(fit(ours, dataset).predict(X), expected)


def test_text_files_are_read_as_lightgbm_reads_them(tmp_path):
    X, y = rows()
    X = X.round(3)
    table = pd.DataFrame(X, columns=list("abcd")).mask(X > 5).assign(w=2.0, y=y)
    table.to_csv(named := tmp_path / "named.csv", index=False, na_rep="NA")
    np.savetxt(plain := tmp_path / "plain.tsv", np.column_stack([y, X]), delimiter="\t")
    np.savetxt(tmp_path / "plain.tsv.init", X[:, 0])
    dump_svmlight_file(X, y, str(listed := tmp_path / "listed.svm"))
    columns = {
        "label_column": "name:y",
        "weight_column": "name:w",
        "ignore_column": 1,
        "header": True,
    }

    def run(library):
        first = fit(library, library.Dataset(named, params=columns), categorical_feature="name:d")
        others = [fit(library, library.Dataset(path)).predict(path) for path in (plain, listed)]
        return first.feature_name(), first.predict(table.iloc[:, :5].to_numpy()), others

    assert_alike(run)


def test_a_file_to_predict_is_read_by_its_header_or_without_its_labels(tmp_path):
    X, y = rows()
    table = pd.DataFrame(X.round(3), columns=list("abcd")).assign(w=2.0, y=y)
    table.to_csv(named := tmp_path / "named.csv", index=False)
    table.to_csv(bare := tmp_path / "bare.csv", index=False, header=False)
    table[list("dcab")].to_csv(moved := tmp_path / "moved.csv", index=False)

    def run(library):
        columns = {"label_column": 5, "weight_column": 4, "header": True}
        trained = fit(library, library.Dataset(named, params=columns))
        return [
            booster.predict(path, data_has_header=path != bare)
            for booster in (trained, library.Booster(model_str=trained.model_to_string()))
            for path in (named, bare, moved)
        ]

    assert_alike(run)
    booster = fit(ours, ours.Dataset(named, params={"label_column": "name:y", "header": True}))
    with pytest.raises(LightGBMError, match=r"which column of .* holds the labels"):
        booster.predict(bare)
    table.drop(columns="a").to_csv(moved, index=False)
    with pytest.raises(LightGBMError, match=r"Feature \(a\) is missing"):
        booster.predict(moved, data_has_header=True)


def test_a_spreadsheets_error_is_no_comment(tmp_path):
    (path := tmp_path / "rows.csv").write_text("1,2\n#N/A,3\n0,4\n")
    with pytest.raises(LightGBMError, match="#N/A"):
        ours.Dataset(path).construct()


@pytest.mark.parametrize("table", [frame()[0], sparse.csr_matrix(rows(n_rows=600)[0])], ids=type)
def test_a_binary_file_keeps_the_rows_and_refuses_damage(table, tmp_path):
    y, path = frame()[1], tmp_path / "rows.bin"
    dataset = ours.Dataset(table, y, weight=1 + y.clip(0), params={"max_bin": 9}).save_binary(path)
    assert_allclose(fit(ours, ours.Dataset(path)).predict(table), fit(ours, dataset).predict(table))
    for damaged in (path.read_bytes()[:-9], b"______LightGBM_Binary_File_Token______\n\0\xff", b""):
        path.write_bytes(damaged)
        with pytest.raises(LightGBMError, match=r"rows\.bin"):
            ours.Dataset(path).construct()
