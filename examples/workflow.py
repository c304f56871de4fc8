"""From a raw frame to a deployed model: cross-validate, tune, explain and export.

It needs pandas, optuna, matplotlib, onnx, onnxruntime and xgboost.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import xgboost
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

import boostcore
from boostcore.interop import to_xgboost
from boostcore.interop.optuna import PruningCallback

# Whatever the noise in the data, a complaint must never make a customer look safer.
FIXED = {"objective": "binary:logistic", "monotone_constraints": {"complaints": 1}}
FOLDS = {"num_boost_round": 200, "nfold": 4, "stratified": True, "early_stopping_rounds": 10}


def make_customers(count: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Simulate a table as it leaves a database, with text and gaps, and who went on to leave."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "contract": random.choice(["monthly", "one year", "two years"], count),
            "region": random.choice(["north", "south", "east", "west", None], count),
            "months": random.integers(1, 72, count),
            "bill": random.gamma(6, 10, count).round(2),
            "complaints": random.poisson(0.7, count),
        }
    )
    is_monthly = frame["contract"] == "monthly"
    log_odds = is_monthly * (1 + frame["bill"] / 40) + frame["complaints"] / 2
    log_odds += (frame["region"] == "west") / 2 - np.log(frame["months"]) / 2 - 1
    frame["bill"] = frame["bill"].mask(random.random(count) < 0.1)
    return frame, log_odds.to_numpy() > random.logistic(size=count)


def tune(rows: boostcore.Dataset) -> dict:
    """Search for parameters. All trials share the bins, and hopeless ones end early."""

    def score(trial: optuna.Trial) -> float:
        params = {
            "learning_rate": trial.suggest_float("learning_rate", 0.05, 0.5, log=True),
            "max_depth": trial.suggest_int("max_depth", 1, 8),
            "min_child_weight": trial.suggest_float("min_child_weight", 1, 50, log=True),
        }
        pruning = PruningCallback(trial, "test-logloss")
        table = boostcore.cv(FIXED | params, rows, callbacks=[pruning], **FOLDS)
        return table["test-logloss-mean"].min()

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=0),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=15),
    )
    study.optimize(score, n_trials=15)
    pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
    print(f"Best of {len(study.trials)} trials, {len(pruned)} pruned: {study.best_value:.4f}")
    return FIXED | study.best_params


def explain(model: boostcore.Model, X: pd.DataFrame, folder: Path) -> None:
    """Rank the features by SHAP values, and draw the reasons for the riskiest customer."""
    strengths = pd.Series(np.abs(model.shap_values(X)).mean(axis=0), model.feature_names)
    print("Strongest features:", ", ".join(strengths.nlargest(3).index))
    ax = boostcore.plot.contributions(model, X, row=int(model.predict(X).argmax()))
    ax.figure.savefig(folder / "customer.png")


def export(model: boostcore.Model, X: pd.DataFrame, folder: Path) -> None:
    """Write the model in three formats, and check that each one's reader predicts as it does."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Importing onnxruntime would upload usage data.
    import onnxruntime

    model.save(folder / "model.boostcore")
    to_xgboost(model, folder / "model.ubj")
    (folder / "model.onnx").write_bytes(model.to_onnx().SerializeToString())

    text = ["contract", "region"]
    booster = xgboost.Booster(model_file=folder / "model.ubj")
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    columns = {
        name: X[[name]].fillna("").to_numpy(object) if name in text else X[[name]].to_numpy(float)
        for name in X
    }
    for predictions in (
        boostcore.load(folder / "model.boostcore").predict(X),
        booster.inplace_predict(X.astype(dict.fromkeys(text, "category"))),
        session.run(["prediction"], columns)[0],
    ):
        np.testing.assert_allclose(predictions, model.predict(X), atol=1e-5)
    print(f"Wrote {folder}; boostcore, XGBoost and onnxruntime all predict alike")


def main(folder: Path) -> None:
    """Go the whole way, and leave the pictures and the models in a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    X, y = make_customers(5000)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    rows = boostcore.Dataset(X_train, y_train)

    untuned = boostcore.cv(FIXED, rows, **FOLDS)["test-logloss-mean"].min()
    print(f"Cross-validated log loss without tuning: {untuned:.4f}")
    params = tune(rows)
    table = boostcore.cv(params, rows, **FOLDS)
    boostcore.plot.learning_curve(table).figure.savefig(folder / "curve.png")

    model = boostcore.train(params, rows, num_boost_round=len(table))
    loss = log_loss(y_test, model.predict(X_test))
    print(f"Held-out log loss of {model.n_rounds} rounds: {loss:.4f}")
    explain(model, X_test, folder)
    export(model, X_test, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default="churn", help="where to write")
    main(parser.parse_args().folder)
