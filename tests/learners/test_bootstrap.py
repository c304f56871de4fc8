import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from boostcore.engine.base.sampling import uniform
from boostcore.learners.bootstrap import count_draws


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(st.just(0.0) | st.floats(1e-9, 1e9), min_size=1, max_size=40).filter(any),
    st.integers(0, 2**64 - 1),
)
def test_draws_equal_a_search_of_the_cumulative_weights(chances, key):
    ends = np.cumsum(chances)
    rows = np.searchsorted(ends, uniform(300, key) * ends[-1], side="right")
    counts = count_draws(len(chances), np.array(chances), 300, key)
    assert np.array_equal(counts, np.bincount(rows, minlength=len(chances)))


def test_no_chances_are_equal_chances():
    assert np.array_equal(count_draws(999, None, 5000, 1), count_draws(999, np.ones(999), 5000, 1))
