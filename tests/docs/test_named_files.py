"""Every file, folder and module of this project that a page names exists."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = ("bench", "boostcore", "docs", "examples", "tests", "tools", ".ci", ".github")
PAGES = [
    path
    for path in (ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md")))
    if path.exists()
]
FILES = [
    f"/{path.relative_to(ROOT).as_posix()}"
    for path in (*ROOT.glob("*"), *(it for name in FOLDERS for it in (ROOT / name).rglob("*")))
]

FROM_ROOT = re.compile(
    rf"(?<![\w./-])(?:\.\./)?((?:{'|'.join(map(re.escape, FOLDERS))})/[\w./*-]*)"
)
SOURCE_FILE = re.compile(r"(?<![\w./*-])(\w[\w/]*\.(?:py|pyi|pyx|pxd|h))\b(?!\.\w)")
COMMAND = re.compile(r"python -m ((?:bench|tests)[\w.]*\w|bench)\b")


def missing_files(text):
    """Return the names that lead nowhere. A source file's name may lack its leading folders."""
    paths = [name.rstrip("./") for name in FROM_ROOT.findall(text)]
    missing = [name for name in paths if not any(ROOT.glob(name))]
    for name in SOURCE_FILE.findall(text):
        if not any(file.endswith(f"/{name}") for file in FILES):
            missing.append(name)
    for module in COMMAND.findall(text):
        stem = "/" + module.replace(".", "/")
        if f"{stem}.py" not in FILES and f"{stem}/__main__.py" not in FILES:
            missing.append(module)
    return sorted(set(missing))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_files_that_a_page_names_exist(page):
    assert missing_files(page.read_text(encoding="utf-8")) == []


def test_each_way_to_name_a_file_is_checked():
    present = (
        "`boostcore/engine/`, tests/*/conftest.py, `walk.pxd`, python -m bench.chart, setup.py."
    )
    absent = "`boostcore/gone/`, (../bench/gone.py), `shap/walk.pxd`, gone.h, python -m bench.gone"
    expected = ["bench.gone", "bench/gone.py", "boostcore/gone", "gone.h", "shap/walk.pxd"]
    assert missing_files(f"{present} {absent}") == expected
