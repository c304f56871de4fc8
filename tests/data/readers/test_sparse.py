"""Every sparse spelling of a matrix reaches the engine canonical, or is refused."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from boostcore.data.readers.sparse_indices import is_canonical
from boostcore.data.schema import Schema

DENSE = np.array([[0, 2, 0, 1], [0, 0, 0, 0], [3, 0, 4, 0]], dtype=np.float64)


def assert_canonical(matrix, expected):
    source = matrix.source
    assert_array_equal(source.toarray(), expected)
    for line in np.split(source.indices, source.indptr[1:-1]):
        assert (np.diff(line) > 0).all()


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "?"])
@pytest.mark.parametrize("container", [sparse.coo_array, sparse.coo_matrix])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
def test_every_format_reads_as_its_dense_form(layout, container, dtype):
    X = container(DENSE.astype(dtype)).asformat(layout)
    schema, matrix = Schema.infer(X)
    assert schema == Schema.infer(DENSE)[0]
    assert_canonical(matrix, DENSE.astype(dtype))
    assert_canonical(schema.encode(X), DENSE.astype(dtype))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    rows=st.lists(st.lists(st.tuples(st.integers(0, 4), st.integers(-2, 2))), min_size=1),
    index_type=st.sampled_from([np.int32, np.int64]),
    transpose=st.booleans(),
)
def test_unsorted_duplicate_and_zero_entries(rows, index_type, transpose):
    expected = np.zeros((len(rows), 5))
    for number, row in enumerate(rows):
        for column, value in row:
            expected[number, column] += value
    X = sparse.csc_array(expected.T.shape) if transpose else sparse.csr_array(expected.shape)
    X.indptr = np.cumsum([0, *map(len, rows)]).astype(index_type)
    X.indices = np.array([column for row in rows for column, _ in row], dtype=index_type)
    X.data = np.array([value for row in rows for _, value in row], dtype=float)
    X.has_canonical_format = True  # stale, as it is after any edit of the arrays
    before = pickle.dumps(X)
    assert_canonical(Schema.infer(X)[1], expected.T if transpose else expected)
    assert pickle.dumps(X) == before


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_a_canonical_matrix_is_not_copied(layout):
    X = sparse.coo_array(DENSE).asformat(layout)
    source = Schema.infer(X)[1].source
    assert np.shares_memory(source.data, X.data)
    assert np.shares_memory(source.indices, X.indices)


@pytest.mark.parametrize(
    ("layout", "field", "value"),
    [
        ("csr", "indices", [1, 4, 0, 2]),
        ("csr", "indices", [1, -1, 0, 2]),
        ("csr", "indices", [1, 2**32 + 3, 0, 2]),
        ("csr", "indices", [1, 3, 0]),
        ("csr", "indices", [1.0, 3, 0, 2]),
        ("csr", "indptr", [0, 3, 2, 4]),
        ("csr", "indptr", [1, 2, 2, 4]),
        ("csr", "indptr", [0, 2, 2, 9]),
        ("csr", "indptr", [0, 2, 4]),
        ("csr", "data", [1.0]),
        ("csc", "indices", [2, 0, 3, 0]),
        ("bsr", "indptr", [0, 9, 2, 4]),
        ("coo", "row", [0, 0, 2, 3]),
        ("coo", "col", [1, 3, -1, 2]),
        ("coo", "data", [1.0]),
    ],
)
def test_malformed_indices_are_refused(layout, field, value):
    X = sparse.coo_array(DENSE).asformat(layout)
    setattr(X, field, np.array(value))
    with pytest.raises(ValueError, match="malformed sparse matrix"):
        Schema.infer(X)


def test_width_costs_nothing():
    X = sparse.csr_array(([1.0], ([0], [9_999_999])), shape=(1000, 10_000_000))
    schema, matrix = Schema.infer(X)
    assert matrix.n_features == 10_000_000
    assert len(str(schema.to_state())) < 150


def test_categories_need_a_dense_table():
    with pytest.raises(ValueError, match="toarray"):
        Schema.infer(sparse.csr_array(DENSE), categorical=[0])
    with pytest.raises(ValueError, match="toarray"):
        Schema.infer(DENSE, categorical=[0])[0].encode(sparse.csr_array(DENSE))


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    lines=st.lists(st.lists(st.integers(-1, 4), max_size=3), min_size=1, max_size=3),
    shift=st.tuples(st.integers(0, 3), st.sampled_from([0, 0, 0, -1, 1, 99])),
    index_type=st.sampled_from([np.int32, np.int64]),
)
def test_the_quick_check_accepts_exactly_the_canonical_indices(lines, shift, index_type):
    starts = np.cumsum([0, *map(len, lines)]).astype(index_type)
    starts[shift[0] % len(starts)] += shift[1]
    indices = np.array([index for line in lines for index in line], dtype=index_type)
    covers = starts[0] == 0 and starts[-1] == len(indices) and (np.diff(starts) >= 0).all()
    rises = all((np.diff([-1, *line, 4]) > 0).all() for line in np.split(indices, starts[1:-1]))
    assert is_canonical(starts, indices, len(lines), 4) == (covers and rises)


def test_a_frame_of_sparse_columns_stays_sparse_and_matches_by_name():
    dense = pd.DataFrame(np.tile(DENSE, (4, 1)), columns=list("abcd")).astype({"a": bool, "b": int})
    table = dense.apply(lambda it: it.astype(pd.SparseDtype(it.dtype, it.dtype.type(0).item())))
    schema, matrix = Schema.infer(table)
    assert schema == Schema.infer(dense)[0]
    assert_canonical(matrix, dense.astype(float))
    assert_canonical(schema.encode(table.assign(e=table["a"]).iloc[:, ::-1]), dense.astype(float))


def test_sparse_columns_that_leave_out_nan_are_missing_there(cells):
    dense = pd.DataFrame(np.tile(DENSE, (4, 1))).replace(0, np.nan)
    assert_array_equal(cells(Schema.infer(dense.astype("Sparse[float]"))[1]), dense)
