import inspect
import pickle

import numpy as np
import pytest

from boostcore import Dataset, XGBClassifier, XGBRegressor, train
from boostcore.callback import TimeBudget
from boostcore.xgboost import refusals

BASE = {
    "n_estimators": 8,
    "max_leaves": 12,
    "max_depth": 5,
    "subsample": 0.9,
    "early_stopping_rounds": 8,
    "learning_rate": 0.9,
    "feature_types": ["q", "q", "c", "q", "q"],
}
CHANGES = {
    "objective": "multi:softprob",
    "learning_rate": 0.1,
    "base_score": 0.9,
    "scale_pos_weight": 2,
    "eval_metric": "mae",
    "max_depth": 2,
    "max_leaves": 3,
    "grow_policy": "lossguide",
    "tree_method": "exact",
    "max_bin": 4,
    "num_parallel_tree": 2,
    "sampling_method": "gradient_based",
    "rate_drop": 0.5,
    "one_drop": True,
    "callbacks": [TimeBudget(0)],
    "monotone_constraints": (-1, 1),
    "interaction_constraints": [[0], [1]],
    "max_cat_to_onehot": 99,
    "max_cat_threshold": 2,
    "reg_lambda": 5,
    "reg_alpha": 1,
    "gamma": 5,
    "min_child_weight": 9,
    "max_delta_step": 0.1,
    "subsample": 0.5,
    "colsample_bytree": 0.5,
    "colsample_bylevel": 0.5,
    "colsample_bynode": 0.5,
    "random_state": 1,
    "n_estimators": 1,
    "early_stopping_rounds": None,
    "missing": 0,
    "feature_types": None,
}
RAISING = {"num_class": 3, "enable_categorical": False, "disable_default_eval_metric": True}
# These do nothing beside the others, which only `train` holds against them.
IDLE = {
    "proposal": "local",
    "feature_selector": "shuffle",
    "top_k": 2,
    "skip_drop": 0.5,
    "sample_type": "weighted",
    "normalize_type": "forest",
    "tolerance": 0.1,
    "updater": "coord_descent",
}
OUTSIDE_THE_MODEL = {"n_jobs", "verbosity", "importance_type", "device", "validate_parameters"}
TESTED_ELSEWHERE = {"booster", "feature_weights"}
NEED_SEVERAL_OUTPUTS = {"multi_strategy"}


@pytest.fixture(scope="module")
def fit(problem):
    (X, y), held_out = problem(2), problem(2, seed=1)
    return lambda **changes: XGBClassifier(**BASE | changes).fit(X, y, eval_set=[held_out])


def test_every_parameter_is_covered_here():
    assert {
        *CHANGES,
        *RAISING,
        *IDLE,
        *TESTED_ELSEWHERE,
        *OUTSIDE_THE_MODEL,
        *NEED_SEVERAL_OUTPUTS,
    } == XGBClassifier().get_params().keys()


@pytest.mark.parametrize("name", CHANGES)
def test_each_parameter_changes_the_predictions(fit, problem, name):
    X = problem()[0] + [0.7, 0.7, 0, 0.7, 0.7]  # where the methods' thresholds differ
    assert (fit(**{name: CHANGES[name]}).predict_proba(X) != fit().predict_proba(X)).any()


@pytest.mark.parametrize("name", ["skip_drop", "sample_type", "normalize_type"])
def test_each_option_of_dropout_changes_the_model(fit, name):
    base = {"rate_drop": 0.5, "early_stopping_rounds": None}
    assert pickle.dumps(fit(**base, **{name: IDLE[name]}).model_) != pickle.dumps(
        fit(**base).model_
    )


@pytest.mark.parametrize("name", RAISING)
def test_or_raises(fit, name):
    with pytest.raises(ValueError, match=name):
        fit(**{name: RAISING[name]})


@pytest.mark.filterwarnings("ignore:Parameters")
@pytest.mark.parametrize("name", IDLE)
def test_or_is_refused_by_train_alone(fit, problem, name):
    assert pickle.dumps(fit(**{name: IDLE[name]}).model_) == pickle.dumps(fit().model_)
    with pytest.raises(ValueError, match=name):
        train({name: IDLE[name]}, Dataset(*problem()))


@pytest.mark.parametrize("name", XGBClassifier().get_params())
def test_a_value_of_the_wrong_type_is_refused_by_name(fit, name):
    with pytest.raises(TypeError, match=f"^{name} is .*; it must be"):
        fit(**{name: object()})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_depth", -1),
        ("max_depth", 2.5),
        ("max_leaves", 2**40),
        ("n_estimators", np.nan),
        ("max_bin", 1),
        ("max_bin", 2**16),
        ("learning_rate", np.inf),
        ("gamma", np.nan),
        ("reg_lambda", -1),
        ("subsample", -0.1),
        ("colsample_bytree", 1.01),
        ("base_score", np.nan),
        ("objective", "count:poisson"),
    ],
)
def test_a_value_out_of_range_is_refused_by_name(fit, name, value):
    with pytest.raises(ValueError, match=f"^{name} is .*; it must be"):
        fit(**{name: value})


def test_numpy_numbers_and_whole_floats_are_accepted(fit):
    tuned = fit(max_depth=5.0, max_leaves=np.int16(12), learning_rate=np.float64(0.9))
    assert pickle.dumps(tuned.model_) == pickle.dumps(fit().model_)


@pytest.mark.parametrize("source", [np.random.RandomState, np.random.default_rng])
def test_a_generator_can_be_the_seed(fit, source):
    models = [pickle.dumps(fit(random_state=source(seed)).model_) for seed in (1, 1, 2)]
    assert models[0] == models[1] != models[2]


def test_misspellings_get_a_suggestion(fit):
    with pytest.warns(UserWarning, match="not used. Did you mean 'max_depth'"):
        fit(max_dept=3)
    with pytest.raises(ValueError, match="Did you mean 'learning_rate'"):
        train({"learningrate": 0.1}, Dataset([[1]], [1]))
    with pytest.raises(ValueError, match="Did you mean 'lossguide'"):
        fit(grow_policy="loss_guide")
    with pytest.raises(ValueError, match="Did you mean 'logloss'"):
        fit(eval_metric="log_loss")
    with pytest.raises(TypeError, match="Did you mean 'sample_weight'"):
        XGBRegressor().fit([[1]], [1], sample_weights=[1])


def test_aliases_set_the_main_name():
    regressor = XGBRegressor(eta=0.1, seed=4).set_params(alpha=2, nthread=1)
    assert (
        repr(regressor) == "XGBRegressor(learning_rate=0.1, n_jobs=1, random_state=4, reg_alpha=2)"
    )


@pytest.mark.parametrize("refusal", refusals.PARAMETERS, ids=lambda refusal: refusal.names[0])
def test_train_refuses_an_unsupported_parameter_unless_it_asks_for_nothing(refusal):
    rows = Dataset([[1]], [1])
    for name in refusal.names:
        with pytest.raises(ValueError, match=f"{name}=7 is not supported") as caught:
            train({name: 7}, rows, 0)
        assert refusal.advice in str(caught.value)
        for value in (None, *refusal.harmless):
            train({name: value}, rows, 0)


def test_an_option_of_another_objective_is_reported_with_that_objective(fit):
    with pytest.warns(UserWarning, match="it is for reg:quantileerror"):
        fit(quantile_alpha=0.5)
    with pytest.warns(UserWarning, match="it is for rank:ndcg"):
        fit(ndcg_exp_gain=False)


def test_unsupported_arguments_raise(fit, problem):
    classifier, (X, y) = fit(), problem(2)
    with pytest.raises(ValueError, match="Pass it to the constructor"):
        classifier.fit(X, y, early_stopping_rounds=5)
    with pytest.raises(ValueError, match="iteration_range"):
        classifier.predict(X, ntree_limit=3)


def test_signature_and_docstring_list_the_parameters():
    assert inspect.signature(XGBRegressor).parameters["max_depth"].default == 6
    assert all(f"\n{name} : " in XGBRegressor.__doc__ for name in XGBRegressor().get_params())
