"""Every script in examples/, run as its user would."""

import re
import runpy
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "examples"
# What an example must print, and the pictures that it must draw.
RESULTS = {
    "demo.py": ("the reloaded model gives the same predictions", []),
    "moons.py": (
        "train 0.973, test 0.920.*train 0.967, test 0.880.*train 0.960, test 0.860",
        ["moons.png"],
    ),
    "workflow.py": (
        r"[1-9]\d* pruned.*Strongest features: contract.*all predict alike",
        ["churn/curve.png", "churn/customer.png"],
    ),
}


@pytest.mark.parametrize("script", sorted(FOLDER.glob("*.py")), ids=lambda script: script.name)
def test_an_example_runs(script, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    printed, pictures = RESULTS.get(script.name, (r"\S", []))
    assert re.search(printed, capsys.readouterr().out, re.DOTALL)
    assert all(Path(picture).read_bytes().startswith(b"\x89PNG") for picture in pictures)
