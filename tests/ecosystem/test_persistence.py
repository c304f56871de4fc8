"""Every estimator and its Model through joblib and skops."""

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.pitfalls.subjects import CLASSIFIERS, KINDS, each, fit, importances, outputs, problem


def through_joblib(thing, path):
    joblib.dump(thing, path)
    return joblib.load(path, mmap_mode="r")


def through_skops(thing, path):
    skops = pytest.importorskip("skops.io")
    skops.dump(thing, path)
    untrusted = skops.get_untrusted_types(file=path)
    # Whoever loads the file has to vouch for each of these.
    assert set(untrusted) <= {
        f"{type(thing).__module__}.{type(thing).__name__}",
        "boostcore.model.model.Model",
    }
    return skops.load(path, trusted=untrusted)


@each(KINDS)
@pytest.mark.parametrize("through", [through_joblib, through_skops])
def test_a_stored_estimator_predicts_and_fits_again(kind, through, tmp_path):
    X, y = problem()
    X = pd.DataFrame(X, columns=list("abcd")).assign(b=np.where(X[:, 1] > 2, "high", "low"))
    fitted = fit(kind, X, np.array(["no", "yes"])[y] if kind in CLASSIFIERS else y)
    restored = through(fitted, tmp_path / "estimator")
    assert_array_equal(restored.predict(X), fitted.predict(X), strict=True)
    assert_array_equal(importances(restored), importances(fitted))
    assert_array_equal(outputs(fit(kind, X, y, **restored.get_params()), X), outputs(fitted, X))
    model = through(fitted.model_, tmp_path / "model")
    assert_array_equal(model.predict(X), fitted.model_.predict(X))
