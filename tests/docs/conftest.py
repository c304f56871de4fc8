import pytest
import sklearn


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    """Keep an example's files, figures and settings from the other tests."""
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    with sklearn.config_context():
        yield
    pyplot.close("all")
