"""Install boostcore in a new environment outside the checkout, and use it there.

    python tools/check_install.py dist/boostcore-*.whl --release-tests
    python tools/check_install.py git+file://$PWD

The README's first complete example runs while only the package's own dependencies are installed.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
import tomllib
import venv
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
SIMD_LEVELS = ("portable", "avx2", "avx512")


def first_example(readme: str) -> str:
    """Return the first block of Python that trains a BoostClassifier."""
    for snippet in SNIPPET.findall(readme):
        if "BoostClassifier(" in snippet:
            return snippet
    raise SystemExit("README.md has no block of Python that makes a BoostClassifier")


class Sandbox:
    """A virtual environment and an empty working directory, in which the checkout is not seen."""

    def __init__(self, folder: Path) -> None:
        venv.create(folder / "venv", with_pip=True)
        self.scripts = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
        self.directory = folder / "work"
        self.directory.mkdir()
        ignored = ("PYTHON", "PYTEST", "BOOSTCORE")
        self.variables = {key: it for key, it in os.environ.items() if not key.startswith(ignored)}
        self.variables["PATH"] = f"{self.scripts}{os.pathsep}{os.environ['PATH']}"
        self.variables["VIRTUAL_ENV"] = str(folder / "venv")

    def run(self, command: str | list[str], **variables: str) -> None:
        """Run a line in the shell, or Python with a list of arguments. Exit if it fails."""
        is_line = isinstance(command, str)
        words = command if is_line else [str(self.scripts / "python"), *command]
        environment = self.variables | variables
        if subprocess.call(words, shell=is_line, cwd=self.directory, env=environment):
            raise SystemExit(f"This failed: {command}")

    def install(self, *requirements: str) -> None:
        self.run(["-m", "pip", "install", "--quiet", "--disable-pip-version-check", *requirements])


def run_examples(sandbox: Sandbox) -> None:
    """Run the README's example, and the demo at each SIMD level."""
    print("Running the README's example", flush=True)
    sandbox.run(["-c", first_example((ROOT / "README.md").read_text(encoding="utf-8"))])
    demo = (ROOT / "examples/demo.py").read_text(encoding="utf-8")
    for level in SIMD_LEVELS:
        print(f"Running the demo, with SIMD capped at {level}", flush=True)
        sandbox.run(["-c", demo], BOOSTCORE_SIMD=level)


def run_release_tests(sandbox: Sandbox, settings: Mapping[str, list[str]]) -> None:
    """Do what cibuildwheel does with a wheel that it has installed."""
    sandbox.install(*settings["test-requires"])
    for name in settings["test-sources"]:
        source, target = ROOT / name, sandbox.directory / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(source, target)
    sandbox.run(" && ".join(settings["test-command"]))


def main() -> None:
    """Check the source that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("source", help="a wheel, or a URL that pip understands")
    parser.add_argument(
        "--release-tests", action="store_true", help="also run the tests of cibuildwheel.toml"
    )
    options = parser.parse_args()
    path = Path(options.source)
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(Path(folder))
        sandbox.install(str(path.resolve()) if path.exists() else options.source)
        run_examples(sandbox)
        if options.release_tests:
            settings = tomllib.loads((ROOT / "cibuildwheel.toml").read_text(encoding="utf-8"))
            run_release_tests(sandbox, settings["tool"]["cibuildwheel"])


if __name__ == "__main__":
    main()
