"""A table with every kind of column, of which fresh rows can be drawn."""

import functools

import numpy as np
import pandas as pd

import boostcore

TOWNS = ["Bari", "Lyon", "Oslo", "Riga", "Graz", "Cork"]


def loans(n_rows, seed=0, first_day="2024-01-01"):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "rate": random.gamma(9, 1.3, n_rows),
            "income": np.where(
                random.random(n_rows) < 0.1, np.nan, random.lognormal(10, 1, n_rows)
            ),
            "town": random.choice(TOWNS, n_rows, p=[0.3, 0.2, 0.2, 0.1, 0.1, 0.1]),
            "children": random.poisson(1.2, n_rows),
            "gains": random.lognormal(8, 0.4, n_rows) * (random.random(n_rows) < 0.1),
            "day": pd.Timestamp(first_day)
            + pd.to_timedelta(random.integers(300, size=n_rows), "D"),
        }
    )
    noise = random.normal(size=n_rows) * np.where(X["town"] == "Oslo", 4, 0.5)
    return X, X["rate"].to_numpy() + 2 * (X["town"] == "Lyon").to_numpy() + noise


@functools.cache
def fitted(name="XGBRegressor", n_rows=3000):
    X, y = loans(n_rows)
    size = {"max_iter": 20} if name.startswith("Hist") else {"n_estimators": 20}
    quiet = {"verbose": -1} if name.startswith("LGBM") else {}
    return getattr(boostcore, name)(**size, **quiet).fit(X, y > 12 if "Classifier" in name else y)
