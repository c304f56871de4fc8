"""The attributes that restore a float64 model from its float32 document."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boostcore import XGBRegressor, load
from boostcore.engine.base.trees import NODE_DTYPE
from boostcore.interop import float32, from_xgboost, to_xgboost
from boostcore.interop.borders import features_off_borders
from boostcore.interop.xgboost.exact import OUTLINE, RESIDUALS
from boostcore.interop.xgboost.residuals import checksum, most_bytes, read_nodes, write_nodes
from boostcore.model import container
from tests.interop.samples import frame, numbers, target

INTEGERS = ("left_children", "split_indices", "default_left")
FLOATS = ("split_conditions", "loss_changes", "sum_hessian", "base_weights")


@pytest.fixture(scope="module")
def fitted():
    X = numbers()
    return XGBRegressor(n_estimators=130, max_depth=3, learning_rate=0.02).fit(X, target(X))


@pytest.fixture
def document(fitted):
    return json.loads(fitted.get_booster().save_raw("json"))


def read(document):
    return from_xgboost(json.dumps(document).encode())


@settings(max_examples=30, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.integers(1, 20), st.integers(1, 3))
def test_any_bits_survive_any_guesses(seed, count, width):
    rng = np.random.default_rng(seed)

    def noise(dtype, size):
        shifts = rng.integers(0, 64, 8 * size).astype(np.uint64)
        return (rng.integers(0, 2**64, 8 * size, np.uint64) >> shifts).view(dtype)[:size]

    nodes, values = noise(np.uint64, 6 * count).view(NODE_DTYPE), noise(float, count * width)
    nodes["category_start"], values = 0, values.reshape(count, width)
    nodes["missing_goes_left"] &= 1
    lists = {key: noise(np.int32 if key in INTEGERS else "f4", count) for key in INTEGERS + FLOATS}
    room = np.empty(most_bytes(count, width), np.uint8)
    data = room[: write_nodes(nodes, values, lists, room)].copy()
    back = np.empty_like(nodes), np.empty_like(values)
    assert read_nodes(*back, lists, data) == len(data)
    assert (back[0].tobytes(), back[1].tobytes()) == (nodes.tobytes(), values.tobytes())
    with pytest.raises(ValueError, match="do not match"):
        read_nodes(*back, lists, data[: rng.integers(len(data))].copy())


def test_the_stored_form_of_a_node_stays_as_it_is():
    nodes = np.zeros(1, NODE_DTYPE)
    nodes["threshold"], nodes["feature"], nodes["left"] = float32.to_thresholds([-2.5]), 3, 1
    nodes["gain"], nodes["cover"], nodes["rows"] = 1 + 2.0**-52, 8 - 2.0**-30, 7
    lists = {key: np.int32([it]) for key, it in zip(INTEGERS, (1, 3, 0), strict=True)}
    lists |= {key: np.float32([it]) for key, it in zip(FLOATS, (-2.5, 1, 8, 0.5), strict=True)}
    room = np.empty(most_bytes(1, 1), np.uint8)
    size = write_nodes(nodes, np.array([[0.5]]), lists, room)
    assert room[:size].tobytes().hex(" ", -2) == "2410 0200 ffff 1f00 0e00"


def test_the_checksum_is_a_sum_of_scrambled_words():
    data = np.random.default_rng(0).integers(0, 256, 43, np.uint8)
    words = np.pad(data, (0, 5)).view("<u8").astype(np.uint64)
    words[:-1] += np.arange(1, 6, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    words = (words ^ words >> 32) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> 29) * np.uint64(0x94D049BB133111EB)
    assert checksum(data) == (int((words ^ words >> 32).sum()) + 43) % 2**64


def test_the_file_is_little_larger_than_a_plain_export(fitted, document, tmp_path):
    assert read(document).__getstate__() == fitted.model_.__getstate__()
    to_xgboost(fitted, tmp_path / "plain.ubj")
    assert len(fitted.get_booster().save_raw()) < 1.5 * (tmp_path / "plain.ubj").stat().st_size


@pytest.mark.parametrize("kind", ["numbers", "categories", "vectors", "missing"])
@pytest.mark.parametrize("encoding", ["json", "ubj"])
def test_every_bit_survives_when_xgboost_saves_the_file_again(kind, encoding):
    xgboost = pytest.importorskip("xgboost")
    X, y = frame() if kind == "categories" else (numbers(), target(numbers()))
    options = {"missing": 0.5} if kind == "missing" else {}
    if kind == "vectors":
        y, options = np.column_stack([y, -y]), {"multi_strategy": "multi_output_tree"}
    fitted = XGBRegressor(n_estimators=4, **options).fit(X, y)
    peer = xgboost.Booster(model_file=bytearray(fitted.get_booster().save_raw()))
    assert from_xgboost(peer.save_raw(encoding)).__getstate__() == fitted.model_.__getstate__()


@pytest.mark.parametrize("key", [*FLOATS, "split_indices", "default_left"])
@pytest.mark.parametrize("tree", [0, 129])
def test_an_edited_tree_is_read_as_it_stands(key, tree, document):
    entries = document["learner"]["gradient_booster"]["model"]["trees"][tree][key]
    entries[0] = abs(entries[0]) * 2 + 1 if key in FLOATS else int(not entries[0])
    edited = read(document)
    del document["learner"]["attributes"][OUTLINE]
    assert edited.__getstate__() == read(document).__getstate__()


@pytest.mark.parametrize("name", [OUTLINE, RESIDUALS])
def test_damaged_attributes_are_refused(name, document):
    notes = document["learner"]["attributes"]
    text = notes[name]
    for damaged in (text[:100] + "AB"[text[100] == "A"] + text[101:], text[:-8], text[1:], "!!!!"):
        notes[name] = damaged
        with pytest.raises(ValueError, match=r"cannot load.*(checksum|Base64)"):
            read(document)


@pytest.mark.parametrize("starts", [[], [1, 2], [0, 5, 3], [0, 2**62], [0, 3], [0, 6000]])
def test_an_outline_of_other_trees_is_refused(starts, document):
    notes = document["learner"]["attributes"]
    fields, arrays = container.unpack(base64.b64decode(notes[OUTLINE]))
    outline = container.pack(fields, arrays | {"starts": np.array(starts, np.int64)})
    notes[OUTLINE] = base64.b64encode(outline).decode()
    with pytest.raises(ValueError, match="cannot load"):
        read(document)


def test_borders_are_told_from_their_neighbours():
    conditions = np.random.default_rng(0).integers(0, 2**32, 2000, np.uint32).view(np.float32)
    powers = np.float32([1, -1, 2.0**-100, -(2.0**100), 2.0**-126])
    borders = float32.to_thresholds(np.append(conditions[np.isfinite(conditions)], powers))
    values = np.concatenate([borders, *(np.nextafter(borders, it) for it in (-np.inf, np.inf))])
    nodes = np.zeros(len(values), NODE_DTYPE)
    nodes["threshold"], nodes["feature"] = values, np.arange(len(values))
    expected = np.arange(len(values)) >= len(borders)
    assert features_off_borders(nodes, len(nodes)).tolist() == expected.tolist()


@pytest.mark.parametrize("name", ["whole_copy.ubj", "residuals.ubj"])
def test_a_stored_file_of_each_form_gives_back_every_bit(name):
    folder = Path(__file__).with_name("saved")
    assert from_xgboost(folder / name).__getstate__() == load(folder / "model.boost").__getstate__()
