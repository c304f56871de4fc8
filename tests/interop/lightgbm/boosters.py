"""Small models of real LightGBM, and rows that probe their splits."""

import numpy as np
import pytest

from boostcore.interop.lightgbm.arrays import NEAR_ZERO
from boostcore.interop.lightgbm.parse import parse_model
from tests.interop.samples import numbers, target

lightgbm = pytest.importorskip("lightgbm")
EXACT = {"rtol": 1e-12, "atol": 1e-12}
QUIET = {"verbose": -1, "num_threads": 1, "num_leaves": 7, "min_data_in_leaf": 5}
QUIET |= {"min_data_per_group": 5, "cat_smooth": 1}
TINY = [0.0, 5e-324, 1e-40, 1e-35, NEAR_ZERO, np.nextafter(NEAR_ZERO, 1), 1e-30]
SPECIAL = [*TINY, *np.negative(TINY), np.nan, np.inf, -np.inf, 1e300, -1e300]
ODD_CODES = [-1, -5, 0, 1, 31, 32, 33, 64, 99, 70_000, 2**31 - 1, np.nan]

# name: parameters, kind of target
CASES = {
    "plain": ({}, "number"),
    "no missing values": ({"use_missing": False}, "number"),
    "zero as missing": ({"zero_as_missing": True}, "number"),
    "one against the rest": ({"max_cat_to_onehot": 32}, "number"),
    "lone leaf": ({"min_data_in_leaf": 300}, "number"),
    "monotone": ({"monotone_constraints": [1, 0, -1, 0, 0, 0]}, "number"),
    "forest": ({"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6}, "number"),
    "forest of classes": (
        {"boosting": "rf", "feature_fraction": 0.6, "objective": "multiclass", "num_class": 3},
        "classes",
    ),
    "dart": ({"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0}, "number"),
    "absent class": ({"objective": "multiclass", "num_class": 4}, "classes"),
    "ova": ({"objective": "multiclassova", "num_class": 3, "sigmoid": 1.5}, "classes"),
    "binary": ({"objective": "binary"}, "binary"),
    "sigmoid": ({"objective": "binary", "sigmoid": 0.7}, "binary"),
    "root": ({"reg_sqrt": True}, "number"),
    "custom": ({"objective": lambda raw, data: (raw - data.get_label(), raw * 0 + 1)}, "number"),
    **{it: ({"objective": it}, "number") for it in ("l1", "huber", "fair", "quantile", "mape")},
    **{it: ({"objective": it}, "positive") for it in ("poisson", "gamma", "tweedie")},
    **{it: ({"objective": it}, "binary") for it in ("xentropy", "xentlambda")},
    **{it: ({"objective": it}, "classes") for it in ("lambdarank", "rank_xendcg")},
}


def table():
    """Numbers with NaN and zeros, a column without NaN, and one of category codes."""
    random = np.random.default_rng(3)
    X, whole = numbers(), random.integers(-2, 3, 400)
    codes = random.choice([0, 1, 2, 5, 31, 32, 70, np.nan], 400)
    y = target(X) + 2 * np.cos(np.nan_to_num(codes)) + (whole == 0) + 0.3 * whole
    X[:, 3] = np.where(random.random(400) < 0.3, 0, X[:, 3])
    return np.c_[X, whole, codes], y + 1.5 * (X[:, 3] == 0) + np.nan_to_num(X[:, 3])


def train(X, y, rounds=5, categorical="auto", **parameters):
    group = [20] * 20 if "rank" in str(parameters.get("objective")) else None
    data = lightgbm.Dataset(X, y, group=group, categorical_feature=categorical)
    return lightgbm.train(QUIET | parameters, data, rounds)


def booster_of(case):
    (parameters, kind), (X, y) = CASES[case], table()
    targets = {"number": y, "binary": y > 1, "positive": np.exp(y / 3)}
    return train(X, targets.get(kind, np.digitize(y, [0, 2])), categorical=[5], **parameters)


def probes(booster, X, categorical=(5,)):
    """Rows of X with cells on or beside a threshold, near zero, extreme, or of odd codes."""
    random, file = np.random.default_rng(4), parse_model(booster.model_to_string())
    rows = np.tile(X, (4, 1))
    for column in range(X.shape[1]):
        values = ODD_CODES
        if column not in categorical:
            on = file.trees.threshold[file.trees.split_feature == column]
            values = [*on, *np.nextafter(on, np.inf), *np.nextafter(on, -np.inf), *SPECIAL]
        chosen = random.random(len(rows)) < 0.4
        rows[chosen, column] = random.choice(values, chosen.sum())
    return rows
