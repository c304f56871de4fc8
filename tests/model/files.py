"""Sample models, and their files taken apart and put together by the documented layout alone."""

import functools
import hashlib
import json
import math
import struct
from dataclasses import replace

import numpy as np

import boostcore
from boostcore.common.handle import record_of
from boostcore.data.schema import Schema
from boostcore.model.derived import Derived
from boostcore.model.marginals.distribution import Marginals
from tests.model.composite import raw_model, smooth_model
from tests.model.reference import coded_schema, random_model
from tests.records import changed

NAMED_SCHEMA = {
    "n_features": 5,
    "names": ["age", "città", 7, "when", "blank"],
    "missing": "-999.0",
    "features": [
        {"position": 1, "kind": "text", "levels": ["Bari", "Roma", "北京"]},
        {"position": 2, "kind": "number", "levels": [-1, 0.5, 2**60]},
        {"position": 3, "kind": "date", "levels": []},
        {"position": 4, "kind": "empty", "levels": []},
    ],
}
DERIVED = Derived(
    2,
    pairs=np.array([[0, 0, 1], [1, 0, 1], [2, 0, 1]], np.int32),
    pair_factors=np.array([-2.0, 1, 1]),
    table_columns=np.array([[1, -1, -1], [0, 1, -1]], np.int32),
    table_starts=np.array([0, 2, 4]),
    table_keys=np.array([2, 65535, 2, 3 << 16 | 2]),
    table_values=np.array([[1.0, 10], [2, 20], [3, 30], [4, 40]]),
    table_defaults=np.array([0.0, -1]),
)
MARGINALS = Marginals.of({0: np.linspace(-2, 2, 60), 1: np.repeat([4.0, 0, 2], 20)}, {(0, 1): 0.5})


def sample_models():
    """Return models that between them use every part of the format."""
    dates = np.array(["2020-01-01", "2021-01-01"], "M8[D]")
    return {
        "plain": random_model(counts=[0] * 3),
        "no-trees": random_model(sizes=[]),
        "named": random_model(
            counts=[0, 3, 3, 0],
            schema=Schema.from_state(NAMED_SCHEMA),
            link="logistic",
            classes=np.array(["no", "sì"], object),
        ),
        "classes": random_model(n_outputs=3, trees_per_round=3, link="softmax", classes=[0, 2, 5]),
        "vector-leaves": random_model(n_outputs=2, width=2, classes=dates),
        "deep": random_model(counts=[0, 300], sizes=[0, 300, 2], link="exp"),
        "linear": random_model(sizes=[], coefficients=np.arange(8.0)[:, None]),
        "median": random_model(tree_weights=np.arange(6.0)),
        "derived": random_model(
            counts=[0, 5] + [0] * 7, schema=coded_schema([0, 5]), derived=DERIVED
        ),
        "marginals": random_model(
            counts=[0, 5] + [0] * 7,
            schema=coded_schema([0, 5]),
            derived=DERIVED,
            marginals=MARGINALS,
            expects_offsets=True,
        ),
        "smooth": smooth_model(n_outputs=2),
        "extracted": raw_model(n_trees=2),
        **carded_models(),
    }


@functools.cache
def carded_models():
    """Return fitted models, with settings, metadata, profiles, intervals and a spread."""
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 3)).round(1)
    X[:, 1], X[::7, 2] = random.integers(4, size=600), np.nan
    y = X[:, 0] + random.normal(size=600) * (0.1 + 3 * (X[:, 1] == 0))
    fits = {
        "intervals": boostcore.BoostRegressor(
            n_estimators=2, n_shapes=1, combine_columns=False, categorical_features=[1]
        ).fit(X, np.column_stack([y, X[:, 0]])),
        "profile": boostcore.XGBClassifier(n_estimators=1, max_depth=1).fit(X, X[:, 1]),
    }
    models = {name: it.model_ for name, it in fits.items()}
    card = record_of(models["intervals"]).card
    first, second = card.intervals
    small = replace(first.spread, trees=first.spread.trees.slice(0, 2))
    intervals = replace(first, spread=small), replace(second, spread=None)
    models["intervals"] = changed(models["intervals"], card=replace(card, intervals=intervals))
    noted = {name: it.with_metadata(a=[1, {"b": "c"}]) for name, it in models.items()}
    return {name: boostcore.load(it.to_bytes()) for name, it in noted.items()}


def take_apart(data):
    """Return a file's header and writable copies of its arrays."""
    (size,) = struct.unpack_from("<Q", data, 16)
    header, offset, arrays = json.loads(data[24 : 24 + size]), 24 + size, {}
    for entry in header["arrays"]:
        dtype = np.dtype(entry["dtype"]).newbyteorder("<")
        array = np.frombuffer(data, dtype, math.prod(entry["shape"]), offset)
        arrays[entry["name"]] = array.reshape(entry["shape"]).copy()
        offset += len(padded(array.tobytes(), b"\0"))
    return header, arrays


def describe(arrays):
    """Return the header's list of these arrays."""
    return [
        {"name": name, "dtype": array.dtype.name, "shape": list(array.shape)}
        for name, array in arrays.items()
    ]


def put_together(header, arrays, version=1):
    """Return a file with a valid checksum, whatever it holds. The header may be bytes."""
    if not isinstance(header, bytes):
        header = json.dumps(header, sort_keys=True, separators=(",", ":")).encode()
    header = padded(header, b" ")
    contents = b"".join(padded(array.tobytes(), b"\0") for array in arrays.values())
    return sealed(b"\x89BOOST\r\n" + struct.pack("<QQ", version, len(header)) + header + contents)


def sealed(body):
    return bytes(body) + hashlib.sha256(body).digest()


def padded(data, filler):
    return data + filler * (-len(data) % 8)
