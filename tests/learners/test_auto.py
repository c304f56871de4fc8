"""The parts of automatic boosting, each against a plain reference."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn import metrics

from boostcore.engine.base.matrix import Matrix
from boostcore.learners.auto import blending, losses
from boostcore.learners.auto.folds import Fold, Judge, hold_out
from boostcore.learners.auto.target_encoding import PRIOR_NUMBERS, TargetEncoder
from boostcore.learners.auto.time_order import ages_of
from boostcore.model.derived import Derived
from boostcore.objectives.base import Targets
from boostcore.objectives.catalogue import OBJECTIVES

CODES = np.random.default_rng(0).integers(0, 9, (300, 2)).astype(float)


def encoder_of(y, groups=None):
    rows = Fold.of(Matrix(CODES), np.full(2, 9, np.int32), Targets(y))
    return TargetEncoder(replace(rows, n_training=200, groups=groups))


def rows_of(targets, **marks):
    matrix = Matrix(np.zeros((len(targets.values), 1)))
    return replace(Fold.of(matrix, np.zeros(1, np.int32), targets), **marks)


def test_held_out_rows_get_the_stored_smoothed_means():
    y = np.random.default_rng(1).normal(size=300)
    statistics, departures = encoder_of(y), y[:200] - y[:200].mean()
    features = np.array(statistics.features([(0, 1)], seed=0))[:, 200:]
    same = (CODES[200:, None] == CODES[:200]).all(axis=2)
    means = same @ departures / (same.sum(axis=1) + PRIOR_NUMBERS) / np.abs(departures).max()
    assert_allclose(features, [same.sum(axis=1), means], atol=1e-6)
    stored = statistics.add_tables(Derived(2), [(0, 1)]).checked(2)
    assert_array_equal(stored.extend(Matrix(CODES[200:]))[:, 2:].T, features)


def test_not_one_bit_of_a_rows_features_depends_on_its_own_target():
    y = np.random.default_rng(1).integers(-9, 10, 300) / 3
    before = np.array(encoder_of(y).features([(0,), (0, 1)], seed=0))
    for row in range(20):
        # A swap with a row of other categories keeps the overall mean.
        other = np.flatnonzero((CODES[:200, 0] != CODES[row, 0]) & (y[:200] != y[row]))[0]
        swapped = y.copy()
        swapped[[row, other]] = y[[other, row]]
        after = np.array(encoder_of(swapped).features([(0,), (0, 1)], seed=0))
        assert_array_equal(after[:, row], before[:, row])
        assert (after != before).any()


def test_a_row_does_not_see_its_own_group():
    y, groups = np.arange(300.0), CODES[:200, 0].astype(np.intp)
    assert not encoder_of(y, groups).features([(0,)], seed=0)[1][:200].any()
    assert not encoder_of(y, groups).features([(0,)], seed=0)[0][:200].any()


def test_held_out_rows_are_stratified_and_never_a_whole_class():
    codes = np.repeat([0, 1, 2], [4949, 50, 1])
    for seed in range(10):
        splits = hold_out(rows_of(Targets(codes, classes=np.arange(3))), None, seed)
        assert 3 <= len(splits) <= 4  # until 3,000 rows have been held out
        for _, held in splits:
            assert_allclose(np.bincount(codes[held], minlength=3), [990, 10, 0], atol=2)
            assert 4999 not in held


def test_groups_stay_together_and_time_runs_forwards():
    targets, groups = Targets(np.arange(100.0)), np.arange(100) // 5
    splits = hold_out(rows_of(targets, groups=groups), None, 0)
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(100))
    assert not any(set(groups[training]) & set(groups[held]) for training, held in splits)
    for given in (None, groups):
        ((_, held),) = hold_out(
            rows_of(targets, groups=given, ages=ages_of(targets.values)), 0.1, 0
        )
        assert held.tolist() == list(range(90, 100))
    with pytest.raises(ValueError, match="two distinct"):
        hold_out(rows_of(targets, groups=np.zeros(100, np.intp)), None, 0)


def test_the_blend_drops_a_bad_booster_and_the_scale_undoes_overconfidence():
    rng = np.random.default_rng(0)
    truth = rng.normal(0, 2, (1, 20_000))
    scores = truth + rng.normal(size=(3, 1, 20_000)) * np.array([1, 1, 9])[:, None, None]
    weights = blending.choose_weights(scores, lambda it: np.square(it - truth).mean())
    assert_allclose(weights, [0.5, 0.5, 0])
    targets = Targets((truth[0] + rng.logistic(size=20_000) > 0).astype(int), None, np.arange(2))
    scale = blending.choose_scale(truth * 1.25, np.zeros(1), Judge(losses.log_loss, targets))
    assert scale == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize(
    ("name", "power"), [("squared_error", 0), ("poisson", 1), ("tweedie", 1.3), ("gamma", 2)]
)
def test_deviances_equal_scikit_learns(name, power):
    y, predictions, weights = np.random.default_rng(0).exponential(size=(3, 50))
    y[:5] *= power == 2
    targets = Targets(y, weights)
    scores = np.log(predictions) if power else predictions
    expected = metrics.mean_tweedie_deviance(y, predictions, sample_weight=weights, power=power)
    judge = Judge(losses.regression_loss(name, targets, 0.5, power), targets)
    assert judge.mean(scores[None]) == pytest.approx(expected)


def test_the_loss_of_several_classes_equals_scikit_learns():
    scores, codes = np.random.default_rng(0).normal(size=(3, 60)), np.arange(60) % 3
    expected = metrics.log_loss(codes, (np.exp(scores) / np.exp(scores).sum(axis=0)).T)
    judge = Judge(losses.log_loss, Targets(codes, classes=np.arange(3)))
    assert judge.mean(scores) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["absolute_error", "quantile", "huber"])
def test_robust_losses_equal_their_references(name):
    y, predictions = np.random.default_rng(0).normal(size=(2, 50))
    expected = {
        "absolute_error": metrics.mean_absolute_error(y, predictions),
        "quantile": metrics.mean_pinball_loss(y, predictions, alpha=0.8),
        "huber": special.huber(stats.median_abs_deviation(y), y - predictions).mean(),
    }
    objective = losses.regression_loss(name, Targets(y), 0.8, 1.5)(Targets(y))
    assert objective.row_losses(predictions[None]).mean() == pytest.approx(expected[name])


@pytest.mark.parametrize("name", ["reg:pseudohubererror", "reg:squaredlogerror", "reg:logistic"])
def test_a_loss_does_not_inherit_the_row_losses_of_another(name):
    with pytest.raises(NotImplementedError, match=name):
        OBJECTIVES[name](name, Targets(np.full(3, 0.5))).row_losses(np.zeros((1, 3)))
