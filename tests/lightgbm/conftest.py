import pytest

from boostcore.lightgbm import log


@pytest.fixture(autouse=True)
def fresh_verbosity():
    """As in LightGBM, a verbosity lasts until the next one is given."""
    log.set_verbosity(1)
