"""What a DMatrix holds and how it reads a table, against XGBoost's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from tests.xgboost.pairs import (
    CLASSES,
    FRAME,
    SIGNAL,
    TREES,
    WEIGHTS,
    X,
    assert_same,
    both,
    ours,
    trained,
)

HOLES = np.where(np.random.default_rng(0).random(X.shape) < 0.3, np.nan, X)


def stored(table):
    """Return a CSR matrix that stores every number, 0 too, and leaves NaN out."""
    kept = ~np.isnan(table)
    return sparse.csr_matrix((table[kept], kept.nonzero()), table.shape)


@pytest.mark.parametrize("params", [{}, {"tree_method": "exact"}, {"tree_method": "approx"}])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_an_absent_entry_is_missing_and_a_stored_zero_is_not(layout, params):
    def program(xgb):
        booster, rows = trained(xgb, table=stored(HOLES).asformat(layout), **params)
        return [
            booster.predict(rows),
            booster.inplace_predict(HOLES),
            booster.inplace_predict(stored(HOLES)),
        ]

    assert_same(program)


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, stored])
def test_the_missing_number_belongs_to_the_table(container):
    rows = ours.DMatrix(container(np.nan_to_num(HOLES, nan=-1)), SIGNAL, missing=-1)
    booster, plain = ours.train(TREES, rows), ours.train(TREES, ours.DMatrix(HOLES, SIGNAL))
    other = ours.DMatrix(container(np.nan_to_num(HOLES, nan=99)), missing=99)
    assert_array_equal(booster.predict(other), plain.inplace_predict(HOLES))
    assert_array_equal(booster.inplace_predict(HOLES), plain.inplace_predict(HOLES))
    assert rows.num_nonmissing() == np.isfinite(HOLES).sum()


def test_it_holds_copies():
    table, y = X.copy(), SIGNAL.copy()
    rows = ours.DMatrix(table, y)
    table[:], y[:], rows.get_label()[:] = 0, 0, 0
    assert (
        ours.train(TREES, rows).get_dump() == ours.train(TREES, ours.DMatrix(X, SIGNAL)).get_dump()
    )


def test_getters_give_what_xgboosts_do():
    def program(xgb):
        rows = xgb.DMatrix(FRAME.assign(flag=X[:, 3] > 5), CLASSES, enable_categorical=True)
        empty = rows.get_weight(), rows.get_base_margin(), rows.get_group()
        rows.set_info(group=[150, 250], weight=[1, 2], feature_weights=[1, 2, 3, 4])
        rows.set_base_margin(np.arange(800).reshape(400, 2))
        filled = rows.get_label(), rows.get_weight(), rows.get_base_margin(), rows.get_group()
        others = rows.get_uint_info("group_ptr"), rows.get_float_info("feature_weights")
        texts = rows.feature_names, rows.feature_types, rows.num_row(), rows.num_col()
        return [*empty, *filled, *others, rows.get_data().toarray()], texts

    (found, texts), (expected, their_texts) = both(program)
    assert texts == their_texts
    for own, peer in zip(found, expected, strict=True):
        assert_array_equal(own, peer, strict=own.size > 0)


def test_labels_keep_the_digits_that_float32_would_lose():
    assert_array_equal(ours.DMatrix(X, 1e9 + CLASSES).get_label(), 1e9 + CLASSES)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 399), min_size=1, max_size=20), st.sampled_from([0, 1, 2]))
def test_a_slice_has_those_rows(chosen, kind):
    table = [HOLES, stored(HOLES), FRAME][kind]
    booster, rows = trained(ours, table=table, rounds=2)
    part = rows.slice(chosen)
    assert (part.feature_names, part.feature_types) == (rows.feature_names, rows.feature_types)
    assert_array_equal(part.get_weight(), WEIGHTS[chosen])
    assert_array_equal(booster.predict(part), booster.predict(rows)[chosen])


def test_categories_match_by_value():
    booster, rows = trained(ours, table=FRAME)
    turned = FRAME.assign(town=FRAME["town"].cat.reorder_categories(list("lkjihgfedcba")))
    assert_array_equal(booster.predict(ours.DMatrix(turned)), booster.predict(rows))
    assert dict(booster.get_categories().to_arrow())["town"].to_pylist() == list("abcdefghijkl")
    with pytest.raises(ValueError, match="enable_categorical"):
        ours.DMatrix(FRAME, enable_categorical=False)


def test_feature_weights_steer_the_draws():
    rows = ours.DMatrix(X, SIGNAL, feature_weights=[0, 0, 1, 1])
    assert ours.train({"colsample_bynode": 0.25}, rows).get_score().keys() == {"f2", "f3"}


@pytest.mark.parametrize("table", [HOLES, stored(HOLES), FRAME], ids=["array", "sparse", "frame"])
def test_a_saved_or_pickled_matrix_gives_the_same_model(table, tmp_path):
    rows = ours.DMatrix(table, CLASSES, group=[100, 300], weight=[1, 3])
    rows.save_binary(tmp_path / "rows")
    params = TREES | {"objective": "rank:ndcg"}
    for back in (ours.DMatrix(tmp_path / "rows"), pickle.loads(pickle.dumps(rows))):
        assert ours.train(params, back, 2).get_dump() == ours.train(params, rows, 2).get_dump()
    (tmp_path / "rows").write_bytes((tmp_path / "rows").read_bytes()[:-5])
    with pytest.raises(ours.XGBoostError, match="cannot load"):
        ours.DMatrix(tmp_path / "rows")


@pytest.mark.filterwarnings("ignore:.*WARNING")
@pytest.mark.parametrize(
    "query",
    ["svm?format=libsvm", "svm?format=libsvm&indexing_mode=1", "csv?format=csv&label_column=1"],
)
def test_text_files_are_read_as_xgboost_reads_them(query, tmp_path):
    dump_svmlight_file(
        X, CLASSES, str(tmp_path / "svm"), zero_based=False, query_id=np.arange(400) // 40
    )
    np.savetxt(tmp_path / "csv", X, delimiter=",")
    found, expected = both(lambda xgb: xgb.DMatrix(f"{tmp_path}/{query}"))
    assert_array_equal(found.get_data().toarray(), expected.get_data().toarray())
    assert_array_equal(found.get_label(), expected.get_label())
    assert_array_equal(found.get_group(), expected.get_group())


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.text("01 9:-.,qid#\ne", max_size=30), st.sampled_from(["libsvm", "csv&label_column=0"]))
def test_any_text_gives_a_matrix_or_a_clear_error(tmp_path_factory, text, kind):
    (path := tmp_path_factory.getbasetemp() / "text").write_text(text)
    try:
        assert ours.DMatrix(f"{path}?format={kind}").num_row() <= len(text.splitlines())
    except ours.XGBoostError as error:
        assert "cannot load" in str(error)


class Batches(ours.DataIter):
    def __init__(self, table, **options):
        super().__init__(**options)
        self.table = table

    def reset(self):
        self.starts = iter(range(0, 400, 150))

    def next(self, input_data):
        if (start := next(self.starts, None)) is not None:
            rows = slice(start, start + 150)
            input_data(data=self.table[rows], label=SIGNAL[rows], weight=WEIGHTS[rows])
        return start is not None


@pytest.mark.parametrize("table", [HOLES, stored(HOLES), FRAME], ids=["array", "sparse", "frame"])
@pytest.mark.parametrize("is_external", [False, True])
def test_batches_give_the_model_of_the_whole_table(table, is_external, tmp_path):
    if is_external:
        rows = ours.ExtMemQuantileDMatrix(Batches(table, cache_prefix=str(tmp_path / "cache")))
    else:
        rows = ours.QuantileDMatrix(Batches(table))
    assert ours.train(TREES, rows, 4).get_dump() == trained(ours, table=table)[0].get_dump()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ours.DMatrix(X, SIGNAL[1:]), "Invalid size for `label`"),
        (lambda: ours.DMatrix(X, ["a"] * 400), "must hold numbers"),
        (lambda: ours.DMatrix(X, weight=-WEIGHTS), "not negative"),
        (lambda: ours.DMatrix(X, feature_names=list("aabc")), "must be unique"),
        (lambda: ours.DMatrix(X, feature_types=["q"]), "same length"),
        (lambda: ours.DMatrix(X, group=[3]), "sum to 3"),
        (lambda: ours.DMatrix(SIGNAL), "2-dimensional"),
        (lambda: ours.DMatrix(X).slice([400]), "from 0 to 399"),
        (lambda: ours.DMatrix(X, group=[400]).slice([0]), "allow_groups"),
        (lambda: ours.train({}, ours.DMatrix(X)), "no labels"),
        (lambda: ours.train({}, ours.DMatrix(X, HOLES[:, 0])), "NaN"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
