"""What the Boost estimators learn from free text."""

import pickle
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

from boostcore import BoostClassifier, BoostRegressor
from boostcore.learners.auto.extraction import word_scores
from tests.records import to_bytes

QUICK = {"n_shapes": 2, "n_jobs": 1}
LATIN = "".join, "abcdefghijklmnopqrstuvwxyz", " ", ("dreadful", "délicieux", "passable")
CHINESE = "".join, [chr(0x4E00 + 7 * it) for it in range(300)], "", ("糟糕", "美味", "普通")


def reviews(n_rows, n_classes=2, script=LATIN, seed=0):
    """One word among random ones tells the class."""
    rng, (join, letters, space, verdicts) = np.random.default_rng(seed), script
    fillers = [join(it) for it in np.random.default_rng(0).choice(list(letters), (200, 6))]
    classes = rng.integers(n_classes, size=n_rows)
    texts = [space.join(rng.permutation([*rng.choice(fillers, 6), verdicts[it]])) for it in classes]
    return pd.DataFrame({"review": texts, "noise": rng.normal(size=n_rows)}), classes


@pytest.mark.parametrize("script", [LATIN, CHINESE], ids=["latin", "chinese"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_telling_word_is_learnt(script, n_classes):
    fitted = BoostClassifier(**QUICK).fit(*reviews(500, n_classes, script))
    assert fitted.score(*reviews(300, n_classes, script, seed=1)) > 0.98
    assert any(
        it.startswith("words") and "review" in it for it in fitted.chosen_["extracted_features"]
    )


@pytest.fixture(scope="module")
def classifier():
    return BoostClassifier(**QUICK).fit(*reviews(500))


def test_case_accents_and_dtypes_do_not_matter(classifier):
    X = reviews(50, seed=1)[0]
    texts = X["review"]
    for spelt in (texts.str.upper(), texts.str.replace("é", "e"), texts.astype("category")):
        assert_array_equal(
            classifier.predict_proba(X.assign(review=spelt)), classifier.predict_proba(X)
        )


def test_no_word_is_stored_and_a_copy_predicts_alike(classifier):
    X, stored = reviews(500)[0], pickle.dumps(classifier)
    assert not any(it.encode() in stored for it in {*" ".join(X["review"][:20]).split()})
    assert_array_equal(pickle.loads(stored).predict_proba(X), classifier.predict_proba(X))


def test_the_text_has_the_shapley_values(classifier):
    X, model = reviews(30, seed=1)[0], classifier.model_
    values = model.shap_values(X)
    assert_allclose(values.sum(axis=1) + model.expected_value, classifier.decision_function(X))
    assert np.abs(values[:, 0]).mean() > 10 * np.abs(values[:, 1]).mean()


def test_threads_leave_the_bytes_alone():
    X, y = reviews(400, 3)
    one, three = (BoostClassifier(n_shapes=2, n_jobs=it).fit(X, y).model_ for it in (1, 3))
    assert to_bytes(one) == to_bytes(three)


@pytest.mark.parametrize("copies", [1, 3])
def test_words_that_tell_nothing_are_not_memorised(copies):
    X, y = reviews(500)[0], np.random.default_rng(1).integers(2, size=500)
    rows = np.arange(500).repeat(copies)
    fitted = BoostClassifier(**QUICK).fit(X.iloc[rows], y[rows])
    assert "words(review)" not in fitted.chosen_["extracted_features"]


def test_weak_words_are_trusted_as_far_as_new_rows_bear_out():
    def noisy(n_rows, seed):
        X, y = reviews(n_rows, seed=seed)
        return X, y ^ (np.random.default_rng(seed + 9).random(n_rows) < 0.25)

    fitted = BoostClassifier(**QUICK).fit(*noisy(1000, 0))
    X, y = noisy(3000, 1)
    assert log_loss(y, fitted.predict_proba(X)) < 0.6  # The best possible is 0.562.
    assert fitted.chosen_["held_out_loss"] > 0.52


@pytest.mark.parametrize("form", ["{} bhp", "about {}.5% off", "${},000.00 a year", "约{}马力"])
def test_the_number_in_a_text_is_read_where_it_helps(form):
    amounts = np.random.default_rng(0).integers(40, 340, 1000)
    X = pd.DataFrame({"text": [form.format(it) for it in amounts]})
    fitted = BoostRegressor(**QUICK).fit(X[amounts % 7 > 0], amounts[amounts % 7 > 0] / 10)
    unseen = amounts % 7 == 0
    assert np.median(np.abs(fitted.predict(X) - amounts / 10)[unseen]) < 0.3


def test_amounts_that_hardly_repeat_are_read_and_serial_numbers_are_not():
    rng = np.random.default_rng(0)
    distances, y = rng.integers(200_000, size=600), np.sort(rng.normal(size=600))
    X = pd.DataFrame(
        {
            "run": [f"ran {it:,} km" for it in distances],
            "order": [f"Order {it}" for it in range(600)],
        }
    )
    fitted = BoostRegressor(**QUICK).fit(X, y + distances / 1e5)
    assert fitted.chosen_["extracted_features"] == ["number(run)"]


def test_the_switch_leaves_text_out():
    X, y = reviews(300)
    with pytest.warns(UserWarning, match="review"):
        fitted = BoostClassifier(text_features=False, **QUICK).fit(X[["review"]], y)
    assert np.ptp(fitted.predict_proba(X[["review"]])[:, 1]) == 0


def test_empty_cells_weights_and_rows_to_judge_by_go_with_text():
    (X, y), (X_val, y_val) = reviews(500), reviews(200, seed=1)
    X.loc[::9, "review"], X.loc[1::9, "review"] = None, ""
    weights = np.arange(500) % 5
    flipped = np.where(weights == 0, 1 - y, y)
    fits = [
        BoostClassifier(**QUICK).fit(X, it, weights, X_val=X_val, y_val=y_val)
        for it in (y, flipped)
    ]
    assert to_bytes(fits[0].model_) == to_bytes(fits[1].model_)
    assert fits[0].score(*reviews(300, seed=2)) > 0.97


@pytest.mark.filterwarnings("error")
def test_texts_of_a_categorical_type_are_read_without_a_warning():
    (X, y), (new, expected) = reviews(500), reviews(200, seed=1)
    fitted = BoostClassifier(**QUICK).fit(X.astype({"review": "category"}), y)
    assert pickle.loads(pickle.dumps(fitted)).score(new, expected) > 0.98


def test_texts_that_cannot_be_hashed_within_the_time_limit_are_left_alone(monkeypatch):
    now = [0.0]

    def slowly(text):
        now[0] += 1

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(word_scores, "split_words", slowly)
    for limit, is_read in (400, False), (10_000, True):
        fitted = BoostClassifier(time_limit=limit, **QUICK).fit(*reviews(500))
        assert ("words(review)" in fitted.chosen_["extracted_features"]) == is_read
