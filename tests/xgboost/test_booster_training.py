"""The face's `train`, `cv` and callbacks, against XGBoost's."""

import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

import boostcore
from tests.xgboost.pairs import (
    BINARY,
    CLASSES,
    CLOSE,
    SIGNAL,
    TREES,
    X,
    assert_same,
    both,
    ours,
    trained,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*WARNING")
FAST = TREES | {"eta": 0.9}


def halves(xgb, y=SIGNAL):
    return [(xgb.DMatrix(X[:200], y[:200]), "train"), (xgb.DMatrix(X[200:], y[200:]), "test")]


@pytest.mark.parametrize("verbose", [True, 4])
def test_early_stopping_keeps_the_surplus_and_prints_xgboosts_lines(verbose, capsys):
    def program(xgb):
        evals, history = halves(xgb), {}
        options = {"evals_result": history, "verbose_eval": verbose, "early_stopping_rounds": 3}
        booster = xgb.train(FAST, evals[0][0], 99, evals=evals, **options)
        lines = [
            [it[:-2] for it in line.split("\t")] for line in capsys.readouterr().out.splitlines()
        ]
        counts = booster.best_iteration, booster.num_boosted_rounds()
        return (counts, lines), [booster.best_score, *history["test"]["rmse"]]

    (facts, scores), (their_facts, their_scores) = both(program)
    assert facts == their_facts
    assert_allclose(scores, their_scores, **CLOSE)


def test_custom_functions_get_the_very_matrix_and_start_as_in_xgboost():
    def program(xgb):
        evals, history = halves(xgb), {}

        def loss(scores, rows):
            assert rows is evals[0][0]
            return np.tanh(scores - rows.get_label()), np.ones(len(scores))

        def bias(scores, rows):
            return [("bias", np.mean(scores - rows.get_label()))]

        options = {"obj": loss, "custom_metric": bias, "evals_result": history, "verbose_eval": 0}
        xgb.train(TREES, evals[0][0], 4, evals=evals, **options)
        return [history[name][metric] for name in history for metric in history[name]]

    assert_same(program)


def test_the_callbacks_schedule_save_and_cut_as_xgboosts_do(tmp_path):
    def program(xgb):
        evals, folder = halves(xgb), tmp_path / xgb.__name__
        folder.mkdir()
        callbacks = [
            xgb.callback.LearningRateScheduler(lambda number: 0.9 + number / 50),
            xgb.callback.TrainingCheckPoint(folder, interval=2),
            xgb.callback.EarlyStopping(rounds=4, save_best=True, min_delta=0.001),
        ]
        booster = xgb.train(
            TREES, evals[0][0], 99, evals=evals, callbacks=callbacks, verbose_eval=0
        )
        saved = {
            it.name: xgb.Booster(model_file=it).num_boosted_rounds() for it in folder.iterdir()
        }
        return (
            saved,
            booster.best_iteration,
            booster.num_boosted_rounds(),
        ), booster.inplace_predict(X)

    (facts, found), (their_facts, expected) = both(program)
    assert facts == their_facts
    assert_allclose(found, expected, **CLOSE)


def test_one_early_stopping_serves_several_fits():
    evals, rule = halves(ours), ours.callback.EarlyStopping(3)
    first, second = (ours.train(FAST, evals[0][0], 99, evals, callbacks=[rule]) for _ in range(2))
    assert first.get_dump() == second.get_dump()


def test_a_callback_sees_a_booster_and_its_exception_reaches_the_caller():
    class Stop(ours.callback.TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            assert isinstance(model, ours.Booster)
            raise ValueError(model.num_boosted_rounds())

    with pytest.raises(ValueError, match=r"^1$") as caught:
        ours.train({}, ours.DMatrix(X, SIGNAL), callbacks=[Stop()])
    assert caught.type is ValueError
    with pytest.raises(TypeError, match=r"use boostcore.xgboost.callback"):
        ours.train({}, ours.DMatrix(X, SIGNAL), callbacks=[boostcore.callback.TimeBudget(1)])


def rebalanced(inside, outside, params):
    return inside, outside, params | {"scale_pos_weight": 1 / inside.get_label().mean()}


@pytest.mark.parametrize(
    "options",
    [
        {"seed": 3, "metrics": {"auc"}},
        {"stratified": True, "early_stopping_rounds": 2, "metrics": ["error", "logloss"]},
        {"shuffle": False, "fpreproc": rebalanced},
        {
            "custom_metric": lambda p, rows: ("mean", p.mean()),
            "folds": [(range(300), range(300, 400))],
        },
    ],
)
def test_cv_gives_xgboosts_table(options):
    params = FAST | {"objective": "binary:logistic"}
    found, expected = both(lambda xgb: xgb.cv(params, xgb.DMatrix(X, BINARY), 12, **options))
    pd.testing.assert_frame_equal(found, expected, check_exact=False, **CLOSE)


def test_cv_keeps_queries_whole():
    sizes = []

    class Watch(ours.callback.TrainingCallback):
        def after_training(self, model):
            sizes.extend(fold.dtest.get_group().tolist() for fold in model.cvfolds)
            return model

    rows = ours.DMatrix(X, CLASSES, group=[40] * 10)
    ours.cv({"objective": "rank:ndcg"}, rows, 1, nfold=2, callbacks=[Watch()])
    assert sizes == [[40] * 5] * 2


@pytest.mark.parametrize(
    "params",
    [
        {"silent": 1, "n_estimators": 500, "scale_pos_weight": 1},
        {"eta": "0.5", "max_depth": "1"},
        {
            "eta": 0.1,
            "learning_rate": 0.6,
            "alpha": 9,
            "reg_alpha": 1,
            "seed": 1,
            "random_state": 2,
        },
        {"scale_pos_weight": 4},
        {"objective": "reg:linear", "updater": "grow_colmaker,prune"},
        {"max_bin": 300, "tree_method": "exact", "sampling_method": "uniform", "skip_drop": 0.5},
        {"num_class": 3, "scale_pos_weight": 2},
        {"booster": "gblinear", "updater": "coord_descent", "tolerance": 0.05, "subsample": 0.5},
    ],
)
@pytest.mark.filterwarnings("ignore:Parameters")
def test_what_xgboost_runs_runs_alike(params):
    def program(xgb):
        booster, rows = trained(xgb, CLASSES, 8, **params)
        return booster.predict(rows, output_margin=True)

    assert_same(program)


def test_names_that_are_not_used_get_one_warning_unless_it_is_silenced():
    rows = ours.DMatrix(X, SIGNAL)
    with pytest.warns(UserWarning) as caught:
        ours.cv({"silent": 1, "max_dept": 2}, rows, 2)
    assert [str(it.message) for it in caught] == [
        'Parameters: { "max_dept", "silent" } are not used. '
        "Did you mean 'max_depth'? Use verbosity."
    ]
    with warnings.catch_warnings(action="error"), ours.config_context(verbosity=0):
        ours.train({"silent": 1}, rows, 1)
        ours.XGBRegressor(n_estimators=1, silent=1).fit(X, SIGNAL)
    assert ours.get_config()["verbosity"] == 1


@pytest.mark.parametrize("params", [{"process_type": "update"}, {"max_depth": -1}, {"eta": "fast"}])
def test_what_cannot_run_raises_xgboosts_error(params):
    with pytest.raises(ours.core.XGBoostError, match=r"process_type|max_depth|learning_rate"):
        trained(ours, **params)


def test_a_gpu_gets_one_notice_and_no_scikit_learn_is_loaded():
    script = """
import sys, boostcore.xgboost as xgb
for params in ({"device": "cuda"}, {"device": "cuda:1"}, {"tree_method": "gpu_hist"}):
    xgb.train(params, xgb.DMatrix([[0], [1]], [0, 1]))
assert "sklearn" not in sys.modules
"""
    done = subprocess.run(
        [sys.executable, "-W", "always", "-c", script], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("runs on the CPU")) == (0, 1), done.stderr


def test_a_lower_bound_of_minus_infinity_is_an_open_end():
    def predictions(open_end):
        lower, upper = np.where(BINARY, np.exp(SIGNAL), open_end), np.exp(SIGNAL)
        rows = ours.DMatrix(X, label_lower_bound=lower, label_upper_bound=upper)
        return ours.train({"objective": "survival:aft"}, rows, 2).predict(rows)

    assert_array_equal(predictions(-np.inf), predictions(0))


@pytest.mark.parametrize("metric", ["map", "ndcg@400", "mape", "auc"])
def test_a_classifier_takes_the_metrics_that_xgboost_allows_it(metric):
    def program(xgb):
        # A linear model has no ties, which the two libraries would order differently.
        params = {"booster": "gblinear", "objective": "reg:logistic", "updater": "coord_descent"}
        y = BINARY * 0.5 + 0.5 if metric == "mape" else BINARY
        rows = xgb.DMatrix(X + SIGNAL[:, None] / 99, y)
        return float(xgb.train(params | {"eval_metric": metric}, rows, 2).eval(rows).split(":")[1])

    assert_same(program)


def test_auc_under_queries_is_the_mean_share_of_pairs_in_order():
    qid = np.arange(400) // 40
    for y in (BINARY, CLASSES):
        rows = ours.DMatrix(X, y, qid=qid)
        booster = ours.train(TREES | {"objective": "rank:pairwise", "eval_metric": "auc"}, rows, 2)
        pairs = list(zip(y.reshape(10, 40), booster.predict(rows).reshape(10, 40), strict=True))
        shares = [
            np.mean((np.sign(np.subtract.outer(p, p))[np.greater.outer(t, t)] + 1) / 2)
            for t, p in pairs
        ]
        assert float(booster.eval(rows).split(":")[1]) == pytest.approx(np.mean(shares))
        assert y is CLASSES or shares == pytest.approx([roc_auc_score(*it) for it in pairs])
