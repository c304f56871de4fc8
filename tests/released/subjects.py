"""The tables, estimators and jobs behind the stored fixtures. Nothing here is drawn at random."""

import numpy as np
import pandas as pd

import boostcore
from boostcore import callback

ROWS = np.arange(300)
# Multiples of irrational numbers, cut to eighths of a thousandth, fill [0, 1) alike everywhere.
A, B, C = (ROWS * step % 1 * 8192 // 1 / 8192 for step in (0.6180339887, 0.4142135624, 0.73205))
CITIES = np.array(["Bari", "Oslo", "Riga", "Lyon", None], dtype=object)
TABLE = pd.DataFrame(
    {
        "debt": A,
        "income": np.where(ROWS % 17 == 0, np.nan, B),
        "city": CITIES[ROWS % 5],
        "day": np.datetime64("2024-01-01") + (ROWS * 7 % 90).astype("timedelta64[D]"),
        "shop": pd.Categorical(ROWS * 11 % 40),
    }
)
# Text that spells numbers and dates, that differs only in case, and that is unique to its row.
# The release of these fixtures made a level of each text.
TEXT_TABLE = pd.DataFrame(
    {
        "debt": A,
        "rooms": np.array(["1", "2", "3", "?"])[ROWS % 4],
        "day": [f"2024-01-{1 + row % 9:02}" for row in ROWS],
        "city": np.array(["Oslo", "oslo", "Oslo ", "Bari", "Riga"])[ROWS % 5],
        "note": [f"note {row}" for row in ROWS],
    }
)
AMOUNTS = 4 * (A - B) + (ROWS % 5 == 1) + (ROWS % 4 == 2) + C / 4
GRADES = np.digitize(AMOUNTS, [-0.5, 1.5])
LABELS = np.array(["low", "middle", "top"])[GRADES]

FEW = {"n_estimators": 4, "max_depth": 3}
# By fixture: the class, its parameters, the table, the target, and further arguments of fit.
ESTIMATORS = {
    "ada-classifier": ("AdaBoostClassifier", {"n_estimators": 4}, TABLE, LABELS, {}),
    "ada-regressor": ("AdaBoostRegressor", {"n_estimators": 4}, TABLE, AMOUNTS, {}),
    "boost-classifier": ("BoostClassifier", FEW, TABLE, LABELS, {}),
    "boost-regressor": ("BoostRegressor", FEW, TABLE, AMOUNTS, {}),
    "boost-huber": ("BoostRegressor", FEW | {"loss": "huber"}, TABLE, AMOUNTS, {}),
    "gradient-classifier": ("GradientBoostingClassifier", FEW, TABLE, LABELS, {}),
    "gradient-regressor": ("GradientBoostingRegressor", FEW, TABLE, AMOUNTS, {}),
    "forest-classifier": ("RandomForestClassifier", FEW, TABLE, LABELS, {}),
    "forest-regressor": ("RandomForestRegressor", FEW, TABLE, AMOUNTS, {}),
    "xgb-classifier": (
        "XGBClassifier",
        FEW | {"early_stopping_rounds": 2},
        TABLE,
        LABELS,
        {"eval_set": [(TABLE[:50], LABELS[:50])], "verbose": False},
    ),
    "xgb-regressor": ("XGBRegressor", FEW, TABLE, AMOUNTS, {}),
    "xgb-text": ("XGBRegressor", {"n_estimators": 6}, TEXT_TABLE, AMOUNTS, {}),
    "xgb-ranker": ("XGBRanker", FEW, TABLE, GRADES, {"qid": ROWS // 10}),
}
# The first release lacks these.
QUIET = FEW | {"verbose": -1}
LATER = {
    "histogram-classifier": ("HistGradientBoostingClassifier", {"max_iter": 4}, TABLE, LABELS, {}),
    "histogram-regressor": ("HistGradientBoostingRegressor", {"max_iter": 4}, TABLE, AMOUNTS, {}),
    "lgbm-classifier": ("LGBMClassifier", QUIET, TABLE, LABELS, {}),
    "lgbm-regressor": ("LGBMRegressor", QUIET, TABLE, AMOUNTS, {}),
    "lgbm-ranker": ("LGBMRanker", QUIET, TABLE, GRADES, {"group": [10] * 30}),
    "xgbrf-classifier": ("XGBRFClassifier", FEW, TABLE, LABELS, {}),
    "xgbrf-regressor": ("XGBRFRegressor", FEW, TABLE, AMOUNTS, {}),
}
ESTIMATORS |= LATER
ON_DASK = {
    "dask-classifier": ("XGBClassifier", GRADES),
    "dask-regressor": ("XGBRegressor", AMOUNTS),
}
ARRAY = np.column_stack([A, B, C])

CHECKPOINTS = {"array": ARRAY, "table": TABLE, "text": TEXT_TABLE}
SAVED_ROUNDS, ALL_ROUNDS = 4, 8


def outputs(estimator, table):
    """Return an estimator's most precise predictions."""
    if hasattr(estimator, "predict_interval"):
        return np.column_stack([estimator.predict(table), estimator.predict_interval(table)])
    return getattr(estimator, "predict_proba", estimator.predict)(table)


def run_job(name, folder, rounds):
    """Train with checkpoints in a folder, and so resume from the one that it holds."""
    table = CHECKPOINTS[name]
    held_out = [(boostcore.Dataset(table[:50], AMOUNTS[:50]), "held-out")]
    return boostcore.train(
        {"max_depth": 3, "subsample": 0.8},
        boostcore.Dataset(table, AMOUNTS),
        rounds,
        held_out,
        early_stopping_rounds=5,
        verbose_eval=False,
        callbacks=[callback.TrainingCheckPoint(folder, name)],
    )
