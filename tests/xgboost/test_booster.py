"""A Booster's predictions, rounds, slices, dumps and files, against XGBoost's."""

import copy
import json
import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import boostcore
from tests.xgboost.pairs import (
    BINARY,
    CLASSES,
    CLOSE,
    FRAME,
    SIGNAL,
    TREES,
    X,
    assert_same,
    both,
    ours,
    theirs,
    trained,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*WARNING")
MODELS = {
    "regression": {},
    "binary": {"y": BINARY, "objective": "binary:logistic"},
    "hinge": {"y": BINARY, "objective": "binary:hinge"},
    "counts": {"y": CLASSES, "objective": "count:poisson"},
    "classes": {"y": CLASSES, "objective": "multi:softprob", "num_class": 3},
    "labels": {"y": CLASSES, "num_class": 3, "num_parallel_tree": 2},
    "targets": {"y": np.column_stack([SIGNAL, SIGNAL**2])},
    "linear": {"booster": "gblinear", "updater": "coord_descent", "max_depth": None},
}
KINDS = [{}, {"output_margin": True}, {"pred_contribs": True}, {"pred_interactions": True}]
OF_TREES = [{"pred_leaf": True}, {"pred_contribs": True, "approx_contribs": True}]


@pytest.mark.parametrize("name", MODELS)
def test_every_kind_of_prediction_has_xgboosts_shape_and_values(name):
    pairs = both(lambda xgb: trained(xgb, **MODELS[name]))
    # XGBoost fails on a linear model's interactions.
    kinds, ranges = (
        (KINDS[:3], [(0, 0)]) if name == "linear" else (KINDS + OF_TREES, [(0, 0), (0, 2)])
    )
    for kind in kinds:
        for options in ({"iteration_range": it, "strict_shape": it[1] > 0} for it in ranges):
            found, expected = (booster.predict(rows, **kind, **options) for booster, rows in pairs)
            assert found.shape == expected.shape, (kind, options)
            assert_allclose(found, expected, **CLOSE, err_msg=str(kind))
    (own, _), (peer, rows) = pairs
    for kind in ("value", "margin"):
        expected = peer.predict(rows, output_margin=kind == "margin")
        assert_allclose(own.inplace_predict(X, predict_type=kind), expected, **CLOSE)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("raw_format", ["json", "ubj"])
def test_each_library_loads_the_others_booster_and_goes_on_training(name, raw_format):
    params = {key: it for key, it in (TREES | MODELS[name]).items() if key != "y"}
    (own, own_rows), (peer, peer_rows) = both(lambda xgb: trained(xgb, **MODELS[name]))
    loaded = theirs.Booster(model_file=own.save_raw(raw_format))
    assert_allclose(loaded.predict(peer_rows), own.predict(own_rows), **CLOSE)
    back = ours.Booster(model_file=own.save_raw(raw_format))
    assert_array_equal(back.predict(own_rows), own.predict(own_rows))
    longer = ours.train(params, own_rows, 2, xgb_model=peer.save_raw(raw_format))
    expected = theirs.train(params, peer_rows, 2, xgb_model=peer)
    assert longer.num_boosted_rounds() == expected.num_boosted_rounds() == 6
    assert_allclose(longer.predict(own_rows), expected.predict(peer_rows), **CLOSE)


def test_offsets_replace_the_start_in_predictions_and_in_the_bias():
    def program(xgb):
        rows = xgb.DMatrix(X, BINARY, base_margin=X[:, 3] / 10)
        booster = xgb.train(TREES | {"objective": "binary:logistic"}, rows, 3)
        direct = booster.inplace_predict(X, base_margin=X[:, 3] / 10)
        contributions = booster.predict(rows, pred_contribs=True)
        return np.column_stack([booster.predict(rows), direct, contributions])

    assert_same(program)


def test_rounds_can_be_taken_one_by_one_with_changing_parameters_and_rows():
    def program(xgb):
        rows, others = xgb.DMatrix(X[:200], SIGNAL[:200]), xgb.DMatrix(X[200:], SIGNAL[200:])
        booster, lines = xgb.Booster(TREES | {"eval_metric": ["mae", "rmse"]}, [rows]), []
        for number, change in enumerate([{}, {"eta": 0.9}, {"max_depth": 1}, {}, {}]):
            booster.set_param(change)
            if number == 3:
                rows.set_label(-SIGNAL[:200])
            booster.update(rows if number < 4 else others, number)
            lines.append(booster.eval_set([(rows, "own"), (others, "held-out")], number))
        return "\n".join(lines)

    found, expected = both(program)
    assert re.sub(r":[\d.]+", "", found) == re.sub(r":[\d.]+", "", expected)
    assert_allclose(
        *(np.array(re.findall(r":([\d.]+)", it), float) for it in (found, expected)), **CLOSE
    )


def test_gradients_can_be_brought_by_hand():
    def program(xgb):
        booster = xgb.Booster(TREES, [rows := xgb.DMatrix(X)])
        for number in range(3):
            booster.boost(rows, number, grad=booster.predict(rows) - SIGNAL, hess=np.ones(len(X)))
        return booster.predict(xgb.DMatrix(X))

    assert_same(program)


def test_a_round_that_fails_leaves_the_model_as_it_was():
    booster, rows = trained(ours, rate_drop=0.9)
    before = booster.predict(rows)
    with pytest.raises(ZeroDivisionError):
        booster.update(rows, 4, lambda scores, rows: 1 / 0)
    with pytest.raises(ValueError, match="not finite in row 0"):
        booster.boost(rows, 4, grad=np.full(len(X), np.nan), hess=np.ones(len(X)))
    assert booster.num_boosted_rounds() == 4
    assert_array_equal(booster.predict(rows), before)


@pytest.fixture(scope="module")
def long_pair():
    return both(lambda xgb: trained(xgb, rounds=8, **MODELS["labels"]))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(start=st.integers(0, 3), count=st.integers(1, 2), step=st.integers(1, 2))
def test_a_slice_predicts_as_xgboosts_does(long_pair, start, count, step):
    chosen = slice(start, start + count * step, step)
    found, expected = (it[chosen].predict(rows, output_margin=True) for it, rows in long_pair)
    assert_allclose(found, expected, **CLOSE)


@pytest.mark.parametrize(
    ("chosen", "error"),
    [
        (slice(9), IndexError),
        (slice(2, 2), ValueError),
        (slice(-1, 0), ValueError),
        ("a", TypeError),
    ],
)
def test_a_bad_slice_raises_what_xgboosts_does(long_pair, chosen, error):
    for booster, _ in long_pair:
        with pytest.raises(error):
            booster[chosen]


def rounded(text):
    return re.sub(r"-?\d+\.\d+(e-?\d+)?|(?<=cover=)\d+", lambda it: f"{float(it[0]):.2f}", text)


@pytest.mark.parametrize("dump_format", ["text", "json", "dot"])
@pytest.mark.parametrize("with_stats", [False, True])
def test_dumps_have_xgboosts_format(dump_format, with_stats):
    table = FRAME.drop(columns="town").mask(np.eye(400, 2, dtype=bool) | (X[:, 2:] == 0))
    table["count"] = table["count"].astype("Int64")

    def program(xgb):
        booster = trained(xgb, table=table, rounds=2)[0]
        return [
            "".join(rounded(it).split()) for it in booster.get_dump("", with_stats, dump_format)
        ]

    found, expected = both(program)
    assert found == expected


def test_a_model_of_xgboosts_keeps_its_node_numbers_and_codes():
    table = FRAME.assign(town=FRAME["town"].cat.reorder_categories(list("lkjihgfedcba")))
    peer, peer_rows = trained(theirs, table=table, max_depth=3)
    own = pickle.loads(pickle.dumps(ours.Booster(model_file=peer.save_raw("json"))))
    own = ours.Booster(model_file=own.save_raw())
    assert own.get_dump(with_stats=True) == peer.get_dump(with_stats=True)
    assert own[1:3].get_dump() == peer[1:3].get_dump()
    leaves = own.predict(ours.DMatrix(table), pred_leaf=True)
    assert_array_equal(leaves, peer.predict(peer_rows, pred_leaf=True))
    if theirs.__version__ < "3.4":  # That release gave the frame other columns and types.
        assert_frame_equal(*(it.trees_to_dataframe().iloc[:, :-1] for it in (own, peer)))


def test_leaf_numbers_are_those_of_the_saved_file():
    own, rows = trained(ours, table=FRAME, max_depth=3)
    peer = theirs.Booster(model_file=own.save_raw())
    assert own.get_dump() == peer.get_dump()
    leaves = peer.predict(theirs.DMatrix(FRAME, enable_categorical=True), pred_leaf=True)
    assert_array_equal(own.predict(rows, pred_leaf=True), leaves)


def test_an_indicator_says_yes_to_a_one(tmp_path):
    (tmp_path / "map").write_text("0\tis old\ti\n")
    booster = ours.train({"eta": 1, "lambda": 0}, ours.DMatrix([[0], [1]], [-1, 1]), 1)
    assert booster.get_dump(tmp_path / "map")[0].startswith("0:[is old] yes=2,no=1")
    assert "2:leaf=1\n" in booster.get_dump()[0]


@pytest.mark.parametrize("kind", ["weight", "gain", "cover", "total_gain", "total_cover"])
def test_scores_name_the_features_that_are_used(kind):
    found, expected = both(lambda xgb: trained(xgb)[0].get_score(importance_type=kind))
    assert list(found) == list(expected)
    assert found == pytest.approx(expected, rel=1e-4)


def test_the_histogram_of_split_values():
    assert_same(lambda xgb: trained(xgb, rounds=8)[0].get_split_value_histogram("f0", bins=3))


@pytest.mark.parametrize("way", ["pickle", "copy", "file"])
def test_attributes_names_and_types_survive(way, tmp_path):
    booster, _ = trained(ours, table=FRAME)
    booster.set_attr(owner="me", gone="soon", best_iteration=2)
    booster.set_attr(gone=None)
    booster.feature_names = ['a "b"', "東", "c<d"]
    booster.save_model(tmp_path / "model.json")
    back = {
        "pickle": lambda: pickle.loads(pickle.dumps(booster)),
        "copy": lambda: copy.deepcopy(booster),
        "file": lambda: ours.Booster(model_file=tmp_path / "model.json"),
    }[way]()
    assert back.attributes() == {"owner": "me", "best_iteration": "2"}
    assert (back.feature_names, back.feature_types) == (
        booster.feature_names,
        ["float", "int", "c"],
    )
    assert (back.best_iteration, back.num_boosted_rounds()) == (2, 4)
    renamed = FRAME.set_axis(booster.feature_names, axis=1)
    assert_array_equal(back.inplace_predict(renamed), booster.inplace_predict(renamed))
    assert boostcore.interop.from_xgboost(back, all_rounds=False).n_rounds == 3


def test_the_configuration_carries_the_parameters_to_and_from_xgboost():
    params = {"y": BINARY, "objective": "binary:logistic", "eta": 0.5, "scale_pos_weight": 2}
    (own, own_rows), (peer, peer_rows) = both(lambda xgb: trained(xgb, **params))
    found, expected = (json.loads(it.save_config())["learner"] for it in (own, peer))
    assert found["objective"] == expected["objective"]
    assert found["learner_train_param"] == expected["learner_train_param"]
    assert found["metrics"] == expected["metrics"]
    starts = (json.loads(it["learner_model_param"]["base_score"]) for it in (found, expected))
    assert_allclose(*starts, rtol=1e-6)
    loaded = ours.Booster(model_file=peer.save_raw())
    loaded.load_config(peer.save_config())
    for booster, rows in ((loaded, own_rows), (peer, peer_rows)):
        booster.update(rows, 4)
    assert_allclose(loaded.predict(own_rows), peer.predict(peer_rows), **CLOSE)


def test_the_state_of_xgboosts_pickle_opens_with_its_parameters():
    peer, peer_rows = trained(theirs, CLASSES, num_class=3, eta=0.7)
    own, rows = ours.Booster.__new__(ours.Booster), trained(ours, CLASSES, 0)[1]
    own.__setstate__(peer.__getstate__())
    own.update(rows, 4)
    peer.update(peer_rows, 4)
    assert_array_equal(own.predict(rows), peer.predict(peer_rows))
    margins = own.predict(rows, output_margin=True), peer.predict(peer_rows, output_margin=True)
    assert_allclose(*margins, **CLOSE)


def test_columns_must_have_the_boosters_names_unless_that_is_waived():
    booster, rows = trained(ours, table=FRAME)
    with pytest.raises(ValueError, match="feature_names mismatch"):
        booster.predict(ours.DMatrix(FRAME[["count", "size", "town"]]))
    with pytest.raises(ValueError, match="expected size in input data"):
        booster.inplace_predict(FRAME.rename(columns={"size": "mass"}))
    renamed = ours.DMatrix(FRAME.rename(columns={"size": "mass"}))
    assert_array_equal(booster.predict(renamed, validate_features=False), booster.predict(rows))
    with pytest.raises(ours.XGBoostError, match="Number of columns"):
        booster.predict(ours.DMatrix(X), validate_features=False)
    assert booster.predict(ours.DMatrix(FRAME[:0]), pred_contribs=True).shape == (0, 4)


def test_a_failed_load_changes_nothing(tmp_path):
    booster, rows = trained(ours)
    before = booster.predict(rows)
    for source in (tmp_path / "absent", booster.save_raw()[:-9], b"{}"):
        with pytest.raises(ours.XGBoostError):
            booster.load_model(source)
    assert_array_equal(booster.predict(rows), before)
    with pytest.raises(ours.XGBoostError, match="no model yet"):
        ours.Booster().predict(rows)
