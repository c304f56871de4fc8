"""Fuzz the model loader: ``python -m tests.model.fuzz --seconds 600``.

Each seed damages a sample file and repairs its checksum, so that the later checks are reached.
Loading must then raise ValueError, or give a model that saves again and predicts what the NumPy
walk does. ``--first SEED --count 1`` repeats one case.
"""

import argparse
import copy
import faulthandler
import itertools
import json
import random
import time
import warnings
from collections import Counter

import numpy as np
from scipy import sparse

from boostcore.common.handle import record_of
from boostcore.engine.base.matrix import Matrix
from tests.model.composite import raw_table, smooth_scores
from tests.model.files import describe, put_together, sample_models, sealed, take_apart
from tests.model.reference import add_leaves, encoded_rows, walk, with_derived
from tests.records import from_bytes, to_bytes

INTEGERS = [-(2**63), -(2**31), -2, -1, 0, 1, 2, 3, 8, 127, 128, 255, 256, 65535, 65536]
INTEGERS += [2**25, 2**31 - 1, 2**31, 2**32, 2**63 - 1]
FLOATS = [0.0, -0.0, 0.5, -1.0, 5e-324, 1.7e308, -1.7e308, np.inf, -np.inf, np.nan]
WORDS = ["", " ", "\ud800", "nan", "NaN", "sNaN", "inf", "1", "00", "2020-01-01", "01:00+01:00"]
WORDS += ["identity", "logistic", "half_logit", "softmax", "exp", "coefficients", "tree_weights"]
WORDS += ["number", "text", "date", "duration", "empty", "uint8", "int32", "int64", "float64"]
WORDS += ["calendar", "amount", "level_amount", "length", "words", "numbers", "local", "zoned"]
LABEL_TYPES = ["str", "bytes", "int", "decimal", "datetime", "date", "time", "b1", "i1", "u8", "f2"]
LABEL_TYPES += ["f8", "U1", "U99999999", "S2", "M8[s]", "M8[0s]", "m8[Y]", "m8[9999999W]", "M8[as]"]
VALUES = [None, True, False, [], {}, [[]], [0], 2**64, 10**400, *INTEGERS, *FLOATS, *WORDS]
MAX_FEATURES_TO_PREDICT = 1000
LARGEST_COMPARED = 1e10
RAW_ROWS = raw_table(3).to_numpy().tolist()


def damage_array(rng, header, arrays):
    name = rng.choice(list(arrays))
    array = arrays[name]
    flat, choice = array.reshape(-1), rng.random()
    if choice < 0.8 and flat.size:
        first, second = rng.randrange(flat.size), rng.randrange(flat.size)
        if choice < 0.2:
            flat[first], flat[second] = flat[second], flat[first]
        elif array.dtype.kind == "f":
            flat[first] = rng.choice(FLOATS)
        else:
            near = np.array([flat[first]], np.int64) + rng.choice([-2, -1, 1, 2])
            flat[first] = rng.choice([near, np.array([rng.choice(INTEGERS)])]).astype(flat.dtype)[0]
        return
    changes = [
        {name: array[1:]},
        {name: array[:0]},
        {name: flat},
        {name: flat[:, None]},
        {name: np.concatenate([array, array[-1:]], axis=0)},
        {name: np.concatenate([array, array], axis=-1)},
        {name: np.zeros(array.shape, rng.choice(["u1", "i4", "i8", "f8"]))},
        {"tree_weights": np.full(len(arrays["tree_outputs"]), rng.choice(FLOATS))},
    ]
    arrays.update(copy.deepcopy(rng.choice(changes)))
    header["arrays"] = describe(arrays)


def damage_header(rng, header, arrays):
    """Go down a random path, and replace, drop, repeat or add an entry."""
    parent = header
    while parent:
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        child, choice = parent[key], rng.random()
        if isinstance(child, dict | list) and child and rng.random() < 0.9:
            parent = child
            continue
        if choice < 0.08:
            del parent[key]
        elif choice < 0.16 and isinstance(parent, list):
            parent.insert(key, copy.deepcopy(child))
        elif choice < 0.16:
            parent[rng.choice(WORDS)] = copy.deepcopy(child)
        elif choice < 0.6 and type(child) in (int, str):
            parent[key] = rng.choice(WORDS if type(child) is str else [child + 1, *INTEGERS])
        else:
            parent[key] = copy.deepcopy(rng.choice(VALUES))
        return


def replace_classes(rng, header, arrays):
    pool = rng.choice([INTEGERS, FLOATS, WORDS, [False, True]])
    values = [pool[i] for i in sorted(rng.sample(range(len(pool)), 2))]
    header["model"]["classes"] = {"dtype": rng.choice(LABEL_TYPES), "values": values}


def damage_bytes(rng, data):
    body = bytearray(data[:-32])
    place, length = rng.randrange(len(body)), rng.choice([1, 1, 1, 8])
    replacement = rng.choice([b"", rng.randbytes(length), bytes([body[place] ^ 1])])
    body[place : place + length] = replacement
    return sealed(body)


def damaged_file(seed, files):
    rng = random.Random(seed)
    header, arrays = take_apart(rng.choice(files))
    # In this order, each kind of damage finds intact the parts that it relies on.
    kinds = [damage_array, replace_classes, damage_header, None]
    chosen = Counter(rng.choices(kinds, [5, 1, 4, 1], k=rng.choice([1, 1, 1, 2, 3])))
    for damage in kinds[:-1]:
        for _ in range(chosen[damage]):
            damage(rng, header, arrays)
    data = put_together(header, arrays)
    return damage_bytes(rng, data) if chosen[None] else data


def exercise(model):
    """Check that a model which loaded is safe to use."""
    data = to_bytes(model)
    assert to_bytes(from_bytes(data)) == data
    if model.n_features > MAX_FEATURES_TO_PREDICT:
        return
    trees, X = record_of(model).trees, encoded_rows(model, 40, seed=0)
    leaves = walk(trees, with_derived(record_of(model).derived, X))
    assert len(model.feature_importances()) == model.n_features
    for matrix in (Matrix(X), Matrix(X[:3]), Matrix(sparse.csr_array(X))):
        ((_, extended),) = record_of(model).chunks(matrix, 1)
        assert np.array_equal(
            record_of(model).predictor().leaves(extended, 1), leaves[: matrix.n_rows]
        )
        with np.errstate(over="ignore"):
            scores = record_of(model).scores(matrix, 1)
            expected = add_leaves(trees, leaves[: matrix.n_rows], record_of(model).base_score)
        if record_of(model).smooth:
            check_smooth(record_of(model), X[: matrix.n_rows], scores, expected)
        elif record_of(model).coefficients is None and record_of(model).tree_weights is None:
            assert np.array_equal(scores, expected)
    if record_of(model).extracted is not None:
        exercise_extractors(model)
    elif record_of(model).is_composite:
        with np.errstate(all="ignore"):
            assert model.shap_values(X[:3]).shape[:2] == (3, model.n_features)
    assert len(model.predict([[None] * model.n_features])) == 1
    exercise_card(model, X)


def exercise_card(model, X):
    """Whatever a card that loaded holds, it can be shown, and gives intervals and checks."""
    record = record_of(model)
    with np.errstate(all="ignore"):
        assert len(model.columns) == model.n_features
        model._repr_html_().encode()
        json.dumps([model.trained_with, model.settings, model.chosen, model.metadata])
        if record.card.intervals and record.link != "sorted":
            for coverage in (0.5, 0.999):
                assert record.intervals(Matrix(X), None, coverage, 1).shape[::-1][0] == 2
        if record.card.profile is not None:
            for batch in (X, np.full((60, model.n_features), 2.0), np.tile(100 * X, (3, 1))):
                check = model.check(batch)
                assert check.n_rows == len(batch)
                json.dumps(check.to_dict()), str(check).encode()


def check_smooth(record, X, scores, of_trees):
    """Compare with NumPy, unless a huge value leaves the sums no digits to compare."""
    arrays = [it for block in record.smooth for it in (block.knots, block.values, block.amplitudes)]
    if max(np.abs(it).max(initial=0) for it in (*arrays, of_trees)) < LARGEST_COMPARED:
        expected = of_trees + smooth_scores(record.smooth, X, record.n_outputs)
        assert np.allclose(scores, expected, rtol=1e-9, atol=1e-9)


def exercise_extractors(model):
    """Explain real dates and texts, unless the damage has changed which columns hold them."""
    try:
        record_of(model).encode(RAW_ROWS)
    except ValueError:
        return
    with np.errstate(all="ignore"):
        assert model.shap_values(RAW_ROWS).shape[:2] == (len(RAW_ROWS), model.n_features)


def run(seeds):
    """Try each seed, and count the files that loaded and those that were refused."""
    files = [to_bytes(model) for model in sample_models().values()]
    outcomes = Counter()
    for seed in seeds:
        data = damaged_file(seed, files)
        try:
            with warnings.catch_warnings(action="error"):
                outcomes[try_file(data)] += 1
        except Exception as error:
            error.add_note(f"the fuzzer's seed was {seed}")
            raise
    return outcomes


def try_file(data):
    try:
        model = from_bytes(data)
    except ValueError:
        return "refused"
    exercise(model)
    return "loaded"


def main(run=run, description=__doc__):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, help="the most seeds to try")
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds

    def seeds():
        for seed in itertools.islice(itertools.count(options.first), options.count):
            if time.monotonic() > deadline:
                return
            # A crash or a hang ends the process, so the seed must be on show beforehand.
            print(f"seed {seed}", end="\r", flush=True)
            faulthandler.dump_traceback_later(10, exit=True)
            yield seed

    faulthandler.enable()
    print(f"\n{dict(run(seeds()))}")
    faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main()
