"""The area under the ROC curve by counting pairs, against a search in sorted predictions."""

import numpy as np
import pytest

from boostcore.objectives.kernels.pair_counts import roc_area

CHANCES = {
    "even": lambda rng, n: rng.random(n),
    "sure": lambda rng, n: 1 / (1 + np.exp(rng.normal(0, 40, n))),
    "few": lambda rng, n: rng.random(n).round(1),
    "tied": lambda rng, n: rng.choice(rng.random(n // 12 + 1), n),
    "equal": lambda rng, n: np.full(n, 0.25),
    "tiny": lambda rng, n: 2.0 ** rng.uniform(-1080, -60, n),
    "nested": lambda rng, n: 0.5 + rng.normal(0, 0.05, n) * 2.0 ** -rng.integers(0, 60, n),
    "ends": lambda rng, n: rng.choice([-0.0, 0.0, 5e-324, 0.5 - 2**-54, 0.5, 1 - 2**-53, 1], n),
}


@pytest.mark.parametrize("kind", CHANCES)
@pytest.mark.parametrize("n_rows", [2, 30, 700, 70_001])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.98])
def test_every_pair_is_counted(kind, n_rows, share):
    rng = np.random.default_rng(n_rows)
    chances, labels = CHANCES[kind](rng, n_rows), (rng.random(n_rows) < share).astype(float)
    labels[:2] = 0, 1
    negatives, positives = np.sort(chances[labels == 0]), chances[labels == 1]
    halves = sum(int(negatives.searchsorted(positives, it).sum()) for it in ("left", "right"))
    for threads in (1, 3):
        assert roc_area(labels, chances, threads) == halves / (2 * len(negatives) * len(positives))


@pytest.mark.parametrize(
    ("label", "chance"), [(0, 0.5), (0.5, 0.5), (2, 0.5), (1, np.nan), (1, -1e-9), (1, np.inf)]
)
def test_other_rows_are_left_to_the_general_kernel(label, chance):
    assert roc_area(np.array([0.0, 0, label]), np.array([0.1, 0.9, chance]), 1) is None
