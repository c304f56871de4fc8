"""Small models that cover every learner, tree method and loss. Nothing here is drawn at random.

A change that is meant to alter models records their new checksums with:

    python -m tests.released.pinned_models
"""

import datetime
import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import boostcore
from tests.released.subjects import AMOUNTS, GRADES, LABELS, ROWS, TABLE, TEXT_TABLE

CHECKSUMS = Path(__file__).with_name("fixtures") / "checksums.json"


def noise(n_rows, n_columns):
    """Return numbers in [0, 1) from an integer hash, which is the same on every machine."""
    state = np.arange(1, n_rows * n_columns + 1, dtype=np.uint64)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        state *= np.uint64(factor)
        state ^= state >> np.uint64(31)
    return (state >> np.uint64(44)).reshape(n_rows, n_columns) / 2**20


DENSE = noise(300, 12)
DENSE[:, 0] += AMOUNTS / 4
SPARSE = sparse.csr_array(np.where(noise(300, 12) < 0.3, DENSE, 0.0))
TALL = noise(20_000, 6)  # enough rows for narrow sums
TALL_AMOUNTS = 4 * TALL[:, 0] * TALL[:, 1] + TALL[:, 2] - TALL[:, 3] + TALL[:, 5] / 8
SHOPS = pd.DataFrame(TALL[:3000, :4], columns=list("abcd")).assign(
    shop=pd.Categorical((TALL[:3000, 4] * 150).astype(int))
)
SHOP_AMOUNTS = TALL_AMOUNTS[:3000] + SHOPS["shop"].cat.codes.to_numpy() * 7 % 5 / 2
DATED = SHOPS.assign(day=np.datetime64("2024-01-01") + (np.arange(3000) // 10).astype("m8[D]"))
NOTED = pd.DataFrame(
    {
        "note": [
            f"{'ab' * int(9 * c)}c {'xy' * int(9 * d)}z {at}"
            for at, (c, d) in enumerate(TALL[:600, 2:4])
        ]
    }
).assign(a=TALL[:600, 0])
ZONE = datetime.timezone(datetime.timedelta(hours=2))  # A named zone's rules can be revised.
HOURLY = SHOPS[["a", "b"]].assign(at=pd.date_range("2022", periods=3000, freq="7h", tz=ZONE))
STEPS = np.arange(3000)
SEASONAL = TALL[:3000, 0] + HOURLY["at"].dt.hour.to_numpy() // 6 + abs(STEPS * 7 % 8766 / 2191 - 2)
GROWING = (1 + STEPS / 600 + STEPS * STEPS / 1e6) * (1 + TALL[:3000, 0]) // 1
IS_HIGH = (AMOUNTS > 0.5).astype(int)
POSITIVE = np.abs(AMOUNTS) + 0.25
PAIRS = np.column_stack([AMOUNTS, POSITIVE])
WEIGHTS = {"sample_weight": ROWS % 4 / 2}
QUERIES = {"qid": ROWS // 10}
HELD_OUT = {"eval_set": [(TABLE[:80], -AMOUNTS[:80] + 3 * POSITIVE[:80])], "verbose": False}


def estimator(name, X=TABLE, y=AMOUNTS, fit=None, **parameters):
    def job():
        made = getattr(boostcore, name)(**{"n_estimators": 6, "random_state": 3} | parameters)
        return made.fit(X, y, **fit or {}).model_

    return job


def lightgbm(*data, name="LGBMRegressor", **parameters):
    return estimator(name, *data, verbose=-1, **parameters)


def histogram(kind, X, y):
    made = getattr(boostcore, f"HistGradientBoosting{kind}")
    return lambda: made(max_iter=6, random_state=3).fit(X, y).model_


def xgb(*data, **parameters):
    return estimator("XGBRegressor", *data, **parameters)


def gradient(*data, **parameters):
    return estimator("GradientBoostingRegressor", *data, **parameters)


def boost(*data, **parameters):
    return estimator("BoostRegressor", *data, **{"n_estimators": None} | parameters)


def censored_times():
    upper = np.where(ROWS % 3, POSITIVE, np.inf)
    rows = boostcore.Dataset(TABLE, label_lower_bound=POSITIVE, label_upper_bound=upper)
    return boostcore.train({"objective": "survival:aft"}, rows, 6)


def in_batches():
    batches = [
        (TALL[it : it + 5000], TALL_AMOUNTS[it : it + 5000]) for it in range(0, 20_000, 5000)
    ]
    return boostcore.train({"subsample": 0.7}, boostcore.Dataset.from_batches(batches), 4)


def continued():
    rows = boostcore.Dataset(TABLE, AMOUNTS, base_margin=POSITIVE)
    return boostcore.train({"subsample": 0.7}, rows, 3, xgb_model=boostcore.train({}, rows, 3))


def custom_loss():
    def derivatives(scores, rows):
        return scores - rows.get_label(), np.full(len(scores), 2.0)

    return boostcore.train({}, boostcore.Dataset(TABLE, AMOUNTS), 6, obj=derivatives)


RANKED = TABLE, GRADES, QUERIES
JOBS = {
    "hist": xgb(TABLE, AMOUNTS, WEIGHTS),
    "hist-tall": xgb(TALL, TALL_AMOUNTS, colsample_bynode=0.7, max_bin=400),
    "hist-sparse": xgb(SPARSE, reg_alpha=0.3, gamma=0.1),
    "hist-text": xgb(TEXT_TABLE),
    "hist-best-first": xgb(SHOPS, SHOP_AMOUNTS, grow_policy="lossguide", max_leaves=20),
    "exact": xgb(tree_method="exact", gamma=0.5),
    "exact-sparse": xgb(SPARSE, tree_method="exact", colsample_bylevel=0.5),
    "approx": xgb(tree_method="approx", max_bin=16),
    "approx-local": xgb(tree_method="approx", max_bin=16, proposal="local"),
    "constraints": xgb(
        DENSE, monotone_constraints=(1, -1) + (0,) * 10, interaction_constraints=[[0, 1], [2, 3]]
    ),
    "sampled": xgb(subsample=0.6, colsample_bytree=0.8, num_parallel_tree=2),
    "gradient-sampled": xgb(subsample=0.5, sampling_method="gradient_based"),
    "dart": xgb(booster="dart", rate_drop=0.4),
    "linear": xgb(DENSE, booster="gblinear", reg_alpha=0.01),
    "linear-greedy": xgb(SPARSE, booster="gblinear", feature_selector="greedy", top_k=3),
    "several-outputs": xgb(TABLE, PAIRS),
    "vector-leaves": xgb(TABLE, PAIRS, multi_strategy="multi_output_tree"),
    "early-stopping": xgb(TABLE, AMOUNTS, HELD_OUT, n_estimators=40, early_stopping_rounds=2),
    "absolute-error": xgb(objective="reg:absoluteerror", monotone_constraints={"debt": 1}),
    "quantiles": xgb(objective="reg:quantileerror", quantile_alpha=[0.2, 0.8]),
    "pseudo-huber": xgb(objective="reg:pseudohubererror", huber_slope=2),
    "squared-log-error": xgb(TABLE, POSITIVE, objective="reg:squaredlogerror"),
    "poisson": xgb(TABLE, GRADES, objective="count:poisson"),
    "gamma": xgb(TABLE, POSITIVE, objective="reg:gamma"),
    "tweedie": xgb(TABLE, GRADES, objective="reg:tweedie", tweedie_variance_power=1.3),
    "cox": xgb(TABLE, np.where(ROWS % 3, POSITIVE, -POSITIVE), objective="survival:cox"),
    "aft": censored_times,
    "logistic": estimator("XGBClassifier", TABLE, IS_HIGH, scale_pos_weight=2),
    "softmax": estimator("XGBClassifier", TABLE, LABELS),
    "softmax-vector": estimator("XGBClassifier", TABLE, LABELS, multi_strategy="multi_output_tree"),
    "rank-ndcg": estimator("XGBRanker", *RANKED),
    "rank-pairwise": estimator("XGBRanker", *RANKED, objective="rank:pairwise"),
    "rank-map": estimator("XGBRanker", TABLE, IS_HIGH, QUERIES, objective="rank:map"),
    "batches": in_batches,
    "continued": continued,
    "custom-loss": custom_loss,
    "friedman": gradient(TABLE, AMOUNTS, WEIGHTS, subsample=0.8),
    "friedman-absolute": gradient(loss="absolute_error", max_leaf_nodes=5),
    "friedman-huber": gradient(DENSE, loss="huber", max_features=3),
    "friedman-quantile": gradient(SPARSE, loss="quantile", ccp_alpha=0.001),
    "friedman-stopped": gradient(n_estimators=80, n_iter_no_change=2, learning_rate=0.6),
    "friedman-binary": estimator("GradientBoostingClassifier", TABLE, IS_HIGH),
    "friedman-classes": estimator("GradientBoostingClassifier", TABLE, LABELS),
    "friedman-exponential": estimator(
        "GradientBoostingClassifier", TABLE, IS_HIGH, loss="exponential"
    ),
    "adaboost-binary": estimator("AdaBoostClassifier", DENSE, IS_HIGH, WEIGHTS),
    "adaboost-classes": estimator("AdaBoostClassifier", TABLE, LABELS, learning_rate=0.5),
    "adaboost-r2": estimator("AdaBoostRegressor", loss="square"),
    "forest-gini": estimator("RandomForestClassifier", DENSE, LABELS, class_weight="balanced"),
    "forest-entropy": estimator("RandomForestClassifier", TABLE, IS_HIGH, criterion="entropy"),
    "forest-regression": estimator("RandomForestRegressor", SPARSE, PAIRS, max_samples=0.5),
    "forest-poisson": estimator("RandomForestRegressor", TABLE, POSITIVE, criterion="poisson"),
    "forest-monotone": estimator("RandomForestRegressor", DENSE, monotonic_cst=[1] + [0] * 11),
    "lightgbm": lightgbm(TALL, TALL_AMOUNTS, subsample=0.7, subsample_freq=2),
    "lightgbm-classes": lightgbm(SHOPS, SHOP_AMOUNTS // 2, name="LGBMClassifier"),
    "lightgbm-goss": lightgbm(SHOPS, SHOP_AMOUNTS, boosting_type="goss", learning_rate=0.5),
    "lightgbm-dart": lightgbm(TABLE, POSITIVE, boosting_type="dart", objective="tweedie"),
    "lightgbm-ranker": lightgbm(DENSE, GRADES, {"group": [10] * 30}, name="LGBMRanker"),
    "histogram": histogram("Regressor", TALL, TALL_AMOUNTS),
    "histogram-classes": histogram("Classifier", SHOPS, SHOP_AMOUNTS // 2),
    "boost": boost(),
    "boost-shops": boost(SHOPS, SHOP_AMOUNTS),
    "boost-dated": boost(DATED, SHOP_AMOUNTS + np.arange(3000) / 1000),
    "boost-texts": boost(NOTED, SHOP_AMOUNTS[:600], n_shapes=2),
    "boost-fixed": boost(TALL, TALL_AMOUNTS, n_estimators=8, max_depth=4),
    "boost-seasons": boost(HOURLY, SEASONAL + STEPS / 700 + TALL[:3000, 4], n_shapes=2),
    "boost-growth": boost(HOURLY, GROWING, loss="poisson", n_shapes=2),
    "boost-straight": boost(TALL[:13_000], TALL_AMOUNTS[:13_000] + TALL[7000:, 4], n_shapes=1),
    "boost-groups": boost(TABLE, AMOUNTS, {"groups": ROWS // 6}, n_shapes=2),
    "boost-judged": boost(
        TABLE[:200], AMOUNTS[:200], {"X_val": TABLE[200:], "y_val": AMOUNTS[200:]}, n_shapes=2
    ),
    "boost-copies-outlier": boost(
        np.tile(DENSE, (3, 1)), np.tile(np.where(ROWS == 7, 1e6, AMOUNTS), 3), n_shapes=2
    ),
    "boost-texts-classes": estimator(
        "BoostClassifier", NOTED, TALL[:600, 2] * 3 // 1, n_estimators=None, n_shapes=2
    ),
    "boost-huber": boost(loss="huber"),
    "boost-absolute": boost(loss="absolute_error", monotone_constraints={"debt": 1}),
    "boost-quantile": boost(TABLE, AMOUNTS, WEIGHTS, loss="quantile", quantile=0.8),
    "boost-poisson": boost(TABLE, GRADES, loss="poisson"),
    "boost-gamma": boost(TABLE, POSITIVE, loss="gamma"),
    "boost-tweedie": boost(TABLE, GRADES, loss="tweedie"),
    "boost-binary": estimator("BoostClassifier", TABLE, IS_HIGH, n_estimators=None),
    "boost-classes": estimator("BoostClassifier", SHOPS, SHOP_AMOUNTS // 2, n_estimators=None),
}


def checksum(name):
    """Train a model, and return the checksum of its file."""
    return hashlib.sha256(JOBS[name]().to_bytes()).hexdigest()[:24]


if __name__ == "__main__":
    CHECKSUMS.write_text(json.dumps({name: checksum(name) for name in JOBS}, indent=2) + "\n")
