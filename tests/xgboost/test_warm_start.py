"""Training that continues from an earlier model."""

from pathlib import Path

import numpy as np
import pytest
import xgboost

from boostcore import Dataset, XGBClassifier, XGBRegressor, load, train
from boostcore.common.handle import record_of
from tests.records import without_card
from tests.xgboost.small_table import CLASSES, FRAME, KINDS, SMALL, X, Y


@pytest.mark.parametrize(
    "params",
    [
        {"subsample": 0.6, "colsample_bynode": 0.5, "num_parallel_tree": 2},
        {"subsample": 0.4, "sampling_method": "gradient_based"},
        {"multi_strategy": "multi_output_tree", "tree_method": "approx"},
    ],
)
def test_continued_training_equals_one_long_fit(params, tmp_path):
    whole = XGBClassifier(n_estimators=7, n_jobs=3, **params).fit(X, KINDS)
    first = XGBClassifier(n_estimators=3, n_jobs=1, **params).fit(X, KINDS)
    first.model_.save(tmp_path / "first")
    for source in (first, first.model_, tmp_path / "first"):
        rest = XGBClassifier(n_estimators=4, **params).fit(X, KINDS, xgb_model=source)
        assert without_card(rest.model_) == without_card(whole.model_)


@pytest.mark.parametrize(
    "params", [{"rate_drop": 0.3, "sample_type": "weighted"}, {"booster": "gblinear"}]
)
def test_dropout_and_linear_models_continue_to_within_rounding(params):
    rows = Dataset(X, Y)
    continued = train(params, rows, 5, xgb_model=train(params, rows, 5))
    np.testing.assert_allclose(continued.predict(X), train(params, rows, 10).predict(X), atol=1e-7)


def test_a_later_batch_may_lack_classes_and_levels():
    table = FRAME.assign(kind=KINDS)
    first, later = XGBClassifier(**SMALL).fit(table, CLASSES), CLASSES == 2
    second = XGBClassifier(**SMALL).fit(table[later].iloc[:, ::-1], CLASSES[later], xgb_model=first)
    old_rounds = second.predict_proba(table, iteration_range=(0, 6))
    assert second.model_.n_rounds == 12 and (old_rounds == first.predict_proba(table)).all()
    with pytest.raises(ValueError, match="cannot go on"):
        XGBRegressor().fit(table, Y, xgb_model=first)


def test_a_model_of_xgboosts_can_be_continued():
    theirs = xgboost.XGBRegressor(**SMALL).fit(X, Y)
    ours = XGBRegressor(**SMALL).fit(X, Y, xgb_model=theirs.get_booster())
    expected = xgboost.XGBRegressor(n_estimators=12, max_depth=3).fit(X, Y).predict(X)
    np.testing.assert_allclose(ours.predict(X), expected, atol=1e-4)


def test_a_model_with_derived_features_is_not_continued():
    model = load(Path(__file__).parents[1] / "model" / "fixtures" / "version-1-derived.boost")
    assert record_of(model).derived is not None
    with pytest.raises(ValueError, match="derived features"):
        XGBRegressor().fit(X, Y, xgb_model=model)
