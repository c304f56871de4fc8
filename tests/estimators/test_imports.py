"""The public names, and the libraries that using them imports."""

import subprocess
import sys
from pathlib import Path

import pytest

import boostcore

ROOT = Path(__file__).parents[2]


def test_public_names_load_and_others_do_not():
    assert all(getattr(boostcore, name).__name__ == name for name in boostcore.__all__)
    assert set(boostcore.__all__) <= set(dir(boostcore))
    assert not hasattr(boostcore, "Matrix")


def test_xgboosts_other_names_say_what_to_use():
    with pytest.raises(AttributeError, match="use Dataset"):
        boostcore.DMatrix([[0]])


def test_serving_imports_no_other_library(problem, tmp_path):
    boostcore.XGBClassifier(n_estimators=2).fit(*problem(2)).model_.save(tmp_path / "model")
    script = """
import sys
import numpy
before = set(sys.modules)
import boostcore
boostcore.load(sys.argv[1]).predict(numpy.zeros((100, 5)))
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    command = [sys.executable, "-c", script, str(tmp_path / "model")]
    imported = subprocess.check_output(command, cwd=ROOT, text=True).split()
    libraries = {name for name in imported if "cython" not in name}
    assert {"boostcore"} <= libraries <= {"boostcore", "numpy", "threadpoolctl"}


def test_training_without_an_estimator_does_not_import_scikit_learn():
    script = """
import sys
import numpy
import boostcore
rows = boostcore.Dataset(numpy.arange(20.0)[:, None], numpy.arange(20.0))
boostcore.train({}, rows, 2)
print("sklearn" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "False\n"
