"""A model that joins several has each one's scores and explanations as one of its outputs."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from boostcore import BoostRegressor
from boostcore.common.handle import record_of
from boostcore.model.joining import join_outputs
from boostcore.model.model import Model
from tests.model.composite import raw_model, raw_table, smooth_model
from tests.model.reference import random_model
from tests.model.test_shap_background import COUNTS, derived_model, mixed_rows
from tests.records import changed, from_bytes, to_bytes


def joined(models, link="identity"):
    return from_bytes(to_bytes(Model(join_outputs(list(map(record_of, models)), link))))


def with_defaults_of_zero(model):
    return changed(model, derived=replace(record_of(model).derived, table_defaults=np.zeros(2)))


def of_raw_columns():
    schema = record_of(raw_model()).schema
    plain = random_model(counts=[0, 4], schema=schema)
    return [
        raw_model(1, reads_text=False),
        plain,
        raw_model(2),
        raw_model(3, n_trees=0),
    ], raw_table()


def of_codes():
    first, second = (with_defaults_of_zero(derived_model(seed)) for seed in (1, 2))
    models = [random_model(counts=COUNTS), first, smooth_model(counts=COUNTS), second]
    return models, mixed_rows(0, 60)


def of_plain_trees():
    models = [random_model(seed, COUNTS, (5,) * seed) for seed in range(3)]
    return models, mixed_rows(0, 60)


@pytest.mark.parametrize("make", [of_raw_columns, of_codes, of_plain_trees])
def test_each_output_is_that_of_its_model(make):
    models, X = make()
    model = joined(models)
    assert_array_equal(model.predict(X), np.transpose([it.predict(X) for it in models]))
    for method in ("shap_values", "shap_interaction_values"):
        expected = [getattr(it, method)(X[:4], background=X[4:20]) for it in models]
        found = getattr(model, method)(X[:4], background=X[4:20])
        assert_allclose(found, np.stack(expected, axis=-1), atol=1e-11)
    totals = model.shap_values(X).sum(axis=1) + model.expected_value
    assert_allclose(totals, model.predict(X), atol=1e-11)
    gains = sum(it.feature_importances("total_gain").sum() for it in models)
    assert model.feature_importances("total_gain").sum() == pytest.approx(gains)


def test_what_several_models_extract_alike_is_extracted_once():
    first, second = raw_model(1), raw_model(2)
    extracted = record_of(joined([first, second, first])).extracted
    # Only the scores of their words differ.
    assert len(extracted) == len(record_of(first).extracted) + 1


def test_the_first_rounds_hold_the_first_trees_of_every_output():
    short, long = random_model(1, sizes=(5,) * 2), random_model(2, sizes=(5,) * 6)
    X = np.random.default_rng(0).integers(3, size=(20, 4))
    expected = short.predict(X, rounds=(0, 1)), long.predict(X, rounds=(0, 3))
    assert_array_equal(joined([short, long]).predict(X, rounds=(0, 4)), np.transpose(expected))


def test_each_output_takes_its_own_offsets():
    models = [
        raw_model(seed, replaced_score=np.array([seed / 4]), expects_offsets=True)
        for seed in (1, 2)
    ]
    X, offsets = raw_table(), np.random.default_rng(0).normal(size=(60, 2))
    expected = [it.predict(X, base_margin=own) for it, own in zip(models, offsets.T, strict=True)]
    assert_array_equal(joined(models).predict(X, base_margin=offsets), np.transpose(expected))


def test_quantiles_never_cross():
    model, X = joined([raw_model(seed) for seed in range(3)], "sorted"), raw_table()
    assert_array_equal(model.predict(X), np.sort(model.predict(X, raw=True)))


def test_tables_with_other_defaults_are_refused():
    with pytest.raises(ValueError, match="same defaults"):
        joined([derived_model(1), derived_model(2)])


def test_a_fit_to_two_targets_equals_a_fit_to_each():
    X, rng = raw_table(300), np.random.default_rng(0)
    Y = np.c_[X["when"].dt.hour.fillna(0), X["note"].str.count("late").fillna(0)]
    Y += rng.normal(size=Y.shape) / 10
    estimator = BoostRegressor(n_estimators=8, smooth_members=True, n_jobs=1)
    expected = [estimator.fit(X, y).predict(X) for y in Y.T]
    assert_array_equal(estimator.fit(X, Y).predict(X), np.transpose(expected))
