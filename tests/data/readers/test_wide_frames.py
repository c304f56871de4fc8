"""Columns that are read a type at a time give what they give one by one."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from boostcore.data.readers import bulk
from boostcore.data.schema import Schema

LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "arrow": pa.Table.from_pandas}
NUMPY_TYPES = ("int64", "uint8", "int32", "float32", "float64", "bool")
NULLABLE_TYPES = ("Int64", "Int8", "Float32", "boolean", "int32[pyarrow]", "double[pyarrow]")


def make_frame(n_rows, types, copies):
    rng, columns = np.random.default_rng(0), []
    for name in types * copies:
        cells = pd.Series(rng.integers(2 if name.startswith("bool") else 5, size=n_rows))
        if name in ("str", "category"):
            cells = cells.map("level {}".format)
        column = cells.astype("category" if name == "codes" else name)
        columns.append(column if name in NUMPY_TYPES else column.mask(rng.random(n_rows) < 0.2))
    if types[0] == "int64":
        columns[0] += 2**24 + 1  # This one alone needs float64.
    return pd.DataFrame({f"c{number}": column for number, column in enumerate(columns)})


def one_by_one(monkeypatch):
    monkeypatch.setattr(bulk, "number_groups", lambda native, positions, in_place: ())
    monkeypatch.setattr(bulk, "level_cells", lambda native, positions: ())


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("missing", [np.nan, 3.0])
@pytest.mark.parametrize(
    ("types", "copies"),
    [
        (("int64",), 170),
        (("boolean",), 170),
        ((*NUMPY_TYPES, *NULLABLE_TYPES, "str", "category", "codes"), 3),
    ],
    ids=["integers", "nullable", "mixed"],
)
def test_fit_and_prediction_read_the_same_floats(monkeypatch, library, missing, types, copies):
    frame, convert = make_frame(80, types, copies), LIBRARIES[library]
    parts = frame[:2], frame[:7], frame[:12], frame, frame[:12].iloc[:, ::-1].assign(extra=1)

    def read():
        schema, matrix = Schema.infer(convert(frame), missing=missing)
        later = [schema.encode(convert(part)).to_dense() for part in parts]
        return schema, matrix.to_dense(), later

    schema, cells, later = read()
    one_by_one(monkeypatch)
    expected = read()
    assert schema == expected[0]
    np.testing.assert_array_equal(cells, expected[1])
    for found in later:
        np.testing.assert_array_equal(found, cells[: len(found)])


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_long_frame_of_floats_is_read_in_place(library):
    frame = LIBRARIES[library](pd.DataFrame(np.ones((bulk.COPIED_ROWS + 1, 2)), columns=["a", "b"]))
    matrix = Schema.infer(frame)[0].encode(frame)
    assert np.shares_memory(matrix.source[1], frame["b"].to_numpy())


def test_a_new_level_among_known_ones_is_missing():
    frame = make_frame(80, ("category",), 30)
    schema, matrix = Schema.infer(frame)
    later, expected = frame[:12].astype(object), matrix.to_dense()[:12]
    later.iloc[3, 5], expected[3, 5] = "new", np.nan
    np.testing.assert_array_equal(schema.encode(later.astype("category")).to_dense(), expected)


def test_columns_of_the_other_byte_order_are_read():
    frame = make_frame(80, ("float64", "int32", "float32"), 3)
    swapped = frame.astype({name: frame[name].dtype.newbyteorder() for name in frame.columns[:7]})
    schema, matrix = Schema.infer(swapped)
    np.testing.assert_array_equal(matrix.to_dense(), frame)
    np.testing.assert_array_equal(schema.encode(swapped).to_dense(), frame)
