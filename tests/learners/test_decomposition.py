"""The smooth course of a level, against the formulas of Gaussian processes and known courses."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal

from boostcore.learners.auto.smooth.decomposition import _covariances, decompose

TIMES, WANTED = (np.arange(24) + 0.5) / 24, np.array([0, 0.5, 1, 1.2])


@pytest.mark.parametrize("year", [0.3, np.inf])
def test_the_course_is_the_mean_of_the_posteriors_by_their_likelihood(year):
    levels = np.sin(3 * TIMES) + np.random.default_rng(0).normal(0, 0.1, 24)
    noise, centred = np.full(24, 0.01), levels - levels.mean()
    own, courses, seasons = _covariances(TIMES, levels, noise / levels.var(), year, WANTED)
    evidence = [multivariate_normal.logpdf(centred, cov=it * levels.var()) for it in own.T]
    shares = softmax(evidence - np.log(np.resize([1, 24], len(evidence))))
    solved = np.array([np.linalg.solve(it, centred) for it in own.T]) * shares[:, None]
    solved = solved.reshape(len(courses), len(seasons), -1, 24)
    found = decompose(TIMES, levels, noise, year, WANTED)
    assert_allclose(found.course, np.einsum("cwt,csrt->w", courses, solved), atol=1e-6)
    assert_allclose(found.seasons, np.einsum("swt,csrt->w", seasons, solved), atol=1e-6)


@given(st.floats(-5, 5), st.floats(0, 6.28))
def test_a_season_leaves_a_line_as_it_is(slope, phase):
    levels = slope * TIMES + np.sin(2 * np.pi * TIMES / 0.3 + phase)
    course, seasons = decompose(TIMES, levels, np.full(24, 1e-4), 0.3, WANTED)
    assert_allclose(course + levels.mean(), slope * WANTED, atol=0.05)
    assert_allclose(seasons, levels - slope * TIMES, atol=0.05)


def test_equal_levels_have_a_flat_course():
    assert not decompose(TIMES, np.ones(24), np.zeros(24), np.inf, WANTED).course.any()
