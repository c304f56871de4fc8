"""Inverse links are accurate over the whole range, and round alike on every machine."""

import hashlib

import numpy as np
import pytest
from scipy import special

from boostcore.engine.predict import links

EXTREMES = [-np.inf, -1e300, -746, -745, -709, -708, 0, 708, 709.7, 709.8, 1e300, np.inf]
SCORES = np.concatenate([np.arange(-7000, 7001) / 10, np.arange(-300, 301) / 97])[:, None]


def test_exp_overflows_and_underflows_where_numpy_does():
    scores = np.vstack([SCORES, np.array(EXTREMES)[:, None]])
    with np.errstate(over="ignore"):
        expected = np.exp(scores)
    np.testing.assert_allclose(links.exp(scores), expected, rtol=1e-15, atol=1e-323)


@pytest.mark.parametrize("scale", [1.0, 2.0])
def test_both_probabilities_keep_their_precision_near_zero(scale):
    scores = np.vstack([SCORES, np.array(EXTREMES)[:, None]])
    pairs = links.logistic_pairs(scores, scale)
    expected = special.expit(np.hstack([-scale * scores, scale * scores]))
    np.testing.assert_allclose(pairs, expected, rtol=2e-15, atol=1e-307)
    np.testing.assert_array_equal(links.logistic(scores, scale), pairs[:, 1:])


@pytest.mark.parametrize("width", [1, 2, 7, 77])
def test_softmax_matches_scipy(width):
    scores = np.random.default_rng(0).normal(size=(100, width)) * np.logspace(-3, 4, 100)[:, None]
    expected = special.softmax(scores, axis=1)
    np.testing.assert_allclose(links.softmax(scores), expected, rtol=1e-14, atol=1e-307)


def test_infinite_scores_share_the_whole_probability():
    scores = np.array([[np.inf, 0, np.inf, -np.inf], [-np.inf] * 4])
    assert links.softmax(scores).tolist() == [[0.5, 0, 0.5, 0], [0.25] * 4]


def test_nan_stays_nan():
    scores = np.array([[np.nan, 1.0]])
    assert np.isnan(links.exp(scores)[0, 0])
    assert np.isnan(links.logistic(scores, 1.0)[0, 0])
    assert np.isnan(links.softmax(scores)).all()


def test_the_bits_are_pinned():
    results = [
        links.exp(SCORES),
        links.logistic_pairs(SCORES, 1.0),
        links.softmax(SCORES[-600:].reshape(-1, 6)),
    ]
    digest = hashlib.sha256(b"".join(result.astype("<f8").tobytes() for result in results))
    assert digest.hexdigest()[:16] == "da370a6e334a9475"
