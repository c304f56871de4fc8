"""When the alias is on, who inherits it, and what crosses between it and the real libraries."""

import os
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import ensemble

from boostcore.dropin.alias import NOTICE
from tests.dropin.programs import ALIAS, ROOT, succeeds

WHERE = "import importlib.util as u; print('boostcore' in u.find_spec('xgboost').origin)"


def test_the_alias_is_on_only_on_request_and_says_so_once(tmp_path):
    (tmp_path / "xgboost.py").touch()
    program = f"import boostcore; {WHERE}; boostcore.install(); boostcore.install(); {WHERE}"
    finished = succeeds("-c", program, cwd=tmp_path)
    assert (finished.stdout.split(), finished.stderr) == (["False", "True"], f"{NOTICE}\n")


def test_ipython_loads_it_as_an_extension(tmp_path):
    pytest.importorskip("IPython")
    cell = f"get_ipython().run_line_magic('load_ext', 'boostcore'); {WHERE}"
    words = "-m", "IPython", "--HistoryManager.enabled=False", "-c", cell
    finished = succeeds(*words, cwd=tmp_path, IPYTHONDIR=str(tmp_path))
    assert finished.stdout.endswith("True\n") and NOTICE in finished.stderr


def test_a_child_inherits_it_quietly_and_keeps_its_own_sitecustomize(tmp_path):
    (tmp_path / "xgboost.py").touch()
    (tmp_path / "sitecustomize.py").write_text("OWN = 'own'")
    child = f"{WHERE}; import sys, sitecustomize as s; print(s.OWN, 'startup' in str(sys.path))"
    program = """
import os, subprocess, sys
subprocess.run([sys.executable, "-c", sys.argv[1]])
subprocess.run([sys.executable, "-c", sys.argv[1]], env={**os.environ, "BOOSTCORE_ALIAS": "/other"})
"""
    finished = succeeds(*ALIAS, "-c", program, child, cwd=tmp_path, path=[tmp_path])
    assert finished.stdout.splitlines() == ["True", "own False", "False", "own False"]
    assert finished.stderr == f"{NOTICE}\n"


def test_spawned_workers_import_and_train_ours_quietly(tmp_path):
    (tmp_path / "pool.py").write_text("""
import multiprocessing
import xgboost

def fit(model):
    return xgboost.__spec__.name, model.fit([[0], [1]], [0, 1])

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        name, model = pool.apply(fit, [xgboost.XGBRegressor(n_estimators=3)])
    print(name, model.model_.n_rounds)
""")
    finished = succeeds(*ALIAS, "pool.py", cwd=tmp_path)
    assert (finished.stdout, finished.stderr) == ("boostcore.xgboost 3\n", f"{NOTICE}\n")


def test_libraries_that_were_imported_first_are_named_and_their_models_go_on_working(tmp_path):
    program = """
import numpy as np, xgboost as real, lightgbm as other, sklearn.ensemble, boostcore
X, y = np.arange(100.0)[:, None], np.arange(100.0)
earlier = [real.XGBRegressor(n_estimators=2, n_jobs=1), other.LGBMRegressor(n_jobs=1, verbose=-1)]
before = [it.fit(X, y).predict(X) for it in earlier]
boostcore.install()
import xgboost, lightgbm.sklearn
assert xgboost is boostcore.xgboost and lightgbm.sklearn.LGBMRanker is boostcore.LGBMRanker
assert sklearn.ensemble.RandomForestRegressor is boostcore.RandomForestRegressor
assert np.array_equal(before, [it.fit(X, y).predict(X) for it in earlier])
"""
    (line,) = succeeds("-c", program, cwd=tmp_path).stderr.splitlines()
    assert line.startswith(NOTICE) and "xgboost and lightgbm and sklearn.ensemble" in line


def test_a_model_is_known_to_tools_though_the_program_never_imports_its_library(tmp_path):
    pytest.importorskip("shap")
    program = """
import boostcore, shap
model = boostcore.LGBMRegressor(n_estimators=2).fit([[i] for i in range(60)], range(60))
print(shap.TreeExplainer(model).model.model_type)
"""
    assert succeeds(*ALIAS, "-c", program, cwd=tmp_path).stdout.endswith("lightgbm\n")


def real_models():
    """Return (name, fitted model, rows) for models of the real libraries."""
    xgboost, lightgbm = pytest.importorskip("xgboost"), pytest.importorskip("lightgbm")
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b b", "c"])
    y = X["a"] + X["b b"] ** 2 + rng.normal(size=300)
    codes = np.digitize(y, [0, 1.5])
    mixed = X.where(X < 1.5).assign(d=pd.Categorical.from_codes(codes // 2, ["z", "k"]))
    labels, holes = np.array(["low", "mid", "high"])[codes], X.to_numpy() * (X.to_numpy() > 0)
    small = {"n_estimators": 30, "n_jobs": 1, "learning_rate": 0.7}
    stopping = {"early_stopping_rounds": 2, **small}
    held_out = {"eval_set": [(X[200:], y[200:])]}
    models = {
        "xgb classes": (xgboost.XGBClassifier(enable_categorical=True, **small), mixed, codes, {}),
        "xgb stopped": (xgboost.XGBRegressor(**stopping), X[:200], y[:200], held_out),
        "xgb zeros": (xgboost.XGBRegressor(missing=0, **small), holes, y, {}),
        "xgb forest": (xgboost.XGBRFClassifier(n_estimators=3, n_jobs=1), X, codes > 0, {}),
        "xgb linear": (xgboost.XGBRegressor(booster="gblinear", **small), X, y, {}),
        "xgb ranker": (xgboost.XGBRanker(**small), X, codes, {"group": [150, 150]}),
        "lgb classes": (lightgbm.LGBMClassifier(verbose=-1, **small), mixed, labels, {}),
        "lgb binary": (lightgbm.LGBMClassifier(verbose=-1, **small), X, (codes > 0) * 5 - 2, {}),
        "lgb stopped": (lightgbm.LGBMRegressor(verbose=-1, **stopping), X[:200], y[:200], held_out),
        "lgb ranker": (lightgbm.LGBMRanker(verbose=-1, **small), X, codes, {"group": [150, 150]}),
        "forest": (ensemble.RandomForestClassifier(3), X, labels, {}),
        "boosting": (ensemble.GradientBoostingRegressor(n_estimators=3), X, y, {}),
        "histograms": (ensemble.HistGradientBoostingClassifier(max_iter=3), mixed, labels, {}),
    }
    for name, (model, rows, target, options) in models.items():
        yield name, model.fit(rows, target, **options), rows
    yield "xgb booster", models["xgb stopped"][0].get_booster(), X
    yield "lgb booster", models["lgb classes"][0].booster_, mixed


@pytest.mark.filterwarnings("ignore")
def test_the_checks_that_need_the_alias_pass(tmp_path):
    """Run tests/dropin/aliased on pickles of the real libraries, and open those that it writes."""
    stored = {}
    for name, model, X in real_models():
        methods = [
            it for it in ("predict", "inplace_predict", "predict_proba") if hasattr(model, it)
        ]
        methods = methods[-1:] if name == "xgb booster" else methods
        stored[name] = pickle.dumps(model), X, {it: getattr(model, it)(X) for it in methods}
    (tmp_path / "real.pkl").write_bytes(pickle.dumps(stored))

    words = "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'inner'}"
    finished = succeeds(*ALIAS, *words, "tests/dropin/aliased", cwd=ROOT, PICKLES=str(tmp_path))
    assert NOTICE not in finished.stdout and "BOOSTCORE_ALIAS" not in os.environ

    for model, X, expected in joblib.load(tmp_path / "own.joblib"):
        assert type(model).__module__.startswith("boostcore.")
        assert_array_equal(getattr(model, "inplace_predict", model.predict)(X), expected)
