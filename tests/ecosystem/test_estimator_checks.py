"""scikit-learn's checks, for each exported estimator whose own tests do not run them."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.pitfalls.subjects import POINTWISE, make

CHECKED_IN_THEIR_OWN_TESTS = ("AdaBoost", "Boost", "GradientBoosting", "RandomForest", "XGB")
OTHERS = [kind for kind in POINTWISE if not kind.__name__.startswith(CHECKED_IN_THEIR_OWN_TESTS)]


@parametrize_with_checks([make(kind, n_estimators=50) for kind in OTHERS])
def test_estimator_checks(estimator, check):
    check(estimator)
