"""Labels that do not mean what they seem to: twins, the positive class, strangers and order."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import KFold, cross_val_score

from boostcore import (
    AdaBoostClassifier,
    Dataset,
    RandomForestClassifier,
    XGBClassifier,
    XGBRegressor,
    cv,
    train,
)
from tests.pitfalls.subjects import CLASSIFIERS, POINTWISE, each, fit, make, problem

X, Y = problem(rows=200)
RARE = (X[:, 0] > 6).astype(int)
BINARY = {"objective": "binary:logistic"}


def named(codes, *labels):
    return np.array(labels, dtype=object)[codes]


def with_twin(label, twin):
    labels = named(Y, "other", label)
    labels[np.flatnonzero(Y)[-3:]] = twin
    return labels


@pytest.fixture
def silence():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        yield


@pytest.mark.parametrize(
    ("label", "twin"),
    [
        ("ckd", "ckd\t"),
        (">50K", ">50K."),
        ("Yes", "YES"),
        ("sick", " Sick. "),
        ("y", "Y"),
        ("1", "1.0"),
        ("not ok", "not\u00a0ok"),
        ("caf\u00e9", "cafe\u0301"),
        ("yes", "\ufeffyes"),
    ],
    ids=ascii,
)
@pytest.mark.parametrize("form", [list, pd.Categorical, pa.array, lambda it: it.astype(str)])
def test_two_spellings_of_a_label_are_refused_by_name(label, twin, form):
    with pytest.raises(ValueError, match="differ only in") as raised:
        XGBClassifier().fit(X, form(with_twin(label, twin)))
    assert repr(label) in str(raised.value) and repr(twin) in str(raised.value)


@each(CLASSIFIERS)
def test_every_classifier_refuses_twins_unless_they_have_no_weight(kind):
    labels = with_twin("ckd", "ckd\t")
    with pytest.raises(ValueError, match="differ only in"):
        fit(kind, X, labels)
    assert fit(kind, X, labels, labels != "ckd\t").classes_.tolist() == ["ckd", "other"]


def test_the_letters_of_an_alphabet_are_classes_in_both_cases():
    letters = np.resize(list("aAbBcCdDeE"), len(X))
    assert XGBClassifier(n_estimators=1).fit(X, letters).classes_.tolist() == sorted(set(letters))


def test_twins_are_refused_wherever_labels_are_read():
    labels, clean = with_twin("ckd", "ckd."), named(Y, "other", "ckd")
    batches = Dataset.from_batches([(X[:100], labels[:100]), (X[100:], labels[100:])])
    for attempt in (
        lambda: train({"objective": "multi:softprob"}, Dataset(X, labels)),
        lambda: train({"objective": "multi:softprob"}, batches),
        lambda: cv(BINARY, Dataset(X, labels)),
        lambda: XGBClassifier().fit(X, clean, eval_set=[(X, labels)]),
        lambda: AdaBoostClassifier(LogisticRegression()).fit(X, labels),
        lambda: RandomForestClassifier().fit(X, np.column_stack([clean, labels])),
    ):
        with pytest.raises(ValueError, match=r"'ckd\.'.* differ only in"):
            attempt()


def test_labels_that_differ_in_more_stay_apart():
    labels = ["1.5", "15", "A+", "A-", "a b", "ab"]
    assert fit(XGBClassifier, X, np.resize(labels, 200)).classes_.tolist() == labels


@pytest.mark.parametrize(
    ("labels", "factor"),
    [
        (named(RARE, "stay", "churn"), 10),
        (named(RARE, "churn", "stay"), 0.1),
        (named(np.arange(200) % 2, "good", "bad"), 3),
        (2 - RARE, 10),
    ],
)
def test_scale_pos_weight_is_refused_where_only_order_names_the_positive_class(labels, factor):
    first, second = sorted(set(labels.tolist()))
    fault = f"would weigh {second!r}.* sorts after {first!r}"
    with pytest.raises(ValueError, match=fault):
        XGBClassifier(scale_pos_weight=factor).fit(X, labels)
    with pytest.raises(ValueError, match=fault):
        train({**BINARY, "scale_pos_weight": factor}, Dataset(X, labels))


@pytest.mark.parametrize(
    ("codes", "labels"),
    [
        (RARE, ("ham", "spam")),
        (RARE, (1, 2)),
        (1 - RARE, ("No", "Yes")),
        (1 - RARE, (False, True)),
        (1 - RARE, (-1, 1)),
    ],
)
def test_scale_pos_weight_weighs_a_class_that_is_plainly_positive(codes, labels):
    ours, plain = (
        fit(XGBClassifier, X, y, scale_pos_weight=5) for y in (named(codes, *labels), codes)
    )
    assert_array_equal(ours.predict_proba(X), plain.predict_proba(X))


@each(CLASSIFIERS)
def test_score_is_the_accuracy_and_refuses_labels_that_are_written_otherwise(kind):
    labels, weights = named(Y, "<=50K", ">50K"), 1 + X[:, 0]
    fitted = fit(kind, X, labels)
    expected = accuracy_score(labels, fitted.predict(X), sample_weight=weights)
    assert fitted.score(X, labels, weights) == pytest.approx(expected)
    one_padded = np.array([labels[0] + " ", *labels[1:]])
    for wrong in (labels + ".", one_padded, Y, named(Y, "poor", "rich"), named(Y, "<=50K", "rich")):
        with pytest.raises(ValueError, match=r"classes seen in training are \['<=50K', '>50K'\]"):
            fitted.score(X, wrong)


def test_other_scores_check_their_labels_too():
    with pytest.raises(ValueError, match=r"label\(s\) \[2\]"):
        next(fit(AdaBoostClassifier, X, Y).staged_score(X, Y + 1))
    several = np.column_stack([Y, RARE])
    for kind in (XGBClassifier, RandomForestClassifier):
        fitted = fit(kind, X, several)
        assert fitted.score(X, several) == accuracy_score(several, fitted.predict(X))
        with pytest.raises(ValueError, match=r"label\(s\) \[-1\]"):
            fitted.score(X, 2 * several - 1)


def test_a_rare_class_that_a_fold_did_not_see_is_a_miss():
    labels, estimator = np.array([2, 2, *Y[2:]]), make(XGBClassifier)
    with pytest.warns(UserWarning, match=r"\[2\] in 2 of 50 rows"):
        scores = cross_val_score(estimator, X, labels, cv=KFold(4), error_score="raise")
    assert_array_equal(
        scores, cross_val_score(estimator, X, labels, cv=KFold(4), scoring="accuracy")
    )


@each(CLASSIFIERS)
def test_whole_numbers_that_look_like_a_quantity_get_a_warning(kind):
    with pytest.warns(UserWarning, match="25 distinct labels in 50 rows.* looks continuous"):
        fit(kind, X[:50], 1000 + np.arange(50) // 2 * 7, n_estimators=1)


def test_many_classes_of_some_rows_each_get_no_warning(silence):
    codes = np.arange(200) % 25
    for labels in (codes, codes + 1, [f"class {code}" for code in codes]):
        assert fit(XGBClassifier, X, labels, n_estimators=1).n_classes_ == 25


@each(POINTWISE)
def test_an_index_in_another_order_gets_a_warning(kind):
    table, labels = pd.DataFrame(X), pd.Series(Y)
    with pytest.warns(UserWarning, match="^y has the index of X in another order"):
        fitted = fit(kind, table, labels[::-1])
    with pytest.warns(UserWarning, match="^y has the index of X in another order"):
        fitted.score(table, labels[::-1])
    with pytest.warns(UserWarning, match="^sample_weight has the index of X in another order"):
        fit(kind, table, labels, (1 + labels)[::-1])


def test_the_index_of_validation_rows_and_batches_is_checked():
    table, labels = pd.DataFrame(X), pd.Series(Y)
    with pytest.warns(UserWarning, match="^y_val has the index"):
        make(XGBRegressor).fit(table, labels, eval_set=[(table, labels[::-1])])
    with pytest.warns(UserWarning, match="^y has the index"):
        Dataset.from_batches([(table, labels[::-1])])


def test_an_equal_or_unrelated_index_gets_no_warning(silence):
    table = pd.DataFrame(X)[::-1]
    pairs = pd.MultiIndex.from_product([range(100), ["a", "b"]])
    expected = fit(XGBRegressor, table, Y).predict(X)
    for index in (table.index, np.arange(200) + 1, pairs, list(map(str, range(200)))):
        assert_array_equal(fit(XGBRegressor, table, pd.Series(Y, index)).predict(X), expected)
