"""The methods that predict. An estimator takes only the mixins whose methods its original has."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.estimators.base import Classifier, Regressor, flatten_single


class PredictsClasses(Classifier):
    """Labels and probabilities."""

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the most probable label.

        Parameters
        ----------
        X : array, data frame, sparse matrix, dict or list of dicts
            The rows. A frame's columns are matched by name and its categories by value.

        Returns
        -------
        ndarray of shape (rows,)
        """
        model = self._ensemble()
        return self._labels(model, self._scores(model, X))

    def predict_proba(self, X: Any) -> Floats:
        """Predict each class's probability, rows by ``classes_``. ``X`` is as for `predict`."""
        model = self._ensemble()
        return model.probabilities(self._scores(model, X), self.n_jobs)

    def predict_log_proba(self, X: Any) -> Floats:
        """Predict the logarithms of `predict_proba`."""
        return log_of(self.predict_proba(X))


class PredictsLogits(PredictsClasses):
    """Raw scores as well."""

    def decision_function(self, X: Any) -> Floats:
        """Predict raw scores: one for each class, or for two classes the second's log odds.

        Under an exponential loss the score is half the log odds. ``X`` is as for `predict`.
        """
        return self._decisions(self._scores(self._ensemble(), X))


class PredictsNumbers(Regressor):
    """Values on the scale of the target."""

    def predict(self, X: Any) -> Floats:
        """Predict a value for each row.

        Parameters
        ----------
        X : array, data frame, sparse matrix, dict or list of dicts
            The rows. A frame's columns are matched by name and its categories by value.

        Returns
        -------
        ndarray of shape (rows,), or (rows, outputs) for several targets
        """
        model = self._ensemble()
        return flatten_single(model.response(self._scores(model, X), self.n_jobs))


class StagedClasses(PredictsLogits):
    """The same after each round."""

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """Yield what `predict` would give after each round."""
        model = self._ensemble()
        for scores in self._stages(X):
            yield self._labels(model, scores)

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """Yield what `predict_proba` would give after each round."""
        yield from map(self._ensemble().probabilities, self._stages(X))


class StagedNumbers(PredictsNumbers):
    """The same after each round."""

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """Yield what `predict` would give after each round."""
        model = self._ensemble()
        for scores in self._stages(X):
            yield flatten_single(model.response(scores))


def log_of(probabilities: Floats) -> Floats:
    """Return logarithms, among them -inf for a probability of 0."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)
