"""A restart that scores only the new trees, or keeps its bins, gives the bits of a fresh one."""

import numpy as np
import pandas as pd
import pytest

import boostcore.lightgbm as lgb
import boostcore.xgboost as xgb
from boostcore.data.source import MemorySource
from boostcore.learners.newton import kept_scores
from boostcore.learners.newton.kept_scores import KeptScores

RANDOM = np.random.default_rng(0)
NUMBERS = np.where(RANDOM.random((600, 3)) < 0.1, np.nan, RANDOM.normal(size=(600, 3)))
X = pd.DataFrame(NUMBERS, columns=list("abc")).assign(d=pd.Categorical(RANDOM.integers(0, 5, 600)))
Y = np.digitize(np.nansum(NUMBERS, axis=1) + X["d"].cat.codes % 2, [0, 1])


@pytest.fixture
def reuses(monkeypatch):
    """Compare all kept scores with the model's own, and note whether any trees were spared."""
    found, scores, begins_with = [], KeptScores.scores, kept_scores._begins_with

    def checked(self, model, matrix, threads, offsets, reading=None):
        result = scores(self, model, matrix, threads, offsets, reading)
        assert result.tobytes() == model.scores(matrix, threads, None, offsets).tobytes()
        return result

    def noted(trees, first):
        found.append(begins_with(trees, first))
        return found[-1]

    monkeypatch.setattr(KeptScores, "scores", checked)
    monkeypatch.setattr(kept_scores, "_begins_with", noted)
    return found


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"objective": "multiclass", "num_class": 3},
        {"use_missing": False},
        {"boosting": "dart", "drop_rate": 0.3},
        {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5},
    ],
)
def test_lightgbm_restarts_have_the_scores_of_the_whole_model(reuses, params):
    rows = lgb.Dataset(X[:400], Y[:400], params=params, free_raw_data=False)
    booster = lgb.Booster(params | {"verbose": -1}, rows)
    booster.add_valid(rows.create_valid(X[400:], Y[400:]), "valid")
    for number in range(9):
        booster.reset_parameter({"num_leaves": 4 + number})
        booster.eval_valid()
        booster.update()
        if number % 3 == 2:
            booster.rollback_one_iter().rollback_one_iter()
        if number == 6:
            rows.set_init_score(np.ones((400, params.get("num_class", 1))))
    assert any(reuses)
    assert not all(reuses)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"objective": "multi:softprob", "num_class": 3, "multi_strategy": "multi_output_tree"},
        {"booster": "dart", "rate_drop": 0.1},
    ],
)
def test_xgboost_restarts_have_the_scores_of_the_whole_model(reuses, params):
    sets = [xgb.DMatrix(X[it::3], Y[it::3], enable_categorical=True) for it in range(3)]
    booster = xgb.Booster(params, sets)
    for number in range(9):
        booster.set_param("max_depth", 2 + number % 3)
        booster.update(sets[number % 2], number)
        booster.eval(sets[2])
        if number == 5:
            for it in sets:
                it.set_base_margin(np.ones((200, params.get("num_class", 1))))
    assert any(reuses)


def test_kept_scores_leave_room_for_three_sets_of_bins(reuses, monkeypatch):
    binned, bin_rows = [], MemorySource.bin

    def noted(self, max_bin, *others):
        binned.append(max_bin)
        return bin_rows(self, max_bin, *others)

    monkeypatch.setattr(MemorySource, "bin", noted)
    rows, booster = xgb.DMatrix(NUMBERS, Y), None
    for max_bin in [16, 32, 64] * 3:
        booster = xgb.train({"max_bin": max_bin}, rows, 1, xgb_model=booster)
    assert binned == [16, 32, 64]
    assert reuses == [True] * 7


@pytest.mark.parametrize(("first", "second"), [(0, 0), (0, 200), (200, 200), (200, 100), (200, 0)])
def test_bins_outlast_new_weights_only_if_the_same_rows_count(first, second):
    def weights(n_zeros, period):
        return (np.arange(600) >= n_zeros) * (1.0 + np.arange(600) % period)

    params = {"verbose": -1, "max_bin": 15}
    used = lgb.Dataset(NUMBERS, Y, weight=weights(first, 2), free_raw_data=False)
    lgb.train(params, used, 1)
    used.set_weight(weights(second, 7))
    fresh = lgb.Dataset(NUMBERS, Y, weight=weights(second, 7))
    assert lgb.train(params, used, 3).dump_model() == lgb.train(params, fresh, 3).dump_model()
