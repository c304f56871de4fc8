"""`make test-oldest` runs on exactly the oldest versions that the project says it supports."""

import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
EXTRAS = PROJECT["project"]["optional-dependencies"]
TOOLS = ("bench", "dev")  # extras for working on the project, which may leave a version open
REQUIRED = [("OLDEST_BUILD", text) for text in PROJECT["build-system"]["requires"]]
REQUIRED += [("OLDEST", text) for text in PROJECT["project"]["dependencies"]]
REQUIRED += [
    ("OLDEST", text)
    for extra, texts in EXTRAS.items()
    for text in texts
    if extra not in TOOLS or Requirement(text).specifier
]


def pins(variable):
    makefile = (ROOT / "Makefile").read_text(encoding="utf-8").replace("\\\n", " ")
    assert f"$({variable})" in makefile.partition("\ntest-oldest:")[2].partition("\n\n")[0]
    words = re.search(rf"^{variable} :=(.*)", makefile, re.MULTILINE)[1].split()
    return {name: Version(version) for name, version in (word.split("==") for word in words)}


@pytest.mark.parametrize(("variable", "text"), REQUIRED)
def test_each_requirement_has_a_floor_that_is_pinned(variable, text):
    requirement = Requirement(text)
    (floor,) = [Version(it.version) for it in requirement.specifier if it.operator == ">="]
    assert pins(variable)[requirement.name] == floor


def test_exports_run_on_the_oldest_onnxruntime_that_the_docs_name():
    assert pins("OLDEST")["onnxruntime"].release[:2] == (1, 24)
    assert "1.24" in (ROOT / "docs/exchange.md").read_text(encoding="utf-8")
