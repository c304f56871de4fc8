"""Set splits of many categories, against a full sort in NumPy."""

import numpy as np
import pytest

from boostcore.engine.grow.settings import TreeSettings
from tests.engine.reference import binned, grow


def best_gain(codes, gradients, hessians, settings):
    sums, weights = np.bincount(codes, gradients), np.bincount(codes, hessians)
    values = np.where(weights < settings.min_child_hessian, 0, -sums / (weights + settings.l2))
    order = np.argsort(values, kind="stable")

    def score(gradient, hessian):
        return gradient**2 / (hessian + settings.l2)

    gains = []
    for end in (order, order[::-1]):
        listed = end[: min(settings.max_split_categories, len(order)) - 1]
        gradient, left = sums[listed].cumsum(), weights[listed].cumsum()
        right = weights.sum() - left
        scores = score(gradient, left) + score(sums.sum() - gradient, right)
        gains.extend(scores[np.minimum(left, right) >= settings.min_child_hessian])
    return max(gains) - score(sums.sum(), weights.sum())


@pytest.mark.parametrize("levels", [40, 200, 900, 3000])
@pytest.mark.parametrize("least", [0.1, 1, 6, 40])
@pytest.mark.parametrize("most_listed", [8, 64, 500])
def test_light_and_absent_categories_rank_at_zero(levels, least, most_listed):
    rng = np.random.default_rng(levels)
    codes = np.append((levels * rng.random(6000) ** 3).astype(int), levels - 1)
    hessians = rng.uniform(0.5, 2, len(codes))
    gradients = hessians * (rng.normal(size=levels)[codes] + rng.normal(size=len(codes)))
    settings = TreeSettings(
        l2=1.0, max_depth=1, min_child_hessian=least, max_split_categories=most_listed
    )
    trees, _ = grow(binned(codes[:, None].astype(float), [levels]), gradients, hessians, settings)
    assert trees.nodes["gain"][0] == pytest.approx(best_gain(codes, gradients, hessians, settings))
