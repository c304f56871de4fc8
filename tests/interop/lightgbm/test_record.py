"""A file that we have read gives the text, dump, table and figures that LightGBM gives."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from boostcore.interop.lightgbm.dump import dump_model, trees_to_dataframe
from boostcore.interop.lightgbm.parse import parse_model
from boostcore.interop.lightgbm.text import model_text
from tests.interop.lightgbm.boosters import CASES, booster_of, lightgbm, table, train
from tests.interop.samples import frame


def rounded(data):
    """LightGBM reads the numbers that have six digits a little inexactly."""
    return json.loads(json.dumps(data), parse_float=lambda text: f"{float(text):.12g}")


@pytest.mark.parametrize("case", CASES)
def test_the_text_and_the_dump_are_lightgbms(case):
    booster = booster_of(case)
    file = parse_model(text := booster.model_to_string())
    assert model_text(file) == text
    assert rounded(dump_model(file)) == rounded(booster.dump_model())


@pytest.mark.parametrize("kind", ["split", "gain"])
@pytest.mark.parametrize(("start", "count"), [(0, 2), (1, 3), (3, -1), (-2, 0), (9, 1)])
def test_a_range_of_iterations(start, count, kind):
    booster = booster_of("absent class")
    file = parse_model(booster.model_to_string())
    assert model_text(file, start, count, kind) == booster.model_to_string(count, start, kind)
    theirs = booster.dump_model(count, start, kind)
    assert rounded(dump_model(file, start, count, kind)) == rounded(theirs)
    assert_allclose(file.importances(kind, count), booster.feature_importance(kind, count))


@pytest.mark.parametrize("parameters", [{}, {"min_data_in_leaf": 300}])
def test_the_table_of_nodes(parameters):
    booster = train(*frame(), **parameters)
    file = parse_model(text := booster.model_to_string())
    assert model_text(file) == text
    pd.testing.assert_frame_equal(trees_to_dataframe(file), booster.trees_to_dataframe())


def test_leaves_bounds_and_thresholds():
    booster, X = booster_of("plain"), table()[0]
    file = parse_model(booster.model_to_string())
    assert file.leaf_value(2, 3) == booster.get_leaf_output(2, 3)
    assert_allclose(file.bounds(), (booster.lower_bound(), booster.upper_bound()))
    assert_array_equal(
        np.histogram(file.thresholds(0), 3)[1], booster.get_split_value_histogram(0, 3)[1]
    )
    changed = lightgbm.Booster(model_str=model_text(file.with_leaf_value(2, 3, 9.5)))
    assert_array_equal(changed.predict(X), booster.set_leaf_output(2, 3, 9.5).predict(X))
    for call in (
        lambda: file.leaf_value(5, 0),
        lambda: file.leaf_value(0, -1),
        lambda: file.with_leaf_value(0, 0, np.nan),
        lambda: file.thresholds(5),
        lambda: file.importances("cover"),
    ):
        with pytest.raises(ValueError):
            call()


def test_iterations_can_be_cut_apart_and_joined():
    file = parse_model(text := booster_of("absent class").model_to_string())
    assert model_text(file.iterations(0, 2).joined(file.iterations(2))) == text
    assert model_text(file.take([]).joined(file)) == text
    backwards = np.arange(file.n_trees)[::-1]
    assert model_text(file.take(backwards).take(backwards)) == text


def test_a_users_parser_settings_are_kept():
    file = parse_model(booster_of("plain").model_to_string())
    text = model_text(replace(file, parser='{"className": "mine"}\n'))
    assert (
        model_text(parse_model(text)) == lightgbm.Booster(model_str=text).model_to_string() == text
    )
