"""Seeded fits on odd tables with extreme parameters: each is refused, or gives a sound model.

They matter most under ``make sanitize``. ``BOOSTCORE_EXAMPLES=2000`` searches for longer.
"""

import os
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import boostcore
from boostcore.common.handle import record_of
from boostcore.parameters.domains import Choice, OrNone
from boostcore.xgboost.parameters import BOOSTER_ONLY
from tests.data.partitioned_tables import without_form
from tests.model.reference import walk, with_derived
from tests.pitfalls.subjects import KINDS
from tests.safety.estimators import fit, make, table

EXAMPLES = int(os.environ.get("BOOSTCORE_EXAMPLES", "15"))
seeded = settings(
    max_examples=EXAMPLES, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)

# Either side of the sizes of vectors, tiles, blocks and byte codes.
ROWS = [1, 2, 3, 7, 16, 17, 49, 63, 65, 255, 256, 257, 600, 1023, 1025, 8193]
COLUMNS = [1, 2, 3, 8, 9, 17, 33]
EXTREMES = [0, 1, 2, 3, 255, 256, 257, 65_535, 2**31 - 1, True, False, None, "sqrt", "balanced"]
EXTREMES += [0.0, 5e-324, 1e-300, 1e-9, 0.3, 0.5, 1 - 2**-53, 1.0, 1e9, 1e300, np.inf]
SPECIAL = [0.0, -0.0, 5e-324, 1e-45, 1.0, 3e38, -1.7e308, 1.7e308, np.inf, -np.inf, np.nan]
# These multiply the work, or only print or refuse.
LIMITED = {"n_estimators": [1, 2, 4], "num_parallel_tree": [1, 3], "n_jobs": [1, 2, 3, 8]}
LIMITED |= {"max_iter": LIMITED["n_estimators"]}
LEFT_ALONE = {"verbose", "early_stopping_rounds", "enable_categorical", "importance_type"}
LEFT_ALONE |= {"eval_metric", "feature_types", "num_class", "time_limit"}


def pick(rng, values):
    return values[rng.integers(len(values))]


def column(rng, rows):
    shapes = [
        lambda: rng.normal(size=rows),
        lambda: rng.normal(size=rows) * (rng.random(rows) < 0.05),
        lambda: rng.integers(-1, pick(rng, [1, 2, 5, 254, 255, 256]), rows).astype(float),
        lambda: np.arange(rows) % pick(rng, [255.0, 256.0, 257.0, 1e9]),
        lambda: np.full(rows, pick(rng, SPECIAL)),
        lambda: rng.choice(SPECIAL, rows),
    ]
    values = pick(rng, shapes)()
    values[rng.random(rows) < pick(rng, [0, 0, 0.1, 0.95])] = pick(rng, [np.nan, 0.0])
    return values


def with_categories(rng, X):
    frame = pd.DataFrame(X)
    for name in frame.columns[::2]:
        levels = pick(rng, [1, 2, 5, 255, 256, 257, 1100])
        frame[name] = pd.Categorical.from_codes(rng.integers(-1, levels, len(X)), range(levels))
    return frame


def odd_table(rng):
    rows = pick(rng, ROWS)
    X = np.column_stack([column(rng, rows) for _ in range(pick(rng, COLUMNS))])
    layouts = [
        lambda: X.astype(pick(rng, ["f2", "f4", "f8", ">f8", "i1", "u8", "?"]), pick(rng, "CF")),
        lambda: np.repeat(X, 2, axis=1)[::-1, ::2],
        lambda: np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),  # unaligned
        lambda: np.broadcast_to(X[:, :1], X.shape),
        lambda: sparse.coo_array(X).asformat(pick(rng, ["csr", "csc", "coo"])),
        lambda: sparse.csc_array(np.where(rng.random(X.shape) < 0.1, X, 0).astype(np.float32)),
        lambda: with_categories(rng, X),
        lambda: with_categories(rng, X),
    ]
    return pick(rng, layouts)()


def odd_weights(rng, rows):
    return pick(
        rng,
        [
            None,
            None,
            rng.integers(0, 3, rows),
            rng.random(rows) < 0.05,
            10.0 ** rng.uniform(-30, 30, rows),
            np.full(rows, pick(rng, [5e-324, 1e-300, 1e300])),
        ],
    )


def allowed_values(parameter):
    domain = parameter.domain.others if isinstance(parameter.domain, OrNone) else parameter.domain
    if isinstance(domain, Choice):
        return domain.words
    values = []
    for value in EXTREMES:
        try:
            parameter.read(value)
        except (TypeError, ValueError):
            continue
        values.append(value)
    return values


def extreme_parameters(rng, kind, n_features):
    chosen = {"max_depth": pick(rng, [1, 4, 12, 2**31 - 1]), "min_child_weight": 0}
    share = pick(rng, [0.05, 0.15, 0.4])
    for parameter in kind._parameters:
        name = parameter.name
        if name in LIMITED:
            chosen[name] = pick(rng, LIMITED[name])
        elif name not in LEFT_ALONE and (name == "tree_method" or rng.random() < share):
            chosen[name] = pick(rng, allowed_values(parameter))
    if rng.random() < 0.2:
        chosen["monotone_constraints"] = tuple(rng.integers(-1, 2, n_features).tolist())
        chosen["monotonic_cst"] = list(chosen["monotone_constraints"])
    if rng.random() < 0.2:
        groups = rng.integers(n_features, size=(pick(rng, [1, 64, 65]), 2))
        chosen["interaction_constraints"] = groups.tolist()
    if chosen.get("max_samples") == 2**31 - 1:
        del chosen["max_samples"]
    if kind.__name__.startswith("AdaBoost"):
        tree = DecisionTreeClassifier if "Classifier" in kind.__name__ else DecisionTreeRegressor
        chosen["estimator"] = tree(max_depth=chosen["max_depth"])
    other = "gbtree" if chosen.get("booster") == "gblinear" else "gblinear"
    foreign = {it.name for it in BOOSTER_ONLY[other]} if "booster" in kind().get_params() else ()
    return {name: value for name, value in chosen.items() if name not in foreign}


def outcome(estimator, X, *arguments, **options):
    """The model's bytes, or the reason for which the fit was refused."""
    try:
        return pickle.dumps(fit(estimator, X, *arguments, **options).model_)
    except (ValueError, TypeError) as error:
        # A refusal comes from a check of the input, never from a part that it failed to protect.
        assert "the engine was given" not in str(error)
        return str(error)


def check_case(kind, seed):
    rng = np.random.default_rng(seed)
    X = odd_table(rng)
    rows, columns = X.shape
    signal = rng.normal(size=rows) * pick(rng, [1, 1, 1, 1, 0, 1e-300, 1e150])
    target = signal, pick(rng, [2, 2, 3, 40 if rows < 2000 else 4])
    weights = odd_weights(rng, rows)
    parameters = extreme_parameters(rng, kind, columns)
    if parameters.get("random_state", 0) is None:
        del parameters["random_state"]
    result = outcome(make(kind, **parameters), X, *target, sample_weight=weights)
    serial = make(kind, **parameters | {"n_jobs": 1})
    assert outcome(serial, X, *target, sample_weight=weights) == result
    if isinstance(result, str):
        return result
    model = pickle.loads(result)
    assert not np.isnan(model.predict(X)).any()
    assert len(serial.predict(X)) == rows
    if isinstance(X, np.ndarray) and model.n_trees and "missing" not in parameters:
        features = with_derived(record_of(model).derived, X[:50].astype(np.float64))
        assert np.array_equal(model.apply(X[:50]), walk(record_of(model).trees, features))
    return None


@pytest.mark.parametrize("kind", KINDS)
@seeded
@given(seed=st.integers(0, 2**32))
def test_a_fit_is_refused_or_sound_and_the_same_on_one_thread(kind, seed):
    with warnings.catch_warnings(action="ignore"):
        check_case(kind, seed)


@settings(seeded, max_examples=8 * EXAMPLES)
@given(
    layout=st.sampled_from(["csr", "csc", "coo", "bsr"]),
    field=st.integers(0, 2),
    place=st.integers(0, 999),
    value=st.sampled_from([-(2**31), -1, 0, 1, 4, 5, 29, 30, 151, 2**31 - 1, 2**32, "cut"]),
    method=st.sampled_from(["hist", "exact", "approx"]),
)
def test_edited_sparse_indices_are_refused_or_read_as_scipy_does(
    layout, field, place, value, method
):
    X, signal = table(30, 5)
    matrix = sparse.coo_matrix(np.where(X > 0, X, 0)).asformat(layout)
    name = (("row", "col", "data") if layout == "coo" else ("indices", "indptr", "data"))[field]
    array = getattr(matrix, name).astype(np.float64 if name == "data" else np.int64)
    if value == "cut":
        array = array[: place % len(array)]
    else:
        array[place % len(array)] = value
    setattr(matrix, name, array)

    estimator = make(boostcore.XGBRegressor, tree_method=method)
    result = outcome(estimator, matrix, signal)
    if isinstance(result, str):
        assert "malformed sparse matrix" in result
        with pytest.raises(ValueError, match="malformed sparse matrix"):
            estimator.fit(X, signal).predict(matrix)
    else:
        dense = matrix.copy().toarray()
        assert np.array_equal(estimator.predict(matrix), estimator.predict(dense))
        assert without_form(pickle.loads(result)) == without_form(
            fit(estimator, dense, signal).model_
        )
