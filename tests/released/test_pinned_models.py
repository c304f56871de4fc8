"""A model's bytes change only on purpose. `pinned_models.py` says how to record new ones."""

import json

import pytest

from tests.released import pinned_models


@pytest.mark.parametrize("name", pinned_models.JOBS)
def test_a_model_has_its_pinned_bytes(name):
    assert pinned_models.checksum(name) == json.loads(pinned_models.CHECKSUMS.read_text())[name]
