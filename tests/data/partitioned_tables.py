"""A table that is hard to read in parts, for the tests of batches and of Dask."""

from itertools import pairwise

import numpy as np
import pandas as pd

from boostcore.common.handle import record_of
from boostcore.data.schema import Schema
from tests.records import changed, to_bytes


def awkward_table(n_rows, seed=0):
    """Return a frame, a numeric target and weights. No part of the rows is like the whole."""
    rng = np.random.default_rng(seed)
    place = np.linspace(0, 1, n_rows)
    towns = np.array(["Oslo", "None", "Lima", "Pune", "Graz", "Kobe", "Cork"], object)
    town = (place * 5 + rng.integers(0, 3, n_rows)).astype(int).clip(0, 6)
    X = pd.DataFrame(
        {
            "drifting": rng.normal(size=n_rows) + 3 * place,
            "narrow": rng.normal(size=n_rows).astype(np.float32),
            # Any part has few enough values for a bin each, but the whole does not.
            "steps": (place * 400).astype(np.int64) + rng.integers(0, 9, n_rows),
            "late": np.where(place > 0.7, rng.integers(0, 5, n_rows), np.nan),
            "town": np.where(rng.random(n_rows) < 0.1, None, towns[town]),
            "shop": pd.Categorical(rng.integers(0, 12, n_rows) + 10 * (place > 0.5)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 90, n_rows), "D"),
            "void": np.nan,
        }
    )
    y = np.sin(X["drifting"]) + X["narrow"] * (town % 2) + X["late"].fillna(1) / 3
    y += X["shop"].astype(int) % 3 + X["steps"] % 50 / 50 + X["day"].dt.day / 30
    weights = rng.lognormal(size=n_rows) * (rng.random(n_rows) > 0.1) * (town < 6)
    return X, y + rng.normal(size=n_rows), pd.Series(weights)


def cut(values, shares):
    """Cut rows at these shares of their number."""
    ends = [round(share * values.shape[0]) for share in (0, *shares, 1)]
    return [values[start:stop] for start, stop in pairwise(ends)]


def same_bytes(first, second):
    return to_bytes(first) == to_bytes(second)


def without_form(model):
    """Return a model's bytes, less the note of a sparse table that the XGBoost export reads."""
    state = {key: it for key, it in record_of(model).schema.to_state().items() if key != "sparse"}
    return to_bytes(changed(model, schema=Schema.from_state(state)))
