"""Small models, made through the originals' names. Import this only under the alias."""

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import ensemble

_rng = np.random.default_rng(0)
# Against a background, shap rounds thresholds to float32. That moves none past one of these values.
X = pd.DataFrame(_rng.normal(size=(300, 4)).astype(np.float32).astype(float), columns=list("abcd"))
NUMBERS = (X["a"] + X["b"] * X["c"] + _rng.normal(size=300) / 4).to_numpy()
TARGETS = {"numbers": NUMBERS, "two": 1 * (NUMBERS > 0.3), "three": np.digitize(NUMBERS, [-1, 0.3])}
FAMILIES = {
    "XGB": (xgboost, {"n_estimators": 5, "max_depth": 3}),
    "LGBM": (lightgbm, {"n_estimators": 5, "num_leaves": 6, "verbose": -1}),
    "RandomForest": (ensemble, {"n_estimators": 5, "max_depth": 4, "random_state": 0}),
    "GradientBoosting": (ensemble, {"n_estimators": 5}),
    "HistGradientBoosting": (ensemble, {"max_iter": 5, "max_leaf_nodes": 6}),
}
BOOSTERS = ("xgboost", "lightgbm")
XGBOOST_OBJECTIVES = {
    "numbers": {"objective": "reg:squarederror"},
    "two": {"objective": "binary:logistic"},
    "three": {"objective": "multi:softprob", "num_class": 3},
}
LIGHTGBM_OBJECTIVES = {
    "numbers": {"objective": "regression"},
    "two": {"objective": "binary"},
    "three": {"objective": "multiclass", "num_class": 3},
}


def estimator(family, task):
    module, parameters = FAMILIES[family]
    role = "Regressor" if task == "numbers" else "Classifier"
    return getattr(module, family + role)(**parameters)


def fitted(family, task, rows=X):
    """Return an estimator of a family, or the Booster of a library."""
    y = TARGETS[task]
    if family == "xgboost":
        data = xgboost.DMatrix(rows, y, enable_categorical=True)
        return xgboost.train({"max_depth": 3, **XGBOOST_OBJECTIVES[task]}, data, 5)
    if family == "lightgbm":
        parameters = {"num_leaves": 6, "verbose": -1, **LIGHTGBM_OBJECTIVES[task]}
        return lightgbm.train(parameters, lightgbm.Dataset(rows, y), 5)
    return estimator(family, task).fit(rows, y)


def predictions(model, rows=X):
    return getattr(model, "inplace_predict", model.predict)(rows)


def raw_scores(model, rows):
    """Return the scores that shap explains."""
    if isinstance(model, xgboost.Booster):
        return model.inplace_predict(rows, predict_type="margin")
    if isinstance(model, xgboost.XGBModel):
        return model.predict(rows, output_margin=True)
    if isinstance(model, lightgbm.Booster | lightgbm.LGBMModel):
        return model.predict(rows, raw_score=True)
    methods = ("decision_function", "predict_proba", "predict")
    return next(getattr(model, it) for it in methods if hasattr(model, it))(rows)
