"""The Boost estimators on hashed columns and on hundreds of classes, beside default LightGBM.

Each library chooses its own number of trees, so the times must be read with the losses.
"""

from typing import Any

import numpy as np

from bench.contenders import BOOSTCORE, LIGHTGBM, Contender, Settings
from bench.workloads import SEED, Data, Synthetic, shuffle_and_split

DEFAULTS = Settings(100, 0, leaves=31)  # LightGBM's, which ours does not read
HASHED_COLUMNS, WORDS, WORDS_PER_ROW = 1 << 20, 50_000, 50
CLASSES, CLASS_FEATURES, CLASS_NOISE = 200, 10, 0.7


def hashed(rows: int) -> Data:
    """Counts of words with Zipf's frequencies, and a logistic label that is linear in them."""
    from scipy.sparse import csr_matrix

    random, total = np.random.default_rng(SEED), rows + rows // 4
    columns, effects = random.integers(HASHED_COLUMNS, size=WORDS), random.normal(size=WORDS)
    frequencies = 1 / np.arange(1, WORDS + 1)
    words = random.choice(WORDS, (total, WORDS_PER_ROW), p=frequencies / frequencies.sum())
    logits = effects[words].sum(axis=1)
    y = (logits - np.median(logits) + random.logistic(size=total) > 0).astype(np.int32)
    places = np.arange(total).repeat(WORDS_PER_ROW), columns[words].ravel()
    X = csr_matrix((np.ones(words.size, np.float32), places), shape=(total, HASHED_COLUMNS))
    return shuffle_and_split("binary", X, y)


def many_classes(rows: int) -> Data:
    """A normal cloud around a random centre for each class, of which each has at least 25 rows."""
    random, total = np.random.default_rng(SEED), rows + rows // 4
    centres = random.normal(size=(min(CLASSES, total // 25), CLASS_FEATURES))
    y = np.arange(total, dtype=np.int32) % len(centres)
    X = centres[y] + CLASS_NOISE * random.normal(size=(total, CLASS_FEATURES))
    return shuffle_and_split("multiclass", X.astype(np.float32), y)


def _boost(library: Any, data: Data, settings: Settings, threads: int) -> Any:
    estimator = library.BoostRegressor if data.task == "regression" else library.BoostClassifier
    return estimator(n_jobs=threads, verbose=False)


def _lightgbm(library: Any, data: Data, settings: Settings, threads: int) -> Any:
    return library.LGBMClassifier(n_estimators=settings.rounds, n_jobs=threads, verbose=-1)


HASHED, MANY_CLASSES = Synthetic(hashed, 5_000), Synthetic(many_classes, 20_000)
OURS = Contender(BOOSTCORE.name, "boostcore", _boost)
PAIR = OURS, Contender(LIGHTGBM.name, "lightgbm", _lightgbm)
