"""Editors and type checkers see every parameter, with its type and its description."""

import ast
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import boostcore

ROOT = Path(__file__).parents[1]
WRITER = runpy.run_path(str(ROOT / "tools/write_stubs.py"))
ESTIMATORS = [name for name in boostcore.__all__ if hasattr(getattr(boostcore, name), "fit")]

# mypy must refuse each line that ends in an error code with that code, and accept the others.
PROGRAM = """\
import numpy as np
import boostcore
import boostcore.dask
from boostcore import BoostClassifier, GradientBoostingRegressor, XGBClassifier
BoostClassifier(max_dept="six")  # call-arg
BoostClassifier(max_depth="six")  # arg-type
BoostClassifier(6)  # call-arg
boostcore.BoostRegressor(loss="squared")  # arg-type
boostcore.dask.XGBRegressor(max_dept=6)  # call-arg
boostcore.BoostClasifier  # attr-defined
XGBClassifier(device=0)  # arg-type
XGBClassifier(eta=0.1, seed=1, device="cpu", objective=lambda y, scores: (y, scores))
XGBClassifier(eval_metric=["auc", len], monotone_constraints={"age": 1}, missing=np.nan)
boostcore.LGBMClassifier(num_leaves="many")  # arg-type
boostcore.LGBMClassifier(num_leaves=63, cat_smooth=1, verbose=-1)
boostcore.HistGradientBoostingRegressor(max_itr=5)  # call-arg
boostcore.RandomForestClassifier(100, max_features="sqrt", class_weight={"rare": 2})
GradientBoostingRegressor(max_features=0.5, random_state=np.random.RandomState(0))
BoostClassifier(max_depth=np.int64(3), learning_rate=np.float32(0.1), verbose=0)
log: boostcore.callback.TrainingCallback.EvalsLog = {}
fitted: BoostClassifier = BoostClassifier(max_depth=6, n_jobs=None).fit([[0]], [0])
on_dask: XGBClassifier = boostcore.dask.XGBClassifier(max_depth=6)
model: boostcore.Model = fitted.model_
depth: str = fitted.max_depth  # assignment
"""


def meaning(source):
    """Return what a formatter cannot change."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str):
            node.value.value = node.value.value.strip()
    return ast.dump(tree)


@pytest.mark.parametrize("path", WRITER["STUBS"], ids=lambda path: path.parent.name)
def test_a_stub_is_current(path):
    written, wanted = path.read_text(encoding="utf-8"), WRITER["STUBS"][path]()
    assert meaning(written) == meaning(wanted), "run python tools/write_stubs.py"


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_stub_of_an_estimator_lists_and_describes_every_parameter(name):
    stubs = ast.parse((ROOT / "boostcore/__init__.pyi").read_text(encoding="utf-8"))
    (stub,) = (it for it in stubs.body if getattr(it, "name", None) == name)
    arguments = stub.body[-1].args
    listed = {it.arg for it in (*arguments.args, *arguments.kwonlyargs)}
    estimator, text = getattr(boostcore, name), ast.get_docstring(stub)
    assert text == inspect.getdoc(estimator) and "{parameters}" not in text
    for parameter in estimator().get_params(deep=False):
        assert parameter in listed and f"\n{parameter} : " in text


def test_mypy_refuses_wrong_names_and_types_and_nothing_else(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "--no-pretty", str(program)]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    found = {
        int(line): code for line, code in re.findall(r":(\d+): error: .*\[(.*)]$", output, re.M)
    }
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert found == {number: it.partition("# ")[2] for number, it in lines if "# " in it}, output
