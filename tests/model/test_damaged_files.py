"""A file that is damaged, or needs a newer release, raises ValueError before any kernel sees it."""

import pickle
import struct

import numpy as np
import pytest

from boostcore import load
from tests.model import fuzz
from tests.model.files import describe, put_together, sealed, take_apart
from tests.model.reference import random_model, random_trees
from tests.records import from_bytes, to_bytes


@pytest.fixture(scope="module")
def data():
    """A numeric tree in nodes 0 to 6, and a categorical one in nodes 7 to 13."""
    rng = np.random.default_rng(0)
    numeric, categorical = (random_trees(rng, counts, [3], "full") for counts in ([0], [9]))
    categorical.nodes["feature"][:3] = 1
    trees = numeric.join([numeric, categorical])
    return to_bytes(random_model(counts=[0, 9], trees=trees))


def refused(data, message):
    with pytest.raises(ValueError, match=f"cannot load.*{message}") as caught:
        from_bytes(data)
    return len(str(caught.value)) < 300


def test_every_truncation_and_every_changed_byte(data):
    for place in range(len(data)):
        assert refused(data[:place], "")
        assert refused(data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :], "")
    for place in range(len(data) - 32):
        assert refused(sealed(data[:place]), "")
    assert refused(sealed(data[:-32] + bytes(8)), "do not end where")


@pytest.mark.parametrize(
    ("name", "index", "value", "message"),
    [
        ("left", 0, 0, "does not follow"),
        ("left", 2, 1, "does not follow"),
        ("left", 0, -1, "does not follow"),
        ("left", 2, 6, "does not follow"),
        ("left", 0, 2**31 - 1, "does not follow"),
        ("left", 2, 3, "shares a child"),
        ("left", 0, 3, "has no parent"),
        ("left", 6, 1, "is a leaf but"),
        ("feature", 0, 2, "feature that the model does not have"),
        ("feature", 0, -2, "feature that the model does not have"),
        ("feature", 7, 0, "categories for a numeric feature"),
        ("threshold", 0, np.nan, "NaN threshold"),
        ("threshold", 7, 1.0, "both categories and a threshold"),
        ("missing_goes_left", 0, 2, "unknown flag"),
        ("category_count", 7, 0, "empty or out of place"),
        ("category_count", 7, -1, "empty or out of place"),
        ("category_count", 7, 2**31 - 1, "empty or out of place"),
        ("categories", 0, -1, "out of range"),
        ("categories", -1, 9, "out of range"),
        ("gain", 0, np.inf, "not finite"),
        ("values", 3, np.nan, "must be finite"),
        ("tree_starts", 1, 0, "must rise"),
        ("tree_starts", 1, 2**62, "must rise"),
        ("tree_starts", 2, 15, "must rise"),
        ("tree_outputs", 0, 1, "output that the model does not have"),
        ("tree_outputs", 0, -1, "output that the model does not have"),
    ],
)
def test_faulty_trees(data, name, index, value, message):
    header, arrays = take_apart(data)
    arrays[name][index] = value
    assert refused(put_together(header, arrays), message)


@pytest.mark.parametrize("shape", [[2**60], [2**31, 2**31], [0, 2**62], [-1], [], [1.0], [900]])
def test_impossible_declared_sizes(data, shape):
    header, arrays = take_apart(data)
    header["arrays"][0]["shape"] = shape
    assert refused(put_together(header, arrays), "(impossible shape|past the end)")


def test_a_huge_declared_header_or_table(data):
    assert refused(sealed(data[:16] + struct.pack("<Q", 2**63) + data[24:-32]), "impossible length")
    header, arrays = take_apart(data)
    header["model"]["schema"]["n_features"] = 2**40
    assert refused(put_together(header, arrays), "number of features")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"[" * 200_000, "nested too deeply"),
        (b"[]", "not a JSON object"),
        (b"\xff", "decode"),
        (b'{"arrays":[],"model":NaN}', "not JSON"),
        (b'{"arrays":[],"arrays":[],"model":{}}', "repeats a key"),
        (b'{"arrays":[]}', "lacks 'model'"),
        (b'{"' + b"x" * 9999 + b'":0}', "unknown entry"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_headers(text, message):
    assert refused(put_together(text, {}), message)


def test_what_a_later_release_might_add_is_refused_with_advice(data):
    header, arrays = take_apart(data)
    assert refused(put_together(header, arrays, version=2), "version is 2.*upgrade")
    for fields in ({"quantiles": [0.1, 0.9]}, {"target_statistics": {}}, {"link": "probit"}):
        changed = header | {"model": header["model"] | fields}
        assert refused(put_together(changed, arrays), "upgrade boostcore")
    for more in ({"leaf_slopes": np.zeros((14, 2))}, {"values": np.zeros((14, 1), np.float32)}):
        changed = header | {"arrays": describe(arrays | more)}
        assert refused(put_together(changed, arrays | more), "upgrade boostcore")


def test_a_damaged_pickle(data):
    pickled = pickle.dumps(from_bytes(data))
    with pytest.raises(ValueError, match="checksum"):
        pickle.loads(pickled.replace(b"identity", b"logistic"))


def test_another_kind_of_file_is_named(tmp_path):
    path = tmp_path / "model.json"
    path.write_text('{"learner": {}}')
    with pytest.raises(ValueError, match=r"model\.json.*not start like a boostcore.*from_xgboost"):
        load(path)


def test_fuzzed_files_are_refused_or_safe():
    outcomes = fuzz.run(range(1000))
    assert min(outcomes["loaded"], outcomes["refused"]) > 100
