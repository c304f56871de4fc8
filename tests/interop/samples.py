"""Small tables, and rows that sit on a model's thresholds."""

import numpy as np
import pandas as pd

import boostcore
from boostcore.common.handle import record_of
from boostcore.interop.float32 import nearest, step

CLOSE = {"rtol": 1e-5, "atol": 1e-5}  # XGBoost adds leaves in float32


def numbers(dtype=np.float64):
    """Continuous columns and one of repeated decimals, with missing values."""
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 4))
    X[:, 1] = X[:, 1].round(1)
    X[random.random(X.shape) < 0.1] = np.nan
    return X.astype(dtype)


def target(X):
    filled = np.nan_to_num(X.astype(float))
    return filled[:, 0] + np.sin(3 * filled[:, 1]) + 2 * np.isnan(X[:, 2]) - 0.2


def frame():
    """Numbers, text categories and integer categories, and a target that needs them all."""
    random = np.random.default_rng(1)
    values = numbers()
    city, shop = random.integers(-1, 7, 400), random.integers(-1, 5, 400)
    cities = ["Bari", "Oslo", "Pisa", "Riga", "Rome", 'a "b"', "c,d"]
    X = pd.DataFrame(
        {
            "age": values[:, 0],
            "city": pd.Categorical.from_codes(city, cities),
            "price": values[:, 1],
            "shop": pd.Categorical.from_codes(shop, [-7, 2, 30, 400, 2**40]),
        }
    )
    return X, target(values) + 2 * np.sin(2 * city) + np.cos(3 * shop)


def around(model, X):
    """Rows of X with one cell on or next to a threshold, in float64 and float32, or extreme."""
    nodes = record_of(model).trees.nodes
    nodes = nodes[(nodes["feature"] >= 0) & (nodes["category_count"] == 0)]
    thresholds, narrow = nodes["threshold"], nearest(nodes["threshold"])
    values = [thresholds, narrow]
    values += [step(value, side) for value in values for side in (-np.inf, np.inf)]
    values += [np.full(len(nodes), value) for value in (np.inf, -np.inf, 1e300, -1e300, 0, np.nan)]
    features = np.tile(nodes["feature"], len(values) * 3)
    rows = X[np.random.default_rng(2).integers(len(X), size=len(features))].astype(np.float64)
    rows[np.arange(len(rows)), features] = np.tile(np.concatenate(values), 3)
    return rows


ODD_NAMES = ["a[0] < $5", 'say "hi",\n\\u0041', "年龄", 7]

# Every shape of model, as arguments of `random_model`.
SHAPES = {
    "plain": {},
    "lone leaves": {"sizes": (0, 3, 0)},
    "no trees": {"sizes": ()},
    "no trees, several outputs": {"sizes": (), "n_outputs": 3, "link": "softmax"},
    "many levels": {"counts": (40, 300, 0, 1), "sizes": (25,) * 3},
    "logistic": {"link": "logistic", "classes": np.array(["no", "yes"])},
    "nearly certain": {"link": "logistic", "base_score": np.array([19.0])},
    "half logit": {"link": "half_logit"},
    "exp": {"link": "exp"},
    "softmax": {"link": "softmax", "n_outputs": 3, "trees_per_round": 3},
    "multi-label": {"link": "logistic", "n_outputs": 2, "objective": "binary:logistic"},
    "unsorted quantiles": {"n_outputs": 3, "objective": "reg:quantileerror"},
    "vector leaves": {"n_outputs": 3, "width": 3},
    "vector leaves on numbers": {"counts": (0, 0, 0), "n_outputs": 3, "width": 3},
    "vector softmax": {"n_outputs": 3, "width": 3, "link": "softmax", "trees_per_round": 2},
    "linear": {
        "counts": (0, 0, 0),
        "sizes": (),
        "n_outputs": 2,
        "coefficients": np.array([[1.5, 0], [0, 0], [-2, 0.25]]),
    },
}

FAMILIES = ("XGB", "AdaBoost", "GradientBoosting", "RandomForest")
TASKS = ("number", "two classes", "three classes")


def fitted(family, task, X, y):
    """An estimator of one of the families, fitted for one of the tasks."""
    if task != "number":
        edges = np.quantile(y, [0.5] if task == "two classes" else [0.3, 0.6])
        y = np.array(["low", "mid", "top"])[np.digitize(y, edges)]
    estimator = getattr(boostcore, family + ("Regressor" if task == "number" else "Classifier"))
    return estimator(n_estimators=8, random_state=0).fit(X, y)


def fine_columns():
    """Columns in which float32 merges values that the target tells apart, with that target."""
    steps = np.arange(200.0)
    tenths = np.random.default_rng(0).integers(1, 6, size=(2, 200))
    sums = (tenths / 10).sum(axis=0)
    return {
        "seconds": (1.7e9 + steps, steps // 10 % 2),
        "one moment": (1.7e9 + steps, 1.0 * (steps >= 30)),
        "latitudes": ((59.9 + steps * 1e-6).round(6), steps % 7),
        "near one": (1 + steps * 1e-10, steps),
        "tiny": (steps * 1e-60, steps),
        "rounded sums": (sums, 1.0 * (sums == tenths.sum(axis=0) / 10)),
    }
