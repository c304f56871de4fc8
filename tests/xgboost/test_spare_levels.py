"""Levels that a frame declares, and that only the rows outside the training set hold."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

from boostcore.interop import from_xgboost
from tests.xgboost.pairs import CLOSE, FRAME, SIGNAL, X, both, ours, theirs

CODES = X[:, 2].astype(int)
IS_SEEN = ~np.isin(CODES, [0, 4, 11])
LEVELS = {
    "text": list("abcdefghijkl"),
    "a blank and a spelling": [" ", *"bcdBfghijkl"],
    "small integers": range(12),
    "large integers": range(-100_000, 1_100_000, 100_000),
}


def by_train(table):
    return ours.train({"max_depth": 3}, ours.DMatrix(table[IS_SEEN], SIGNAL[IS_SEEN]), 4)


def by_estimator(table):
    fitted = ours.XGBRegressor(n_estimators=4, max_depth=3).fit(table[IS_SEEN], SIGNAL[IS_SEEN])
    return pickle.loads(pickle.dumps(fitted)).get_booster()


@pytest.mark.filterwarnings("ignore:column 'town'")
@pytest.mark.parametrize("train", [by_train, by_estimator])
@pytest.mark.parametrize("levels", LEVELS.values(), ids=LEVELS)
def test_xgboost_scores_the_whole_frame_as_we_do(train, levels):
    table = FRAME.assign(town=pd.Categorical.from_codes(CODES, list(levels)))
    booster = train(table)
    expected = booster.inplace_predict(table)
    for source in booster[:], pickle.loads(pickle.dumps(booster)):
        loaded = ours.Booster(model_file=source.save_raw())
        peer = theirs.Booster(model_file=loaded.save_raw("json"))
        np.testing.assert_allclose(peer.inplace_predict(table), expected, **CLOSE)
    # Fewer rounds make the float64 copy stale, so XGBoost's trees are read.
    np.testing.assert_allclose(
        from_xgboost(peer[:2]).predict(table), booster[:2].inplace_predict(table), **CLOSE
    )


def test_a_dump_lists_the_codes_of_the_frame():
    def program(xgb):
        rows = xgb.DMatrix(FRAME[["town"]][IS_SEEN], CODES[IS_SEEN] == 7, enable_categorical=True)
        booster = xgb.train({"max_depth": 1, "max_cat_to_onehot": 20}, rows, 1)
        return set(json.loads(booster.get_dump(dump_format="json")[0])["split_condition"])

    found, expected = both(program)
    assert found in (expected, set(CODES[IS_SEEN]) - expected)


def test_damaged_spare_levels_are_refused():
    raw = by_train(FRAME).save_raw("json").replace(rb"[\"a\",\"e\",\"l\"]", b"[[]]")
    with pytest.raises(ValueError, match="spare_levels"):
        ours.Booster(model_file=raw)
