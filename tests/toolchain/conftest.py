"""Other people's tools on unchanged code. ``make test-toolchain`` installs them and runs these."""

import os

import pytest

from tests.dropin.programs import is_aliased

# These run only as `python -m boostcore -m pytest tests/toolchain`.
collect_ignore_glob = [] if is_aliased() else ["test_*.py"]
if is_aliased():
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="true")


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
