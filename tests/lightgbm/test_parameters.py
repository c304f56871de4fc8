"""Names, defaults, text forms and messages of the parameters, against LightGBM's."""

import logging
import subprocess
import sys
from dataclasses import replace
from inspect import signature

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boostcore.lightgbm import log
from boostcore.lightgbm.basic import LightGBMError
from boostcore.lightgbm.parameters.aliases import ALIASES
from boostcore.lightgbm.parameters.declarations import SAVED
from boostcore.lightgbm.parameters.reading import read_options, read_section, write_section
from tests.lightgbm.samples import QUIET, assert_alike, both, ours, rows, theirs


def fit(library, params, task="regression", n_rounds=4):
    X, y = rows(task)
    return library.train(params, library.Dataset(X, y), n_rounds)


def test_every_parameter_has_lightgbms_aliases_in_its_order_of_precedence():
    expected = theirs.basic._ConfigAliases._get_all_param_aliases()
    assert {name: list(aliases) for name, aliases in ALIASES.items()} == expected


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"random_state": 708, "eta": "0.5", "max_depth": 2, "metric": "mae,rmse"},
        {"boosting": "goss", "metric": "None", "interaction_constraints": [[0, 1], [2]]},
        {"subsample": 0.7, "sub_row": 0.6, "feature_contri": np.array([1, 0.5, 1, 1])},
    ],
)
def test_a_file_records_the_parameters_as_lightgbm_does(params):
    def section(library):
        text = fit(library, params | {"verbose": -1, "n_jobs": 1}, n_rounds=1).model_to_string()
        return text.partition("parameters:")[2], library.Booster(model_str=text).params

    found, expected = both(section)
    assert found == expected


@pytest.mark.parametrize("name", ["Dataset", "Booster", "CVBooster"])
def test_the_classes_have_lightgbms_methods_and_arguments(name):
    for method, function in vars(getattr(theirs, name)).items():
        if method == "__init__" or not (method.startswith("_") or method == "set_network"):
            assert arguments(getattr(getattr(ours, name), method)) == arguments(function), method


def test_the_package_has_lightgbms_names_and_functions():
    assert {it for it in theirs.__all__ if not it.startswith("Dask")} == set(ours.__all__)
    for name in ("train", "cv", "register_logger", *theirs.callback.__all__):
        assert arguments(getattr(ours, name)) == arguments(getattr(theirs, name)), name


def arguments(function):
    return [(it.name, it.default) for it in signature(function).parameters.values()]


@pytest.mark.parametrize(
    "params",
    [
        {"max_depth": 2, "lambda_l1": 1, "reg_lambda": 5.0, "min_split_gain": 2},
        {"min_child_samples": "50", "max_delta_step": 0.3, "boost_from_average": "false"},
        {"min_child_weight": 60, "max_bin": 7, "min_data_in_bin": 40},
        {"max_bin_by_feature": [3, 20, 5, 4], "feature_contri": [0.2, 1, 1, 1]},
        {"monotone_constraints": "1,-1,0,0", "monotone_penalty": 1.5},
        {"interaction_constraints": [[0, 2], [1]], "path_smooth": 10},
        {"categorical_feature": 3, "min_data_per_group": 10, "max_cat_threshold": 2, "cat_l2": 1},
        {"cat_feature": [3], "max_cat_to_onehot": 10},
    ],
    ids=lambda params: next(iter(params)),
)
def test_each_parameter_acts_as_in_lightgbm(params):
    X = rows(seed=1)[0]
    assert_alike(lambda library: fit(library, QUIET | params).predict(X))
    assert not np.allclose(*(fit(ours, QUIET | it).predict(X) for it in (params, {})))


@pytest.mark.parametrize(
    ("params", "seed"),
    [
        ({"bagging_fraction": 0.5, "bagging_freq": 2}, "bagging_seed"),
        ({"neg_bagging_fraction": 0.5, "bagging_freq": 1}, "bagging_seed"),
        ({"boosting": "goss", "learning_rate": 0.5}, "bagging_seed"),
        ({"feature_fraction": 0.5}, "feature_fraction_seed"),
        ({"feature_fraction_bynode": 0.5}, "feature_fraction_seed"),
        ({"extra_trees": True}, "extra_seed"),
        ({"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0}, "drop_seed"),
    ],
)
def test_each_draw_follows_its_own_seed_and_not_the_threads(params, seed):
    def predict(**others):
        chosen = QUIET | {"objective": "binary"} | params | others
        return fit(ours, chosen, "binary", 6).predict(rows()[0]).tolist()

    assert predict() == predict(num_threads=3) != predict(**{seed: 99})
    assert predict(seed=1) != predict(seed=2)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"linear_tree": True}, "linear_tree=True is not supported"),
        ({"cegb_penalty_split": 0.1}, "min_gain_to_split"),
        ({"forced_splits": "splits.json"}, "forcedsplits_filename"),
        ({"mc": [1, 0, 0, 0], "mc_method": "advanced"}, "Use 'basic'"),
        ({"num_machines": 2}, "boostcore.dask"),
        ({"num_leaves": 7.5}, 'num_leaves should be of type int, got "7.5"'),
        ({"learning_rate": np.nan}, "should be of type double"),
        ({"subsample": 2}, r"bagging_fraction is 2; it must be a number in \(0, 1\]"),
        ({"boosting": "gbtree"}, "Unknown boosting type gbtree"),
        ({"boosting": "rf"}, "the same tree"),
        ({"boosting": "goss", "subsample": 0.5, "subsample_freq": 1}, "Cannot use bagging in GOSS"),
        ({"monotone_constraints": [1]}, "1 entries, but the data has 4"),
        ({"interaction_constraints": [[9]]}, "position 9"),
    ],
)
def test_what_cannot_be_done_is_refused(params, message):
    with pytest.raises(LightGBMError, match=message):
        fit(ours, QUIET | params)


def test_hints_and_idle_parameters_change_nothing(capsys):
    idle = {"device": "gpu", "force_row_wise": True, "mc_method": "advanced", "task": "train"}
    X = rows()[0]
    assert fit(ours, QUIET | idle).predict(X).tolist() == fit(ours, QUIET).predict(X).tolist()
    assert capsys.readouterr().out == ""


def test_the_log_describes_the_rows_as_lightgbms_does(capsys):
    def run(library):
        fit(library, QUIET | {"verbose": 1, "force_col_wise": True}, n_rounds=1)
        return capsys.readouterr().out

    assert_alike(run)


def test_ignored_names_are_logged(capsys, caplog, monkeypatch):
    params = {"verbose": 0, "num_leafs": 3, "subsample": 0.5, "bagging_fraction": 0.8}
    fit(ours, params)
    lines = capsys.readouterr().out.splitlines()
    assert lines == [
        "[LightGBM] [Warning] Unknown parameter: num_leafs. Did you mean 'num_leaf'?",
        "[LightGBM] [Warning] bagging_fraction is set=0.8, subsample=0.5 will be ignored. "
        "Current value: bagging_fraction=0.8",
    ]
    monkeypatch.setattr(log, "_LOGGER", replace(log._LOGGER))
    ours.register_logger(logging.getLogger("fit"), info_method_name="error")
    fit(ours, params)
    assert (caplog.messages, capsys.readouterr().out) == (lines, "")


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from(SAVED), st.text("0123456789.,-e[] nif") | st.floats() | st.integers())
def test_any_value_is_refused_or_survives_a_file(parameter, value):
    try:
        options = read_options({"verbose": -1, parameter.name: value})
    except LightGBMError:
        return
    section = write_section(options)
    assert write_section(read_options(read_section(section))) == section


def test_predicting_from_a_file_needs_numpy_alone(tmp_path):
    fit(ours, QUIET).save_model(tmp_path / "model.txt")
    script = """
import sys, numpy, boostcore.lightgbm as lgb
lgb.Booster(model_file=sys.argv[1]).predict(numpy.zeros((2, 4)))
print(*sys.modules)
"""
    command = [sys.executable, "-c", script, str(tmp_path / "model.txt")]
    loaded = subprocess.check_output(command, text=True).split()
    assert {"sklearn", "scipy", "pandas", "narwhals", "lightgbm"}.isdisjoint(loaded)
