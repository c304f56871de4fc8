"""The estimators that choose their own settings."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.targets.tables import (
    check_columns,
    check_same_order,
    count_columns,
)
from boostcore.data.targets.vectors import check_targets, encode_labels, match_labels
from boostcore.data.training_data import TrainingData
from boostcore.estimators import boost_parameters
from boostcore.estimators.base import Classifier, Regressor, declare, flatten_single
from boostcore.estimators.boost_base import Boost
from boostcore.estimators.prediction import log_of
from boostcore.learners.class_weights import class_factors
from boostcore.model.card.card import Card
from boostcore.model.card.intervals import Calibration, Tail
from boostcore.model.model import Model
from boostcore.objectives.base import Targets
from boostcore.parameters.domains import Interval

RELEASED_CALIBRATION = {"knots", "scales", "scores", "levels"}


@declare(boost_parameters.CLASSIFIER)
class BoostClassifier(Boost, Classifier):
    """A boosted classifier that needs no tuning.

    It holds out some rows, and by them chooses derived features, the rate, the number of rounds, a
    blend of trees and smooth members, and a temperature. Then it trains again on all rows.

    Attributes
    ----------
    model_ : Model
    chosen_ : dict
        What ``fit`` found in the rows and what it chose. Its ``summary`` says so in plain words,
        and ``docs/defaults.md`` lists the other keys.
    oof_prediction_ : ndarray
        Only with ``n_folds``: what ``predict_proba`` gives for each training row, from the fold
        that held it out. It is NaN where none could, as for a class of one row.

    Examples
    --------
    >>> from boostcore import BoostClassifier
    >>> X = [[day, "sun" if day % 3 else "rain"] for day in range(60)]
    >>> y = ["walk" if weather == "sun" else "bus" for _, weather in X]
    >>> BoostClassifier().fit(X, y).predict([[70, "rain"]]).tolist()
    ['bus']
    """

    def predict(self, X: Any, *, base_margin: Any = None) -> NDArray[Any]:
        """Predict the most probable label.

        Parameters
        ----------
        X : array, data frame, sparse matrix, dict or list of dicts
            The rows. A frame's columns are matched by name and its categories by value.
        base_margin : array-like, optional
            The rows' offsets, if ``fit`` had some.

        Returns
        -------
        ndarray of shape (rows,)
        """
        model = self._ensemble()
        return self._labels(model, self._scores_with(model, X, base_margin))

    def predict_proba(self, X: Any, *, base_margin: Any = None) -> Floats:
        """Predict each class's probability, rows by ``classes_``. The rest is as for `predict`."""
        model = self._ensemble()
        return model.probabilities(self._scores_with(model, X, base_margin), self.n_jobs)

    def predict_log_proba(self, X: Any, *, base_margin: Any = None) -> Floats:
        """Predict the logarithms of `predict_proba`."""
        return log_of(self.predict_proba(X, base_margin=base_margin))

    def decision_function(self, X: Any, *, base_margin: Any = None) -> Floats:
        """Predict raw scores: one for each class, or for two classes the second's log odds."""
        return self._decisions(self._scores_with(self._ensemble(), X, base_margin))

    def _read_targets(self, y: Any, data: TrainingData) -> Targets:
        classes, codes = encode_labels(y, data.n_rows, data.used_rows)
        return Targets(codes, data.weights, classes)

    def _read_further_targets(self, y: Any, y_val: Any, targets: Targets, n_rows: int) -> Any:
        assert targets.classes is not None
        return match_labels(y_val, targets.classes, n_rows, "y_val")

    def _class_factors(self, options: SimpleNamespace, targets: Targets) -> Floats | None:
        rule = options.class_weight
        if rule is None or targets.classes is None:
            return None
        if isinstance(rule, list) and len(rule) != 1:
            raise ValueError(f"class_weight has {len(rule)} dicts; give one")
        rule = rule if isinstance(rule, str) else rule[0]
        return class_factors(rule, targets.classes, targets.values, targets.weights)


@declare(boost_parameters.REGRESSOR)
class BoostRegressor(Boost, Regressor):
    """A boosted regressor that needs no tuning, with prediction intervals.

    It holds out some rows, and by them chooses derived features, the rate, the number of rounds
    and a blend of trees and smooth members. Then it trains again on all rows.

    Attributes
    ----------
    model_ : Model
    chosen_ : dict
        What ``fit`` found in the rows and what it chose. Its ``summary`` says so in plain words,
        and ``docs/defaults.md`` lists the other keys.
    oof_prediction_ : ndarray
        Only with ``n_folds``: what ``predict`` gives for each training row, from the fold that held
        it out. It is NaN where none could, as for a group that has most of the rows.

    Examples
    --------
    >>> from boostcore import BoostRegressor
    >>> X = [[size] for size in range(100)]
    >>> regressor = BoostRegressor().fit(X, [2 * size for (size,) in X])
    >>> (low, high), = regressor.predict_interval([[50]])
    >>> bool(90 < low < 100 < high < 110)
    True
    """

    _levels: tuple[float, ...]  # of the quantiles

    def predict(self, X: Any, *, base_margin: Any = None) -> Floats:
        """Predict a value for each row.

        Parameters
        ----------
        X : array, data frame, sparse matrix, dict or list of dicts
            The rows. A frame's columns are matched by name and its categories by value.
        base_margin : array-like, optional
            The rows' offsets, if ``fit`` had some.

        Returns
        -------
        ndarray of shape (rows,), or (rows, outputs) for several targets or quantiles
        """
        model = self._ensemble()
        return flatten_single(model.response(self._scores_with(model, X, base_margin), self.n_jobs))

    def predict_interval(self, X: Any, coverage: float = 0.9, *, base_margin: Any = None) -> Floats:
        """Predict a range for each row, from the errors on the rows that ``fit`` held out.

        Its width follows the row's features, and it is lopsided if the errors are skewed.

        Parameters
        ----------
        X, base_margin
            As for `predict`.
        coverage : float, default=0.9
            The share of new rows, drawn as the held-out ones were, whose target is to be in range.

        Returns
        -------
        ndarray of shape (rows, 2), or (rows, targets, 2) for several targets
            The lower and upper ends. They are infinite if too few rows were held out to vouch for
            this coverage: 0.9 takes 9, and 0.99 takes 99.
        """
        coverage = Interval(0, 1, "neither").read("coverage", coverage)
        model = self._ensemble()
        matrix = model.encode(X)
        offsets = self._offsets(model, X, matrix, base_margin)
        return model.intervals(matrix, offsets, coverage, self.n_jobs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # A pickle of release 9f98c28 has its errors here, and not in the model.
        if "_calibration" in vars(self):
            stored, card = self.__dict__.pop("_calibration"), Card(self._own_name())
            if isinstance(stored, dict) and stored.keys() == RELEASED_CALIBRATION:
                tails = {"both": Tail(stored["scores"], stored["levels"])}
                own = Calibration(stored["knots"], stored["scales"], tails, len(stored["scores"]))
                card = replace(card, intervals=(own,))
            self.model_ = Model(self._ensemble().with_card(card))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _measure(self, y: Any, predictions: NDArray[Any], sample_weight: Any) -> float:
        if self._ensemble().link != "sorted":
            return super()._measure(y, predictions, sample_weight)
        from sklearn.metrics import d2_pinball_score

        scores = [
            d2_pinball_score(y, own, sample_weight=sample_weight, alpha=level)
            for own, level in zip(predictions.T, self._levels, strict=True)
        ]
        return float(np.mean(scores))

    def _read_targets(self, y: Any, data: TrainingData) -> Targets:
        if y is None or count_columns(y) == 1:
            return Targets(check_targets(y, data.n_rows), data.weights)
        return Targets(check_columns(y, data.n_rows, "y"), data.weights)

    def _read_further_targets(self, y: Any, y_val: Any, targets: Targets, n_rows: int) -> Any:
        if targets.values.ndim == 1:
            return check_targets(y_val, n_rows, "y_val")
        if (found := count_columns(y_val)) != (wanted := targets.values.shape[1]):
            raise ValueError(f"y_val has {found} column(s), but y has {wanted}")
        check_same_order(y, y_val)
        return check_columns(y_val, n_rows, "y_val")

    def _outputs(
        self, options: SimpleNamespace, targets: Targets
    ) -> list[tuple[SimpleNamespace, int | None]]:
        for name, loss in (("quantile", "quantile"), ("tweedie_power", "tweedie")):
            is_default = np.array_equiv(getattr(options, name), self._parameters[name].default)
            if options.loss != loss and not is_default:
                raise ValueError(f"{name}={getattr(self, name)} needs loss={loss!r}")
        columns = [None] if targets.values.ndim == 1 else list(range(targets.values.shape[1]))
        if len(columns) > 1 and len(options.quantile) > 1:
            raise ValueError("give several quantiles or several targets, not both")
        if options.callbacks and len(columns) * len(options.quantile) > 1:
            raise ValueError(
                "callbacks watch the rounds of one output, so they cannot go with several "
                "quantiles or targets. time_limit can."
            )
        return [
            (SimpleNamespace(**vars(options) | {"quantile": (quantile,)}), column)
            for quantile in options.quantile
            for column in columns
        ]

    def _further_state(self) -> dict[str, Any]:
        return {"_levels": self._read_parameters().quantile}
