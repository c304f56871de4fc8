"""The check of an installed package runs the README's own example, and passes on a failure."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOL = runpy.run_path(str(ROOT / "tools/check_install.py"))


def test_the_readmes_example_needs_no_earlier_block(tmp_path, monkeypatch):
    example = TOOL["first_example"]((ROOT / "README.md").read_text(encoding="utf-8"))
    monkeypatch.chdir(tmp_path)
    exec(example, {"__name__": "__main__"})


def test_a_readme_without_the_example_is_an_error():
    with pytest.raises(SystemExit, match="no block"):
        TOOL["first_example"]("BoostClassifier()\n\n```python\nimport boostcore\n```\n")


def test_the_sandbox_sees_only_what_is_installed_or_copied(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    sandbox = TOOL["Sandbox"](tmp_path)
    monkeypatch.setattr(sandbox, "install", lambda *requirements: None)
    commands = ['python -c "import tests.levels"', 'python -c "pass"']
    settings = {"test-requires": [], "test-sources": ["tests/levels.py"], "test-command": commands}
    with pytest.raises(SystemExit, match="failed"):  # That module imports pytest and boostcore.
        TOOL["run_release_tests"](sandbox, settings)
    assert [path.name for path in sandbox.directory.rglob("*.py")] == ["levels.py"]
    with pytest.raises(SystemExit, match="failed"):
        sandbox.run(["-c", "import boostcore"])
    sandbox.run(["-c", "import tests"])
