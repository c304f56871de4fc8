"""No model depends on how the built-in `sum` rounds floats, which changed in Python 3.12."""

import builtins
import json
import sys

import pytest

from boostcore.engine.base.exact_sum import sum_in_order
from tests.released import pinned_models


def test_a_sum_in_order_rounds_after_each_term():
    assert sum_in_order([1.0, 1e100, 1.0, -1e100]) == 0.0
    assert sum_in_order([0.1, 0.2, 0.3]) == (0.1 + 0.2) + 0.3 != 0.6


@pytest.mark.parametrize("name", pinned_models.JOBS)
def test_a_model_keeps_its_bytes_if_sum_rounds_otherwise(name, monkeypatch):
    builtin = builtins.sum

    def skewed(terms, /, start=0):
        terms = list(terms)
        total = builtin(terms, start)
        is_ours = sys._getframe(1).f_globals.get("__name__", "").startswith("boostcore")
        # Python compensates only its own floats, and two of them have a single rounded sum.
        is_compensated = type(total) is float and len(terms) > 2
        return total * (1 + 2.0**-40) if is_ours and is_compensated else total

    monkeypatch.setattr(builtins, "sum", skewed)
    assert pinned_models.checksum(name) == json.loads(pinned_models.CHECKSUMS.read_text())[name]
