"""Small tables, and rows that sit on a model's thresholds."""

import numpy as np
import pandas as pd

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
    nodes = model._trees.nodes
    nodes = nodes[(nodes["feature"] >= 0) & (nodes["category_count"] == 0)]
    thresholds, narrow = nodes["threshold"], nearest(nodes["threshold"])
    values = [thresholds, narrow]
    values += [step(value, side) for value in values for side in (-np.inf, np.inf)]
    values += [np.full(len(nodes), value) for value in (np.inf, -np.inf, 1e300, -1e300, 0, np.nan)]
    features = np.tile(nodes["feature"], len(values) * 3)
    rows = X[np.random.default_rng(2).integers(len(X), size=len(features))].astype(np.float64)
    rows[np.arange(len(rows)), features] = np.tile(np.concatenate(values), 3)
    return rows
