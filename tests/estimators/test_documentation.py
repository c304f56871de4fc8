import doctest
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import boostcore

ROOT = Path(__file__).parents[2]


def test_the_parameter_page_is_current():
    writer = runpy.run_path(str(ROOT / "docs/write_parameters.py"))
    page = writer["PAGE"].read_text(encoding="utf-8")
    assert page == writer["render"](), "run python docs/write_parameters.py"


def test_the_api_page_names_everything_public_and_its_examples_run(tmp_path, monkeypatch):
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert all(f"`{name}`" in page for name in boostcore.__all__)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})


@pytest.mark.parametrize("name", ["train", "XGBClassifier", "XGBRegressor"])
def test_docstring_examples_are_right(name):
    example = doctest.DocTestParser().get_doctest(getattr(boostcore, name).__doc__, {}, name, "", 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_the_demo_runs(capsys):
    runpy.run_path(str(ROOT / "examples/demo.py"))
    assert "the reloaded model gives the same predictions" in capsys.readouterr().out


def test_the_moons_example_prints_the_known_scores_and_draws(tmp_path, capsys):
    picture = tmp_path / "new" / "moons.png"
    runpy.run_path(str(ROOT / "examples/moons.py"))["main"](picture)
    scores = re.findall(r"train (\S+), test (\S+)", capsys.readouterr().out)
    assert scores == [("0.973", "0.920"), ("0.967", "0.880"), ("0.960", "0.860")]
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_public_names_load_and_others_do_not():
    assert all(getattr(boostcore, name).__name__ == name for name in boostcore.__all__)
    assert set(boostcore.__all__) <= set(dir(boostcore))
    assert not hasattr(boostcore, "DMatrix")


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
