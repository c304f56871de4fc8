"""What LightGBM's estimators share: a fit that calls `train`, and the Booster that it leaves."""

import importlib
import inspect
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from boostcore.common.handle import record_of
from boostcore.common.types import Floats
from boostcore.data.readers.tables import is_frame
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.estimators.base import Estimator, flatten_single
from boostcore.lightgbm.basic import Booster, Dataset
from boostcore.lightgbm.booster.fitted import Trained
from boostcore.lightgbm.callback import record_evaluation
from boostcore.lightgbm.data.columns import plain_names
from boostcore.lightgbm.data.dataset import for_estimator
from boostcore.lightgbm.parameters.aliases import find_value, overridden
from boostcore.lightgbm.sklearn import inputs, parameters
from boostcore.lightgbm.sklearn.inputs import FitArguments, Rows
from boostcore.lightgbm.sklearn.parameters import (
    NAMES,
    PREDICTION_NAMES,
    THREAD_NAMES,
    declare_with_others,
)
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model

# start_iteration, num_iteration, raw_score, pred_leaf and pred_contrib
Flags = tuple[int, int | None, bool, bool, bool]

_NO_TABLES = str, PurePath, Dataset
_VARIADIC = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD
_WEIGHTS_ARE_NO_COPIES = "as in LightGBM, the limits on leaves and bins count rows, not weights"


@declare_with_others
class LGBMModel(Estimator):
    """LightGBM's estimator for any objective, and the base of its others.

    Any further parameter of `boostcore.lightgbm.train` may be given by keyword.

    Attributes
    ----------
    model_ : Model
        The trees, which save, load and predict without scikit-learn.
    booster_ : Booster
        The same trees behind LightGBM's methods.
    """

    # The fitted state has LightGBM's names, which its pickles hold and its users' tools read.
    _Booster: Any = None
    _evals_result: dict[str, Any]
    _best_score: dict[str, Any]
    _best_iteration: int
    _objective: Any
    _fitted_with_feature_names = False
    _classes: Any = None
    _n_classes = -1
    fitted_: bool
    # The parameters that came through **kwargs. It is replaced and never edited.
    _other_params: Mapping[str, Any] = {}

    _has_classes: ClassVar[bool] = False
    n_estimators: Any
    class_weight: Any
    importance_type: Any

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, with those that were given through ``**kwargs``.

        Parameters
        ----------
        deep : bool, default=True
            Whether to add the parameters of those that are estimators themselves.

        Returns
        -------
        dict
        """
        return super().get_params(deep) | self._others()

    def set_params(self, **params: Any) -> Self:
        """Change parameters. Their names and values are checked by the next ``fit``.

        Parameters
        ----------
        **params
            New values, under any of the names that `boostcore.lightgbm.train` takes.

        Returns
        -------
        self
        """
        for name, value in params.items():
            if name in NAMES or name in vars(self) or hasattr(type(self), name):
                setattr(self, name, value)
        if others := {name: value for name, value in params.items() if name not in NAMES}:
            self._other_params = {**self._other_params, **others}
        return self

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        group: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_class_weight: Any = None,
        eval_init_score: Any = None,
        eval_group: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Self:
        """Train on a table.

        Parameters
        ----------
        X : array, data frame, sparse matrix or list of rows
        y : array-like of shape (rows,)
        sample_weight : array-like of shape (rows,), optional
            A row of weight 0 counts as absent.
        init_score : array-like of shape (rows,) or (rows, classes), optional
            The raw scores that training starts from. Predictions do not include them.
        group : array-like of int, optional
            The sizes of consecutive queries.
        eval_set : list of (X, y), optional
            Validation sets. LightGBM 4.7 deprecates it for ``eval_X`` and ``eval_y``.
        eval_names : list of str, optional
            Their names in ``evals_result_``.
        eval_sample_weight, eval_class_weight, eval_init_score, eval_group : list or dict, optional
            An entry for each validation set, by its position.
        eval_metric : str, callable or list of those, optional
            Further metrics. A function takes ``y_true``, ``y_pred``, and optionally ``weight`` and
            ``group``, and returns ``(name, value, is_higher_better)`` or a list of those.
        feature_name : list of str or "auto", default="auto"
        categorical_feature : list of str or int, or "auto", default="auto"
            "auto" stands for the unordered category columns. Text columns are always categorical.
        callbacks : list of callables, optional
            Such as `boostcore.lightgbm.early_stopping`.
        init_model : str, Path, Booster or LGBMModel, optional
            A model to go on from.
        eval_X, eval_y : table and labels, or tuples of them, optional
            Validation sets.

        Returns
        -------
        self
        """
        return self._fit(FitArguments.of(locals()))

    def predict(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Predict a value for each row.

        Parameters
        ----------
        X : array, data frame, sparse matrix, dict or list of dicts
            A frame's columns are matched by name where they can be, and its categories by value.
        raw_score : bool, default=False
            Return the scores before the link function.
        start_iteration : int, default=0
            The first round to use.
        num_iteration : int, optional
            The number of rounds to use. By default, all up to the best.
        pred_leaf : bool, default=False
            Return the leaf that each row reaches in each tree.
        pred_contrib : bool, default=False
            Return SHAP values, and after them the expected score, for each output in turn.
        validate_features : bool, default=False
            Refuse a frame whose columns are not those of training, in their order.
        **kwargs
            Further parameters of prediction, such as ``num_threads``.

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs), unless leaves or SHAP values are asked for
        """
        has_options = start_iteration or pred_leaf or pred_contrib or validate_features or kwargs
        if not has_options and num_iteration is None and (found := self._plain_scores(X)):
            scores = found[1] if raw_score else found[0].response(found[1])
            return flatten_single(scores)
        flags = start_iteration, num_iteration, raw_score, pred_leaf, pred_contrib
        return self._predict(X, flags, validate_features, kwargs)

    @property
    def booster_(self) -> Booster:
        """The trained model, with LightGBM's methods."""
        self._check_fitted()
        return self._Booster

    @property
    def model_(self) -> Model:
        """The trained model, which saves, loads and predicts without scikit-learn."""
        return self.booster_.model_

    @property
    def best_iteration_(self) -> int:
        """The number of rounds that early stopping kept, or 0 without it."""
        self._check_fitted()
        return self._best_iteration

    @property
    def best_score_(self) -> dict[str, Any]:
        """The scores of the best or else the last round, by validation set and metric."""
        self._check_fitted()
        return self._best_score

    @property
    def evals_result_(self) -> dict[str, Any]:
        """The scores of every round, by validation set and metric."""
        self._check_fitted()
        return self._evals_result

    @property
    def objective_(self) -> Any:
        """The objective that ``fit`` used."""
        self._check_fitted()
        return self._objective

    @property
    def n_estimators_(self) -> int:
        """The number of rounds in the model."""
        return self.booster_.current_iteration()

    @property
    def n_iter_(self) -> int:
        """The number of rounds in the model."""
        return self.n_estimators_

    @property
    def n_features_(self) -> int:
        """The number of features seen in ``fit``."""
        return self.booster_.num_feature()

    @property
    def n_features_in_(self) -> int:
        """The number of features seen in ``fit``."""
        return self.n_features_

    @n_features_in_.setter
    def n_features_in_(self, value: int) -> None:
        """Let a subclass call scikit-learn's ``validate_data``. The model has the last word."""

    _n_features = n_features_in_  # LightGBM's name, which some tools read or set

    @property
    def feature_name_(self) -> list[str]:
        """The features' names as LightGBM keeps them, such as "Column_0" or "mean_radius"."""
        return self.booster_.feature_name()

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The names of the features seen in ``fit``, if they had any."""
        names = self.feature_name_
        if not self._fitted_with_feature_names:
            raise AttributeError(
                f"{type(self).__name__!r} object has no attribute 'feature_names_in_'. The "
                "training data did not have feature names."
            )
        # scikit-learn's tools compare these with a frame's columns, so they keep their spaces.
        given = [str(name) for name in record_of(self._Booster).model.columns.schema.names or ()]
        return np.array(given if list(plain_names(given)) == names else names)

    @feature_names_in_.deleter
    def feature_names_in_(self) -> None:
        """Let a subclass call scikit-learn's ``validate_data``."""

    @property
    def feature_importances_(self) -> NDArray[Any]:
        """Each feature's number of splits or their total gain, as ``importance_type`` says."""
        return self.booster_.feature_importance(importance_type=self.importance_type)

    if not TYPE_CHECKING:  # It would make a type checker accept any name.

        def __getattr__(self, name: str) -> Any:
            # scikit-learn lets a constructor set only the attributes that its signature lists.
            if name in self._other_params:
                return self._other_params[name]
            return object.__getattribute__(self, name)

    def __sklearn_is_fitted__(self) -> bool:
        return getattr(self, "fitted_", False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.one_d_labels = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        # skops asks its user to vouch for every class but plain containers and arrays.
        state = dict(vars(self))
        if type(booster := state.get("_Booster")) is Booster:
            state["_Booster"] = booster.__getstate__()
        if "_best_score" in state:
            state["_best_score"] = dict(state["_best_score"])
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(stored := state.get("_Booster"), dict):
            self._Booster = Booster.__new__(Booster)
            self._Booster.__setstate__(stored)

    def _more_tags(self) -> dict[str, Any]:
        """Return the tags in the form of scikit-learn before 1.6, which test suites still read."""
        names = (f"check_sample_weight_equivalence_on_{it}_data" for it in ("dense", "sparse"))
        return {
            "allow_nan": True,
            "X_types": ["2darray", "sparse", "1dlabels"],
            "_xfail_checks": dict.fromkeys(names, _WEIGHTS_ARE_NO_COPIES),
        }

    @classmethod
    def _get_param_names(cls) -> list[str]:
        # A user's subclass may pass the parameters of its bases on as **kwargs, over many levels.
        names = set()
        for base in (it for it in cls.__mro__ if "__init__" in vars(it)):
            _, *arguments = inspect.signature(vars(base)["__init__"]).parameters.values()
            names |= {it.name for it in arguments if it.kind not in _VARIADIC}
            if base is LGBMModel or all(it.kind is not it.VAR_KEYWORD for it in arguments):
                break
        return sorted(names)

    def _check_fitted(self) -> None:
        if not getattr(self, "fitted_", False):
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' with "
                "appropriate arguments before using this estimator."
            )

    def _others(self) -> dict[str, Any]:
        return {name: vars(self).get(name, value) for name, value in self._other_params.items()}

    def _usual_objective(self, n_classes: int) -> str | None:
        """Return the objective that None stands for, whose metric also scores a custom one."""
        return None

    def _adapt(self, params: dict[str, Any], given: FitArguments) -> None:
        """Add to the parameters what only this kind of estimator knows."""

    def _metric_for(self, name: str, has_several_outputs: bool) -> str:
        """Return the metric that a name in ``eval_metric`` stands for."""
        return name

    def _finish(self, booster: Booster, classes: Any) -> None:
        """Add to a new Booster what only this kind of estimator knows."""

    def _training_params(
        self, given: FitArguments, metrics: list[str], n_classes: int
    ) -> tuple[Any, dict[str, Any]]:
        """Return the objective as the user knows it, and the parameters of `train`."""
        # A subclass may leave some of the declared parameters out of its own signature.
        params = {it.name: getattr(self, it.name) for it in parameters.TABLE} | self.get_params(
            deep=False
        )
        objective = parameters.prefer_params("objective", params, params.pop("objective"))
        usual = self._usual_objective(n_classes)
        if objective is None and (objective := usual) is None:
            raise ValueError("Unknown LGBMModel type. Give it an objective.")
        if n_classes > 2:
            params = overridden(params, {"num_class": n_classes})
        self._adapt(params, given)
        has_several_outputs = str(find_value("num_class", params) or 1) != "1"
        metrics = [self._metric_for(name, has_several_outputs) for name in metrics]
        return objective, parameters.training_params(params, objective, usual, metrics)

    def _fit(self, given: FitArguments) -> Self:
        rows = Rows(
            given.X, given.y, given.sample_weight, self.class_weight, given.init_score, given.group
        )
        metrics, functions = parameters.split_metrics(given.eval_metric)
        classes, fields = inputs.read_training_rows(rows, self._has_classes)
        n_classes = -1 if classes is None else len(classes)
        objective, params = self._training_params(given, metrics, n_classes)
        columns = {
            "feature_name": given.feature_name,
            "categorical_feature": given.categorical_feature,
        }
        train_set = Dataset(**fields, **columns)
        for_estimator(train_set, has_own_weights=given.sample_weight is not None)
        previous, history = given.init_model, dict[str, Any]()
        if isinstance(previous, LGBMModel):
            inputs.check_same_classes(getattr(previous, "classes_", None), classes)
            previous = previous.booster_
        valid_sets = inputs.validation_sets(given, classes, train_set)
        recorders = [record_evaluation(history)] if valid_sets else []
        # MLflow replaces this function in the package to log each round.
        booster = importlib.import_module(__package__).train(
            params,
            train_set,
            num_boost_round=parameters.TABLE["n_estimators"].read(self.n_estimators),
            valid_sets=valid_sets,
            valid_names=given.eval_names,
            feval=functions,
            init_model=previous,
            callbacks=[*(given.callbacks or ()), *recorders],
        )
        self._finish(booster, classes)
        if fields["weight"] is not None:
            parameters.warn_if_too_light(record_of(booster).model.ensemble.trees, params)
        # Nothing is stored before this point, so a fit that fails leaves the estimator as it was.
        self.__dict__.update(
            _Booster=booster,
            _evals_result=history,
            _best_score=booster.best_score,
            _best_iteration=booster.best_iteration,
            _objective=objective,
            _fitted_with_feature_names=is_frame(given.X) or not isinstance(given.feature_name, str),
            _classes=classes,
            _n_classes=n_classes,
            fitted_=True,
        )
        return self

    def _plain_scores(self, X: Any) -> tuple[Ensemble, Floats] | None:
        """Return the model and its scores, or None if only the Booster knows how to find them.

        On one row, the Booster's handling of its many options takes longer than the trees do.
        """
        booster, n_jobs, others = self._Booster, self.n_jobs, self._other_params
        if booster is None or (type(X) is not np.ndarray and isinstance(X, _NO_TABLES)):
            return None
        if not PREDICTION_NAMES.isdisjoint(others):
            if not others.keys() & PREDICTION_NAMES <= THREAD_NAMES:
                return None
            n_jobs = parameters.given_threads({"n_jobs": n_jobs} | self._others())
        fitted = record_of(booster).model
        if type(fitted) is not Trained or fitted.is_forest:
            return None
        if 0 < booster.best_iteration < len(fitted.rates):
            return None
        model, columns = fitted.learnt, fitted.reader
        # Only categories can come as LightGBM's numbers, which a schema does not know.
        reader = columns if columns.categories or model.schema.features else model.schema
        if reader is model.schema and (scores := model.quick_scores(X, n_jobs)) is not None:
            return model, scores
        try:
            matrix = reader.encode(X)
        except ValueError:
            return None  # The Booster can also match columns by position, and words the error.
        return model, model.scores(matrix, n_jobs)

    def _predict(self, X: Any, flags: Flags, validates: bool, options: dict[str, Any]) -> Any:
        """Call the Booster, with the first arguments of its ``predict`` in their order."""
        booster, options = self.booster_, self._prediction_options(X, options)
        try:
            return booster.predict(X, *flags, validate_features=validates, **options)
        except ValueError:
            self._check_width(X)
            raise

    def _prediction_options(self, X: Any, given: dict[str, Any]) -> dict[str, Any]:
        """Return the estimator's parameters of prediction, where the call has none of its own."""
        own = {name: it for name, it in self._others().items() if name in PREDICTION_NAMES}
        if not own and not given and self.n_jobs is None:
            return given
        options = overridden({"n_jobs": self.n_jobs} | own, given)
        if options.get("predict_disable_shape_check"):
            self._check_width(X)
        threads = parameters.given_threads(options)
        return overridden(options, {"num_threads": resolve_threads(threads)})

    def _check_width(self, X: Any) -> None:
        """Refuse an array of the wrong width in scikit-learn's words, which its checks ask for."""
        shape: tuple[int, ...] = ()
        with suppress(ValueError, TypeError):
            shape = () if is_frame(X) else np.shape(X)
        if len(shape) == 2 and shape[1] != self.n_features_:
            raise ValueError(
                f"X has {shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_} features as input."
            ) from None
