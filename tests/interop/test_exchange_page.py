import re
from pathlib import Path

import pytest


def test_the_pages_examples_run(tmp_path, monkeypatch):
    for module in ("xgboost", "onnx", "onnxruntime"):
        pytest.importorskip(module)
    page = (Path(__file__).parents[2] / "docs/exchange.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert (tmp_path / "churn.ubj").exists()
