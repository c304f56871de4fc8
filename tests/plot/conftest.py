import pytest


@pytest.fixture(autouse=True)
def figures():
    """Draw without a screen, and leave no figure open."""
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    yield pyplot
    pyplot.close("all")
