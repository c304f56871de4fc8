"""``process_type="update"``: old trees that are refreshed or pruned, as XGBoost does it."""

import pickle

import numpy as np
import pytest

import boostcore
from tests.xgboost.pairs import (
    BINARY,
    CLASSES,
    FRAME,
    SIGNAL,
    WEIGHTS,
    X,
    assert_same,
    ours,
    theirs,
    trained,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*manually specified the `updater`")
UPDATE = {"process_type": "update", "updater": "refresh"}


def revised(xgb, y=SIGNAL, table=X, rounds=4, first=(), **params):
    """Return a booster that was trained on all rows and revised on some, and those rows."""
    booster, _ = trained(xgb, y, table=table, **{"max_depth": 3} | dict(first))
    rows = xgb.DMatrix(table[:250], y[:250], weight=WEIGHTS[:250], enable_categorical=True)
    return xgb.train(UPDATE | params, rows, rounds, xgb_model=booster), rows


@pytest.mark.parametrize(
    "case",
    [
        {},
        {"rounds": 2},
        {"refresh_leaf": False},
        {"eta": 0.1, "lambda": 5, "alpha": 2, "min_child_weight": 20},
        {"max_delta_step": 0.5},
        {"updater": "prune", "max_depth": 2},
        {"updater": "prune", "gamma": 25},
        {"updater": "refresh,prune", "gamma": 8},
        {"updater": "refresh,prune", "gamma": 1e9},
        {"updater": "refresh,prune", "max_depth": 2, "table": FRAME},
        {"y": BINARY, "first": {"objective": "binary:logistic", "scale_pos_weight": 2}},
        {"y": CLASSES, "first": {"objective": "multi:softprob", "num_class": 3, "max_depth": 2}},
        {"first": {"num_parallel_tree": 2}},
    ],
)
def test_revised_trees_are_xgboosts(case):
    if theirs.__version__ >= "3.4":  # It no longer zeroes the leaves that are too light.
        case = {name: it for name, it in case.items() if name != "min_child_weight"}

    def program(xgb):
        booster, rows = revised(xgb, **case)
        again = xgb.Booster(model_file=booster.save_raw())
        table = booster.trees_to_dataframe()
        splits = table[table["Feature"] != "Leaf"]
        totals = [booster.num_boosted_rounds(), len(splits), *splits[["Gain", "Cover"]].sum()]
        return np.r_[booster.predict(rows).ravel(), again.predict(rows).ravel(), totals]

    assert_same(program)


def test_a_model_that_xgboost_trained_is_pruned_as_it_would_be_there():
    raw = trained(theirs, max_depth=3)[0].save_raw()
    params = UPDATE | {"updater": "prune", "max_depth": 1}
    assert_same(
        lambda xgb: xgb.train(params, xgb.DMatrix(X, SIGNAL), 4, xgb_model=raw).predict(
            xgb.DMatrix(X)
        )
    )


def test_scores_and_the_best_round_count_from_the_first_tree():
    def program(xgb):
        (booster, rows), log = trained(xgb), {}
        watched = {"evals_result": log, "early_stopping_rounds": 2, "verbose_eval": False}
        new = xgb.train(UPDATE, rows, 4, evals=[(rows, "own")], xgb_model=booster, **watched)
        return [*log["own"]["rmse"], new.best_iteration]

    assert_same(program)


def test_a_revision_goes_on_across_tables_and_ends_with_the_old_trees():
    def program(xgb):
        booster, rows = trained(xgb)
        booster.set_param(UPDATE)
        for number in range(4):
            booster.update(rows.slice(np.arange(number * 50, 400)), number)
        with pytest.raises(ValueError, match="No more tree left"):
            booster.update(rows, 4)
        return booster.predict(xgb.DMatrix(X))

    assert_same(program)


def test_an_estimator_refreshes_another_ones_trees():
    def program(xgb):
        shape = {"n_estimators": 4, "max_depth": 2, "tree_method": "exact"}
        first = xgb.XGBClassifier(**shape).fit(X, BINARY)
        second = xgb.XGBClassifier(**shape, **UPDATE, refresh_leaf=True)
        second.fit(X[:200], BINARY[:200], xgb_model=first.get_booster())
        return pickle.loads(pickle.dumps(second)).predict_proba(X)

    assert_same(program)


def test_leaves_without_rows_leave_the_contributions_finite():
    booster, rows = trained(ours, max_depth=4)
    new = ours.train(UPDATE | {"refresh_leaf": 0}, rows.slice([0, 1, 2]), 4, xgb_model=booster)
    np.testing.assert_allclose(new.predict(rows, pred_contribs=True).sum(1), booster.predict(rows))


def test_the_thread_count_changes_no_bit():
    boosters = [revised(ours, nthread=count)[0] for count in (1, 3)]
    assert len({it.predict(ours.DMatrix(X)).tobytes() for it in boosters}) == 1


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"updater": None}, "needs trees, and updater"),
        ({"process_type": "default"}, "needs process_type='update'"),
        ({"process_type": "renew"}, "process_type"),
        ({"first": {"monotone_constraints": (0, 1, 0, 0)}}, "monotone_constraints"),
        ({"first": {"objective": "reg:absoluteerror"}}, "leaves of reg:absoluteerror"),
        ({"first": {"booster": "dart", "rate_drop": 0.5}}, "dropout"),
    ],
)
def test_what_cannot_be_revised_is_refused(case, message):
    with pytest.raises(ours.core.XGBoostError, match=message):
        revised(ours, **case)


def test_a_revision_needs_a_model_and_this_face():
    with pytest.raises(ours.core.XGBoostError, match="xgb_model"):
        trained(ours, **UPDATE)
    with pytest.raises(ValueError, match=r"boostcore\.xgboost\.train"):
        boostcore.train({"process_type": "update"}, boostcore.Dataset(X, SIGNAL))
