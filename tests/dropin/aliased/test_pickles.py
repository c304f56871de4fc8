"""Pickles that cross between the alias and its absence. test_alias.py is the other side."""

import copy
import os
import pickle
from pathlib import Path

import joblib
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.dropin.subjects import BOOSTERS, FAMILIES, X, fitted, predictions

if "PICKLES" not in os.environ:
    pytest.skip("tests/dropin/test_alias.py supplies the pickles", allow_module_level=True)
FOLDER = Path(os.environ["PICKLES"])
REAL = pickle.loads((FOLDER / "real.pkl").read_bytes())


@pytest.mark.parametrize("name", REAL)
def test_a_pickle_of_a_real_library_predicts_what_it_did(name):
    stored, rows, results = REAL[name]
    opened = pickle.loads(stored)
    for model in (opened, pickle.loads(pickle.dumps(opened))):
        for method, expected in results.items():
            found = getattr(model, method)(rows)
            if expected.dtype.kind == "f":
                assert_allclose(found, expected, rtol=1e-5, atol=1e-5)
            else:
                assert_array_equal(found, expected)


@pytest.mark.filterwarnings("error")
def test_our_pickles_name_our_own_modules():
    models = [fitted(family, "three") for family in (*FAMILIES, *BOOSTERS)]
    for model in models:
        for again in (pickle.loads(pickle.dumps(model, 2)), copy.deepcopy(model)):
            assert_array_equal(predictions(again), predictions(model))
    joblib.dump([(model, X, predictions(model)) for model in models], FOLDER / "own.joblib")


@pytest.mark.parametrize("family", FAMILIES)
def test_skops_needs_no_more_trust_than_it_does_for_the_original(family):
    skops = pytest.importorskip("skops.io")
    model = fitted(family, "three")
    stored = skops.dumps(model)
    untrusted = skops.get_untrusted_types(data=stored)
    assert {it.partition(".")[0] for it in untrusted} <= {*BOOSTERS, "collections"}
    assert_array_equal(skops.loads(stored, trusted=untrusted).predict(X), model.predict(X))
