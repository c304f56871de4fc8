"""What every estimator shares: declared parameters, and a fitted state that is one `Model`."""

import inspect
from abc import ABCMeta
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score

from boostcore.common.handle import record_of
from boostcore.common.lazy import cached_property
from boostcore.common.limits import MAX_LEVELS
from boostcore.common.types import Floats
from boostcore.data.row_sample import RowSample
from boostcore.data.targets.row_order import warn_if_reordered
from boostcore.data.training_data import TrainingData, read_training_data
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.estimators.accuracy import accuracy
from boostcore.model.card.card import Card, card_of_fit
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model
from boostcore.parameters.declarations import ParameterTable

Rounds = tuple[int, int] | None


class Estimator(BaseEstimator, metaclass=ABCMeta):
    """The base of all estimators. A concrete class gets its parameters from `declare`.

    ``fit`` computes everything first and calls `_commit` last, so one that fails or is interrupted
    leaves the estimator as it was. Whatever the model knows is read from it, never stored twice.
    """

    _parameters: ClassVar[ParameterTable]
    n_jobs: Any

    def __init__(self, **parameters: Any) -> None:
        given = self._parameters.by_main_name(parameters)
        for parameter in self._parameters:
            setattr(self, parameter.name, given.get(parameter.name, parameter.default))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle lacks the parameters that were added after it was written.
        added = {it.name: it.default for it in self._parameters if it.name not in state}
        self.__dict__.update(state | added)
        # scikit-learn adds its version under the alias, but our state does not depend on it.
        self.__dict__.pop("_sklearn_version", None)

    def set_params(self, **params: Any) -> Self:
        """Change parameters. Their values are checked by the next ``fit``.

        Parameters
        ----------
        **params
            New values, by name or by alias.

        Returns
        -------
        self
        """
        # A subclass may add parameters, and a parameter may be an estimator with its own.
        known = self._get_param_names()
        extra = set(known) - {parameter.name for parameter in self._parameters}
        nested = {name for name in params if "__" in name and name.partition("__")[0] in known}
        passed_on = {name: params[name] for name in params if name in extra | nested}
        declared = {name: params[name] for name in params if name not in passed_on}
        self.__dict__.update(self._parameters.by_main_name(declared))
        super().set_params(**passed_on)
        return self

    @cached_property
    def model_(self) -> Model:
        """The trained model, which saves, loads and predicts without scikit-learn."""
        # A fit stores the model under this name, which then hides this method.
        raise NotFittedError(
            f"This {type(self).__name__} instance is not fitted yet. Call 'fit' with appropriate "
            "arguments before using this estimator."
        )

    @property
    def n_features_in_(self) -> int:
        """The number of features seen in ``fit``."""
        return self._ensemble().n_features

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the features seen in ``fit``, if they were all text."""
        names = self._ensemble().schema.names
        if names is None or not all(isinstance(name, str) for name in names):
            raise AttributeError("feature_names_in_ needs training columns that are named by text")
        return np.array(names, dtype=object)

    def explain(self, X: Any, *, background: Any = None, base_margin: Any = None) -> Any:
        """Divide each row's raw score among its features. This needs the shap package.

        Parameters
        ----------
        X : array, data frame, sparse matrix, dict or list of dicts
            The rows, as for ``predict``.
        background : array, data frame or sparse matrix, optional
            The rows to compare with, as for `boostcore.Model.shap_values`.
        base_margin : array-like, optional
            The rows' offsets, which become a part of their base values.

        Returns
        -------
        shap.Explanation
            Exact Shapley values, in the form that ``shap.plots`` draws.
        """
        model = Model(self._ensemble())
        return model.explain(X, background=background, base_margin=base_margin, n_jobs=self.n_jobs)

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    @classmethod
    def _get_param_names(cls) -> list[str]:
        names = set(super()._get_param_names())
        arguments = inspect.signature(cls.__init__).parameters.values()
        # A user's subclass may pass the declared parameters on as **kwargs.
        if any(argument.kind is argument.VAR_KEYWORD for argument in arguments):
            names.update(parameter.name for parameter in cls._parameters)
        return sorted(names)

    def _read_parameters(self) -> SimpleNamespace:
        """Return the checked value of every declared parameter."""
        table = self._parameters
        return SimpleNamespace(**table.read({it.name: getattr(self, it.name) for it in table}))

    @classmethod
    def _own_name(cls) -> str:
        """Return the name of the class of ours that this is, or that a user's class extends."""
        return next(it.__name__ for it in cls.__mro__ if it.__module__.startswith("boostcore."))

    def _card(self, options: SimpleNamespace, sample: RowSample, **known: Any) -> Card:
        """Return the card of a fit with these parameters."""
        return card_of_fit(self._own_name(), vars(options), sample, **known)

    def _commit(self, model: Ensemble, **attributes: Any) -> Self:
        """Become fitted, in one step, and forget what only an earlier fit had."""
        stale = {name for name in vars(self) if name.endswith("_") and not name.startswith("_")}
        stale -= {*attributes, "model_"}
        self.__dict__.update(attributes, model_=Model(model))
        for name in stale and stale.difference(self._get_param_names()):
            del self.__dict__[name]
        return self

    def _ensemble(self) -> Ensemble:
        """Return the record of the fitted model, or raise NotFittedError.

        A method that predicts calls this once and passes the result on: on one row, calls show.
        """
        return record_of(self.model_)

    def _scores(self, model: Ensemble, X: Any) -> Floats:
        """Return raw scores, rows by outputs."""
        if (scores := model.quick_scores(X, self.n_jobs)) is not None:
            return scores
        return model.scores(model.encode(X), self.n_jobs)

    def _stages(self, X: Any) -> Iterator[Floats]:
        """Yield the raw scores after each round."""
        model = self._ensemble()
        return model.staged_scores(model.encode(X), self.n_jobs)

    def _leaves(self, X: Any, rounds: Rounds = None) -> NDArray[np.int32]:
        """Return leaf numbers, rows by trees."""
        model = self._ensemble()
        predictor = model.predictor(None if rounds is None else model.trees_of(rounds))
        return predictor.leaves(model.encode(X), resolve_threads(self.n_jobs))

    def _importances(self, kind: str) -> NDArray[np.float64]:
        """Return importances that sum to 1, or zeros if no tree has a split."""
        importances = self.model_.feature_importances(kind)
        return importances / (importances.sum() or 1.0)


class Classifier(ClassifierMixin, Estimator):
    """An estimator whose model has classes."""

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels seen in ``fit``, ascending and in their own type."""
        classes = self._ensemble().classes
        assert classes is not None
        return classes

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self.classes_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the share of the rows whose label is predicted.

        Parameters
        ----------
        X, y, sample_weight
            As for ``fit``. A rare label that ``fit`` did not see counts as a miss, with a warning.

        Returns
        -------
        float

        Raises
        ------
        ValueError
            If the labels are written otherwise than the classes.
        """
        warn_if_reordered(X, y=y, sample_weight=sample_weight)
        return self._measure(y, self.predict(X), sample_weight)

    def _measure(self, y: Any, predictions: NDArray[Any], sample_weight: Any) -> float:
        """Return what `score` gives for these predictions."""
        classes = self.classes_
        if isinstance(classes, list):  # those of each output
            classes = np.concatenate(classes)
        elif self._ensemble().classes is None:  # a column of 0 and 1 for each label
            classes = np.arange(2)
        return accuracy(y, np.asarray(predictions), classes, sample_weight)

    def _labels(self, model: Ensemble, scores: Floats) -> NDArray[Any]:
        """Return the most probable class of each row; the first of any that tie."""
        probabilities = model.probabilities(scores, self.n_jobs)
        if probabilities.shape[1] == 2:  # far quicker than argmax along so short an axis
            return self.classes_.take(probabilities[:, 1] > probabilities[:, 0])
        return self.classes_.take(probabilities.argmax(axis=1))

    @staticmethod
    def _decisions(scores: Floats) -> Floats:
        """Return scores as scikit-learn's decision function, which has one axis for two classes."""
        if scores.shape[1] == 2:
            return scores[:, 1] - scores[:, 0]
        return flatten_single(scores)


class Regressor(RegressorMixin, Estimator):
    """An estimator whose model predicts numbers."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the predictions by R².

        Parameters
        ----------
        X, y, sample_weight
            As for ``fit``.

        Returns
        -------
        float
        """
        warn_if_reordered(X, y=y, sample_weight=sample_weight)
        return self._measure(y, self.predict(X), sample_weight)

    def _measure(self, y: Any, predictions: NDArray[Any], sample_weight: Any) -> float:
        """Return what `score` gives for these predictions."""
        return float(r2_score(y, predictions, sample_weight=sample_weight))


def read_data(
    X: Any,
    y: Any,
    weights: Any,
    n_jobs: int | None,
    categorical: Any = None,
    most_levels: int = MAX_LEVELS,
    previous: Ensemble | None = None,
) -> TrainingData:
    """Return the training rows, with scikit-learn's ``categorical_features`` read as categories.

    The rows of a warm start are read as the ``previous`` model reads them.
    """
    if isinstance(categorical, str) and categorical == "from_dtype":
        categorical = None
    threads = resolve_threads(n_jobs)
    data = read_training_data(
        X, y, weight=weights, categorical=categorical, most_levels=most_levels, threads=threads
    )
    if previous is not None:
        return data.with_schema(previous.schema)
    data.schema.refuse_ambiguity()
    return data


def flatten_single(scores: Floats) -> Floats:
    """Drop the axis of outputs if there is only one."""
    return scores.ravel() if scores.shape[1] == 1 else scores


def parameters_of(estimator: type[Estimator]) -> ParameterTable:
    """Return what a class has declared, for the writers of the stubs and of the manual."""
    return estimator._parameters


Declared = TypeVar("Declared", bound=type[Estimator])


def declare(table: ParameterTable, positional: int = 0) -> Callable[[Declared], Declared]:
    """Give a class these parameters: its signature, and their section of its docstring.

    The first ``positional`` of them may also be passed by position.
    """
    Argument = inspect.Parameter
    arguments = [Argument("self", Argument.POSITIONAL_OR_KEYWORD)]
    for place, it in enumerate(table):
        kind = Argument.POSITIONAL_OR_KEYWORD if place < positional else Argument.KEYWORD_ONLY
        arguments.append(Argument(it.name, kind, default=it.default))
    signature = inspect.Signature(arguments)

    def decorate(cls: Any) -> Any:
        def __init__(self: Estimator, *values: Any, **parameters: Any) -> None:
            _, *leading = signature.bind_partial(self, *values).arguments.items()
            Estimator.__init__(self, **dict(leading), **parameters)

        vars(__init__)["__signature__"] = signature
        __init__.__qualname__ = f"{cls.__qualname__}.__init__"
        cls.__init__, cls._parameters = __init__, table
        if cls.__doc__:  # python -OO strips it
            entries = "\n".join(parameter.docstring() for parameter in table)
            cls.__doc__ = inspect.cleandoc(cls.__doc__).replace(
                "Attributes\n-", f"Parameters\n----------\n{entries}\n\nAttributes\n-"
            )
        return cls

    return decorate
