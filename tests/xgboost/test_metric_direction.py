"""Whether a metric function is to be raised or lowered follows from what it measures."""

from functools import partial
from itertools import count

import numpy as np
import optuna
import pytest
from scipy.special import expit
from scipy.stats import spearmanr
from sklearn import metrics

from boostcore import Dataset, XGBClassifier, XGBRanker, XGBRegressor, callback, cv, train
from boostcore.interop.optuna import PruningCallback
from tests.xgboost.samples import HELD_OUT, ROWS, X, Y

EVENTS, KINDS, COUNTS = (Y > 1) * 1, np.digitize(Y, [0, 1.5]), np.floor(np.exp(Y / 2))
SLOW = {"n_estimators": 12, "learning_rate": 0.1, "max_depth": 2, "n_jobs": 1}


def prediction_error(y, p):
    return np.abs(y - p).mean()


def gini(y, p):
    return 2 * metrics.roc_auc_score(y, p) - 1


def bias(y, p):
    return np.mean(p - y)


def logistic_loss(y, raw):
    return expit(raw) - y, expit(raw) * expit(-raw)


def poisson_loss(y, raw):
    return np.exp(raw) - y, np.exp(raw)


def concordance(times, risks):
    return -spearmanr(np.abs(times), risks).statistic


def assert_keeps(best, kind, y, metric, **parameters):
    estimator = kind(eval_metric=metric, early_stopping_rounds=12, **SLOW, **parameters)
    estimator.fit(X[:300], y[:300], eval_set=[(X[300:], y[300:])])
    *_, line = estimator.evals_result()["validation_0"].values()
    assert np.argmin(line) != np.argmax(line) and estimator.best_iteration == best(line)


@pytest.mark.parametrize(
    ("kind", "y", "metric", "parameters"),
    [
        (XGBClassifier, EVENTS, gini, {}),
        (XGBClassifier, EVENTS, lambda y, p: metrics.f1_score(y, p > 0.5), {}),
        (XGBClassifier, EVENTS, lambda y, p: metrics.recall_score(y, p > 0.5), {}),
        (XGBClassifier, EVENTS, partial(metrics.roc_auc_score, max_fpr=0.5), {}),
        (XGBClassifier, EVENTS, lambda y, s: np.mean((s > 0) == y), {"objective": logistic_loss}),
        (XGBClassifier, KINDS, lambda y, p: np.mean(p.argmax(axis=1) == y), {}),
        (XGBClassifier, np.c_[EVENTS, KINDS > 0], metrics.average_precision_score, {}),
        (XGBRegressor, Y, lambda y, p: np.corrcoef(y, p)[0, 1] ** 2, {}),
        (XGBRegressor, Y, lambda y, p: -np.log(np.mean((y - p) ** 2)), {}),
        (XGBRegressor, np.c_[Y, COUNTS], metrics.r2_score, {}),
        (
            XGBRegressor,
            np.exp(Y) * np.where(X[:, 3], 1, -1),
            concordance,
            {"objective": "survival:cox"},
        ),
        (
            XGBRegressor,
            np.c_[np.exp(Y), np.where(X[:, 3], np.exp(Y), np.inf)],
            lambda y, p: -concordance(y[:, 0], p),
            {"objective": "survival:aft"},
        ),
    ],
)
def test_a_score_is_raised(kind, y, metric, parameters):
    assert_keeps(np.argmax, kind, y, metric, **parameters)
    assert_keeps(np.argmin, kind, y, lambda y, p: -metric(y, p), **parameters)


@pytest.mark.parametrize(
    ("kind", "y", "metric", "parameters"),
    [
        (XGBRegressor, Y, prediction_error, {}),
        (XGBRegressor, Y, lambda y, p: abs(bias(y, p)), {}),
        (XGBRegressor, COUNTS, metrics.mean_absolute_percentage_error, {}),
        (XGBRegressor, COUNTS, metrics.mean_poisson_deviance, {"objective": "count:poisson"}),
        (
            XGBRegressor,
            COUNTS,
            lambda y, s: np.mean(np.exp(s) - y * s),
            {"objective": poisson_loss},
        ),
        (
            XGBRegressor,
            EVENTS,
            lambda y, s: metrics.log_loss(y, expit(s)),
            {"objective": logistic_loss},
        ),
        (XGBClassifier, KINDS, metrics.log_loss, {}),
        (
            XGBRegressor,
            Y,
            lambda y, p: metrics.mean_pinball_loss(y, p[:, 1], alpha=0.9),
            {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]},
        ),
    ],
)
def test_a_loss_is_lowered(kind, y, metric, parameters):
    assert_keeps(np.argmin, kind, y, metric, **parameters)


@pytest.mark.parametrize(("name", "best"), [("auc", np.argmin), ("rmse", np.argmax)])
def test_each_of_a_functions_scores_has_its_own_direction_whatever_its_name(name, best):
    def both(predictions, rows):
        error = prediction_error(rows.get_label(), predictions)
        return [("auc", error), ("rmse", -error)]

    log, stopping = {}, [callback.EarlyStopping(3, metric_name=name)]
    model = train({}, ROWS, 30, HELD_OUT, custom_metric=both, callbacks=stopping, evals_result=log)
    assert 1 < model.n_rounds == best(log["held-out"][name]) + 1
    whole = cv({}, ROWS, 12, custom_metric=both)[f"test-{name}-mean"]
    assert 1 < len(cv({}, ROWS, 12, custom_metric=both, callbacks=stopping)) == best(whole) + 1


@pytest.mark.parametrize("metric", [bias, lambda y, p: 1.0, lambda y, p, n=count(): next(n)])  # noqa: B008
def test_a_metric_without_a_direction_needs_maximize(metric):
    with pytest.raises(ValueError, match=r"cannot tell.* maximize=True or False"):
        XGBRegressor(eval_metric=metric, early_stopping_rounds=3).fit(X, Y, eval_set=[(X, Y)])


def test_a_metric_gets_no_extra_calls_if_its_direction_is_given_or_not_needed():
    def run(**arguments):
        scores = iter([1, 2, 5, 3, 4])
        return train(
            {}, ROWS, 5, HELD_OUT, custom_metric=lambda *_: ("it", next(scores)), **arguments
        )

    assert run().n_rounds == 5
    assert run(early_stopping_rounds=9, maximize=True).n_rounds == 3
    assert run(early_stopping_rounds=9, maximize=False).n_rounds == 1


def test_an_object_that_keeps_records_sees_only_the_rounds():
    class Recorder:
        def __init__(self):
            self.seen = []

        def __call__(self, y, p):
            self.seen.append(metrics.r2_score(y, p))
            return self.seen[-1]

    recorder = Recorder()
    assert_keeps(np.argmax, XGBRegressor, Y, recorder)
    assert len(recorder.seen) == SLOW["n_estimators"]


@pytest.mark.parametrize(
    ("metric", "direction"),
    [
        ("logloss", "minimize"),
        ("auc", "maximize"),
        (gini, "maximize"),
        (prediction_error, "minimize"),
    ],
)
def test_pruning_needs_a_metric_of_the_studys_direction(metric, direction):
    def fit(trial):
        estimator = XGBClassifier(eval_metric=metric, callbacks=[PruningCallback(trial)], **SLOW)
        *_, line = (
            estimator.fit(X, EVENTS, eval_set=[(X, EVENTS)]).evals_result()["validation_0"].values()
        )
        return line

    study = optuna.create_study(direction=direction)
    line = fit(study.ask())
    assert list(study.trials[0].intermediate_values.values()) == line
    assert fit(optuna.trial.FixedTrial({})) == line
    other = "minimize" if direction == "maximize" else "maximize"
    with pytest.raises(ValueError, match=f"direction='{other}'.* best trials would be pruned"):
        fit(optuna.create_study(direction=other).ask())


def test_a_ranker_stops_and_scores_by_the_function_that_it_was_given():
    def top_grade(y, p):
        return y[p == p.max()].mean()

    qid = np.arange(600) // 20
    ranker = XGBRanker(eval_metric=["ndcg", top_grade], early_stopping_rounds=12, **SLOW)
    ranker.fit(X, KINDS, qid=qid, eval_set=[(X, KINDS)], eval_qid=[qid])
    assert ranker.best_score == max(ranker.evals_result()["validation_0"]["top_grade"])
    pairs = zip(KINDS.reshape(-1, 20), ranker.predict(X).reshape(-1, 20), strict=True)
    expected = np.mean([top_grade(*pair) for pair in pairs])
    assert ranker.score(X, KINDS, qid=qid) == pytest.approx(expected)
    ranker.set_params(eval_metric=lambda y, p: 2 - top_grade(y, p))
    assert ranker.score(X, KINDS, qid=qid) == pytest.approx(expected - 2)
    error = np.sqrt(np.mean((ranker.predict(X) - KINDS) ** 2))
    assert ranker.set_params(eval_metric="rmse").score(X, KINDS, qid=qid) == pytest.approx(-error)
    with pytest.raises(ValueError, match="'merror' cannot score a ranking"):
        ranker.set_params(eval_metric="merror").score(X, KINDS, qid=qid)


def test_weighted_folds_show_the_direction_too():
    def closeness(predictions, rows):
        return "it", -np.average(abs(rows.get_label() - predictions), weights=rows.get_weight())

    rows = Dataset(X, Y, weight=X[:, 3])
    whole = cv({}, rows, 12, custom_metric=closeness)["test-it-mean"]
    assert (
        len(cv({}, rows, 12, custom_metric=closeness, early_stopping_rounds=12))
        == whole.argmax() + 1
    )
