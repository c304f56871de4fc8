"""Every operation of a `Model`, on one that has extracted numbers and smooth terms."""

import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import boostcore
from boostcore import Dataset
from boostcore.common.handle import record_of
from boostcore.data.schema import Schema
from boostcore.model.extracted.calendars import DIGITS, NUMBERS, Calendar
from tests.model.composite import (
    ALL_PARTS,
    NOTE,
    extracted_by,
    extracting,
    raw_model,
    raw_table,
    smooth_scores,
)
from tests.model.files import describe, put_together, take_apart
from tests.model.reference import add_leaves, walk, with_derived
from tests.model.test_damaged_files import refused
from tests.model.test_shap_background import enumerate_shapley
from tests.records import changed, from_bytes, to_bytes

MODEL, TABLE = raw_model(), raw_table()
RECORD = record_of(MODEL)
FIXTURE = Path(__file__).with_name("fixtures") / "version-1-extracted.boost"


def test_the_score_is_the_sum_of_the_trees_and_the_smooth_terms():
    cells = RECORD.encode(TABLE).to_dense()
    leaves = walk(RECORD.trees, with_derived(RECORD.derived, cells))
    expected = add_leaves(RECORD.trees, leaves, RECORD.base_score)
    expected += smooth_scores(RECORD.smooth, cells, 1)
    assert_array_equal(MODEL.apply(TABLE), leaves)
    assert_allclose(MODEL.predict(TABLE), expected[:, 0], rtol=0, atol=1e-12)


def python_cell(cell):
    if pd.isna(cell):
        return None
    return cell.to_pydatetime() if isinstance(cell, pd.Timestamp) else cell


def as_json(row):
    return json.loads(row.to_json(orient="records", date_format="iso"))[0] | {
        "price": python_cell(row["price"].iloc[0])
    }


ONE_ROW = {
    "frame": lambda row: row,
    "reordered frame": lambda row: row.assign(extra="x").iloc[:, ::-1],
    "frame of objects": lambda row: row.astype(object),
    "frame of categories": lambda row: row.astype({"engine": "category", "note": "category"}),
    "dict": lambda row: row.to_dict("records")[0],
    "dict of Python values": lambda row: {it: python_cell(row[it].iloc[0]) for it in row},
    "respelt dict": lambda row: row.rename(columns=str.upper).to_dict("records")[0],
    "json": as_json,
    "list": lambda row: row.to_numpy().tolist(),
    "array": lambda row: row.to_numpy(),
    "series": lambda row: [row.iloc[0]],
    "named tuple": lambda row: list(row.itertuples(index=False)),
    "polars": lambda row: pytest.importorskip("polars").from_pandas(row),
    "arrow": lambda row: pytest.importorskip("pyarrow").Table.from_pandas(row),
    "dataset": Dataset,
}


@pytest.mark.parametrize("form", ONE_ROW)
def test_one_row_has_the_bits_of_the_batch(form):
    rows = [ONE_ROW[form](TABLE[at : at + 1]) for at in range(30)]
    assert_array_equal(np.concatenate(list(map(MODEL.predict, rows))), MODEL.predict(TABLE)[:30])
    assert_array_equal(MODEL.shap_values(rows[0])[0], MODEL.shap_values(TABLE[:20])[0])


def test_threads_give_the_same_bits():
    model, table = from_bytes(to_bytes(MODEL)), raw_table(1500)
    expected = MODEL.predict(table, n_jobs=1)
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(lambda n_jobs: model.predict(table, n_jobs=n_jobs), (1, 2, 5)):
            assert_array_equal(found, expected)
    values = MODEL.shap_values(TABLE, n_jobs=1)
    assert_array_equal(model.shap_values(TABLE, n_jobs=3), values)


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("n_rows", [2, 20])
def test_a_missing_number_has_no_calendar_parts(layout, n_rows):
    schema = Schema(2, None, {}, 19000101.0)
    model = extracting(schema, Calendar(1, ALL_PARTS[4:5], NUMBERS, DIGITS))
    X = np.tile([[0, 19000101.0], [1, 20240501]], (n_rows // 2, 1))
    assert_array_equal(extracted_by(model, layout(X))[:, 0], [np.nan, 5] * (n_rows // 2))


def test_a_dataset_of_batches_is_refused_if_texts_are_read():
    batches = Dataset.from_batches([(TABLE, np.zeros(len(TABLE)))])
    with pytest.raises(ValueError, match="Pass each batch itself"):
        MODEL.predict(batches)


def test_a_dataset_keeps_its_texts_when_the_table_is_edited():
    table = raw_table(300)
    table["note"] = [f"late parcel number {it}" for it in range(300)]
    data = Dataset(table)
    model = changed(MODEL, schema=record_of(data).schema)
    expected = model.predict(table)
    table.loc[:, "note"] = "superb"
    assert_array_equal(model.predict(data), expected)


class Hybrids:
    """Predicts rows of numbers, each of which says from which row of a table a cell comes."""

    def __init__(self, model):
        self.model, self.n_outputs = model, model.n_outputs

    def predict(self, numbers, raw):
        columns = {it: TABLE[it].array.take(own) for it, own in zip(TABLE, numbers.T, strict=True)}
        return self.model.predict(pd.DataFrame(columns), raw=raw)


@pytest.mark.parametrize(("seed", "n_outputs"), list(product(range(2), (1, 3))))
def test_shapley_values_are_those_of_the_tables_own_columns(seed, n_outputs):
    model, numbers = raw_model(seed, n_outputs), np.arange(12)[:, None].repeat(5, axis=1)
    values, pairs = enumerate_shapley(Hybrids(model), numbers[:4], numbers[3:])
    rows, others = TABLE[:4], TABLE[3:12]
    assert_allclose(model.shap_values(rows, background=others), values, atol=1e-11)
    assert_allclose(model.shap_interaction_values(rows, background=others), pairs, atol=1e-11)


@pytest.mark.parametrize("n_trees", [0, 6])
def test_the_default_values_add_up_to_the_score(n_trees):
    model = raw_model(n_outputs=2, n_trees=n_trees)
    values, scores = model.shap_values(TABLE), model.predict(TABLE)
    assert_allclose(values.sum(axis=1) + model.expected_value, scores, atol=1e-11)
    assert_allclose(model.shap_interaction_values(TABLE[:5]).sum(axis=2), values[:5], atol=1e-11)
    stored = model.shap_values(TABLE, sparse=True)
    assert_array_equal(np.dstack([it.toarray() for it in stored]), values)


def test_offsets_replace_only_their_part_of_the_base_score():
    model = changed(MODEL, replaced_score=np.array([0.25]), expects_offsets=True)
    offsets = np.linspace(-1, 1, len(TABLE))
    scores = model.predict(TABLE, base_margin=offsets)
    assert_allclose(scores, MODEL.predict(TABLE) - 0.25 + offsets, atol=1e-12)
    assert_array_equal(model.predict(Dataset(TABLE, base_margin=offsets)), scores)
    starts = model.base_values(TABLE, base_margin=offsets)
    assert_allclose(model.shap_values(TABLE).sum(axis=1) + starts, scores, atol=1e-11)


def test_an_explanation_shows_the_tables_own_cells():
    pytest.importorskip("shap")
    rows = TABLE[:3].assign(note=["late  parcel", None, "x" * 99])
    explanation = MODEL.explain(rows)
    assert explanation.feature_names == list(TABLE)
    assert explanation.data.shape == explanation.values.shape == rows.shape
    assert explanation.display_data[:, NOTE].tolist() == ["late parcel", "missing", "x" * 31 + "…"]


@pytest.mark.parametrize("parts", [{}, {"derived": None, "n_trees": 0}], ids=["trees", "none"])
def test_ranges_of_rounds_and_stages_all_include_the_smooth_terms(parts):
    model = raw_model(**parts)
    record = record_of(model)
    start = model.predict(TABLE, rounds=(0, 0))
    cells = record.encode(TABLE).to_dense()
    assert_allclose(start, record.base_score + smooth_scores(record.smooth, cells, 1)[:, 0])
    stages = list(record.staged_scores(record.encode(TABLE), 1))
    assert len(stages) == model.n_rounds
    for stop, scores in enumerate(stages, 1):
        assert_array_equal(scores[:, 0], model.predict(TABLE, rounds=(0, stop)))
        rest = model.predict(TABLE, rounds=(stop, model.n_rounds))
        assert_allclose(scores[:, 0] + rest - start, model.predict(TABLE), atol=1e-12)


def test_an_extracted_number_counts_for_its_column():
    model = changed(MODEL, smooth=())
    splits = model.trees_to_dataframe().dropna(subset="feature")
    assert {"number(engine)", "words(note)"} | set(splits["feature"]) <= {
        *record_of(model).tree_schema().names
    }
    totals = model.feature_importances("total_gain")
    assert totals.sum() == pytest.approx(splits["gain"].sum())
    is_pair = splits["feature"].str.contains(" ")
    for name, total in zip(TABLE, totals, strict=True):
        is_own = splits["feature"].str.contains(rf"(?:^|\(| ){name}(?:$|\)| )")
        assert splits["gain"][is_own & ~is_pair].sum() - 1e-9 <= total
        assert total <= splits["gain"][is_own].sum() + 1e-9


def test_the_model_shows_only_the_tables_own_columns():
    assert (MODEL.n_features, MODEL.feature_names) == (5, tuple(TABLE))
    assert "smooth=True" in repr(MODEL)


def test_no_rounds_can_be_added_to_it():
    y = np.zeros(len(TABLE))
    with pytest.raises(ValueError, match="no rounds can be added"):
        boostcore.train({}, Dataset(TABLE, y), 1, xgb_model=MODEL)
    with pytest.raises(ValueError, match=r"no rounds can be added|plain sum of trees"):
        boostcore.XGBRegressor(n_estimators=1).fit(TABLE, y, xgb_model=MODEL)


def test_a_model_that_has_been_used_pickles_as_a_new_one():
    MODEL.shap_values(TABLE[:1])
    assert pickle.dumps(MODEL) == pickle.dumps(raw_model())
    assert_array_equal(pickle.loads(pickle.dumps(MODEL)).predict(TABLE), MODEL.predict(TABLE))


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("extracted.0.parts", 0, 7, "unknown part"),
        ("extracted.0.parts", 0, -1, "unknown part"),
        ("extracted.0.changes", 1, 0, "ascending instants"),
        ("extracted.0.shifts", 0, math.nan, "must be finite"),
        ("extracted.1.shifts", 0, 3600, "zone"),
        ("extracted.5.keys", 0, -1, "strictly ascending"),
        ("extracted.5.keys", 1, 0, "strictly ascending"),
        ("extracted.5.keys", -1, 2**32, "32 bits"),
        ("extracted.5.weights", 0, math.inf, "must be finite"),
        ("smooth.0.columns", 0, -1, "unknown column"),
        ("smooth.0.columns", 0, 21, "unknown column"),
        ("smooth.0.is_categorical", 0, 1, "exactly if its column is"),
        ("smooth.0.is_categorical", 1, 2, "exactly if its column is"),
        ("smooth.0.starts", 0, 1, "must rise"),
        ("smooth.0.starts", 1, 1, "must rise"),
        ("smooth.0.starts", 1, -(2**63), "must rise"),
        ("smooth.0.starts", -1, 2**40, "must rise"),
        ("smooth.0.knots", 1, -99, "strictly ascending"),
        ("smooth.0.knots", 0, -1e308, "within"),
        ("smooth.0.knots", -1, 1, "must be 0"),
        ("smooth.0.values", 0, 1e10, "angles"),
        ("smooth.0.amplitudes", 0, math.nan, "must be finite"),
    ],
)
def test_unsound_arrays_are_refused(name, place, value, message):
    header, arrays = take_apart(to_bytes(MODEL))
    arrays[name][place] = value
    assert refused(put_together(header, arrays), message)


@pytest.mark.parametrize(
    ("key", "number", "fields", "message"),
    [
        ("extracted", 0, {"kind": "holiday"}, "upgrade boostcore"),
        ("extracted", 0, {"week_start": 6}, "upgrade boostcore"),
        ("extracted", 0, {"column": 5}, "unknown column"),
        ("extracted", 0, {"column": True}, "unknown column"),
        ("extracted", 0, {"column": 0}, "holds no dates"),
        ("extracted", 0, {"origin": "local"}, "zone"),
        ("extracted", 0, {"unit": 1000.0}, "must have the unit 1"),
        ("extracted", 1, {"unit": 60.0}, "unknown origin or unit"),
        ("extracted", 2, {"column": 0}, "holds none"),
        ("extracted", 5, {"kind": "length"}, "unknown entry"),
        ("smooth", 0, {"first_output": 1}, "does not have"),
        ("smooth", 0, {"first_output": -1}, "need an output"),
        ("smooth", 0, {"first_output": "0"}, "need an output"),
        ("smooth", 0, {"activation": "tanh"}, "upgrade boostcore"),
    ],
)
def test_unsound_entries_are_refused(key, number, fields, message):
    header, arrays = take_apart(to_bytes(MODEL))
    header["model"][key][number] |= fields
    assert refused(put_together(header, arrays), message)


def test_a_file_that_lacks_any_array_or_entry_is_refused():
    header, arrays = take_apart(to_bytes(MODEL))
    for name in arrays:
        rest = {it: array for it, array in arrays.items() if it != name}
        assert refused(put_together(header | {"arrays": describe(rest)}, rest), "lacks")
    for key in ("extracted", "smooth"):
        for entries in (header["model"][key][:-1], header["model"][key] * 2, None, {}):
            fields = header["model"] | {key: entries}
            assert refused(put_together(header | {"model": fields}, arrays), "")


def test_the_file_of_format_version_1_predicts_as_it_always_did():
    """This file is part of the compatibility promise. Never write it again."""
    expected = json.loads(FIXTURE.with_suffix(".json").read_text(encoding="utf-8"))
    assert boostcore.load(FIXTURE).predict(expected["rows"], raw=True).tolist() == expected["raw"]
