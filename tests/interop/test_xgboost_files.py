"""Files from old releases of XGBoost, and damaged ones."""

import copy
import json
import subprocess
import sys
import zipfile
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from boostcore.interop import from_xgboost, to_xgboost
from boostcore.interop.xgboost.decoding import load_ubjson
from boostcore.interop.xgboost.encoding import dump_ubjson
from tests.interop.samples import CLOSE
from tests.model.reference import random_model

ARCHIVES = sorted((Path(__file__).parent / "fixtures").glob("xgboost-*.zip"))


@pytest.mark.parametrize("path", ARCHIVES, ids=lambda path: path.stem)
def test_old_releases_files_predict_what_those_releases_did(path):
    with zipfile.ZipFile(path) as archive:
        expected = json.loads(archive.read("expected"))
        assert len(expected["predictions"]) >= 6
        for name, predictions in expected["predictions"].items():
            model = from_xgboost(archive.read(name))
            assert_allclose(model.predict(expected["X"]), predictions, err_msg=name, **CLOSE)
            assert model.n_rounds == (0 if name.startswith("linear") else 3), name


def test_files_need_neither_xgboost_nor_scikit_learn(tmp_path):
    to_xgboost(random_model(), tmp_path / "in.json")
    script = (
        "import sys; sys.modules.update(xgboost=None, sklearn=None)\n"
        "from boostcore.interop import from_xgboost, to_xgboost\n"
        "to_xgboost(from_xgboost(sys.argv[1] + '/in.json'), sys.argv[1] + '/out.ubj')"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert from_xgboost(tmp_path / "out.ubj").n_trees == 6


@pytest.fixture(scope="module")
def contents(tmp_path_factory):
    """One file of each encoding, with categories and vector leaves."""
    folder, model = tmp_path_factory.mktemp("files"), random_model(2, sizes=(4, 3))
    to_xgboost(model, folder / "model.json")
    to_xgboost(random_model(2, sizes=(4, 3), n_outputs=2, width=2), folder / "model.ubj")
    return (folder / "model.json").read_bytes(), (folder / "model.ubj").read_bytes()


@pytest.fixture(scope="module")
def document(contents):
    document = json.loads(contents[0])
    document["learner"]["attributes"] = {}
    return document


def altered(document, path, value):
    document = copy.deepcopy(document)
    reduce(getitem, path[:-1], document)[path[-1]] = value
    return json.dumps(document).encode()


SIZES = ("learner", "learner_model_param")
PARTS = ("learner", "gradient_booster", "model")
TREE = (*PARTS, "trees", 0)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("version",), [4, 0, 0], "upgrade boostcore"),
        ((*SIZES, "num_feature"), "9" * 12, "'num_feature'"),
        ((*SIZES, "num_class"), "2000000000", "'num_class'"),
        ((*SIZES, "base_score"), "[1,2]", "2 values for 1 outputs"),
        ((*SIZES, "base_score"), "NaN", "outside the range"),
        (("learner", "objective", "name"), "reg:novel", "'reg:novel'"),
        (("learner", "feature_names"), ["a", "a", "b", "c"], "repeated name"),
        ((*PARTS, "gbtree_model_param", "num_trees"), "2000000000", "'num_trees'"),
        ((*PARTS, "tree_info"), [0, 1], "an output that the model does not have"),
        ((*PARTS, "iteration_indptr"), [0, 10**15], "whole rounds"),
        ((*TREE, "tree_param", "num_nodes"), "2000000000", "not 2,000,000,000"),
        ((*TREE, "tree_param", "size_leaf_vector"), "2000000000", "'size_leaf_vector'"),
        ((*TREE, "left_children", 0), 99, "out of range"),
        ((*TREE, "left_children"), [1] * 9, "cycle"),
        ((*TREE, "left_children", 0), 1.5, "wrong kind"),
        ((*TREE, "left_children", 0), 10**30, "wrong kind"),
        ((*TREE, "split_indices", 0), 2**32, "a feature that the model does not have"),
        ((*TREE, "split_conditions"), [float("inf")] * 9, "finite"),
        ((*TREE, "split_type"), [1] * 9, "lists of categories"),
    ],
)
def test_damage_is_named(document, path, value, message):
    with pytest.raises(ValueError, match=f"cannot load the XGBoost model: .*{message}"):
        from_xgboost(altered(document, path, value))


def test_a_huge_bare_code_is_refused_before_its_levels_are_made(document):
    document = json.loads(altered(document, (*PARTS, "cats"), {}))
    tree = next(tree for tree in reduce(getitem, PARTS, document)["trees"] if tree["categories"])
    tree["categories"][-1] = 2**31 - 1
    with pytest.raises(ValueError, match="levels in all"):
        from_xgboost(json.dumps(document).encode())


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b'{"a":' * 100_000,
        b"{i\x01a" + b"[" * 100_000,
        b"{i\x01a[#L\x7f" + b"\xff" * 7,
        b"{i\x01a[$d#L\x7f" + b"\xff" * 7,
        b"{i\x01a[$Z#i\x05}",
        b"{i\xff",
    ],
    ids=lambda data: repr(data[:12]),
)
def test_hostile_encodings_are_refused(data):
    with pytest.raises(ValueError, match="cannot load"):
        from_xgboost(data)


def loads_or_refuses(data):
    try:
        model = from_xgboost(data)
    except ValueError as error:
        assert str(error).startswith("cannot load")
    else:
        if model.n_features < 100:
            assert len(model.predict(np.full((2, model.n_features), np.nan))) == 2


def paths(value, path=()):
    keys = value if isinstance(value, dict) else range(len(value) if type(value) is list else 0)
    for key in keys:
        yield (*path, key)
        yield from paths(value[key], (*path, key))


ODD = [None, True, -1, 0, 3, 2**31, 2**63, -(2**63), 1e300, "", "x", "7", [], [[1]], [-1], {}]


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.data())
def test_any_altered_entry_loads_or_is_refused(document, data):
    path = data.draw(st.sampled_from(list(paths(document))))
    loads_or_refuses(altered(document, path, data.draw(st.sampled_from(ODD))))


@pytest.mark.filterwarnings("error")
def test_altered_bytes_load_or_are_refused_and_truncation_is_refused(contents):
    random = np.random.default_rng(0)
    for data in contents:
        for position in random.integers(len(data), size=400).tolist():
            loads_or_refuses(data[:position] + random.bytes(1) + data[position + 1 :])
            with pytest.raises(ValueError, match="cannot load"):
                from_xgboost(data[:position])


def test_ubjson_by_a_worked_example():
    read = load_ubjson(b"{i\x01a[i\xffU\xffI\x01\x00d\x3f\xc0\0\0TZSi\x02\xc3\xa9]}")
    assert read == {"a": [-1, 255, 256, 1.5, True, None, "é"]}
    assert dump_ubjson(np.array([1.5], np.float32)) == b"[$d#L" + bytes(7) + b"\x01\x3f\xc0\0\0"
