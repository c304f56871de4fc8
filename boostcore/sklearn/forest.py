"""Random forests behind the names and defaults of scikit-learn's classes."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score, r2_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from boostcore.common.handle import record_of
from boostcore.common.messages import rewording, warn
from boostcore.common.types import Floats, Mask
from boostcore.data.readers.arrays import to_array
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.readers.tables import frame_shape, is_frame, open_table
from boostcore.data.targets.vectors import check_targets, encode_labels
from boostcore.data.training_data import TrainingData
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.estimators.base import declare, flatten_single, read_data
from boostcore.estimators.prediction import PredictsClasses, PredictsNumbers, log_of
from boostcore.learners import forest
from boostcore.learners.cart import Codes, class_target, number_target
from boostcore.learners.class_weights import weigh_classes
from boostcore.learners.forest import ForestLearner, ForestTask, Sample
from boostcore.model.ensemble import Ensemble
from boostcore.sklearn import forest_parameters, tree_parameters
from boostcore.sklearn.ensemble import Relabelled, TreeEnsemble
from boostcore.sklearn.forest_parameters import balances_samples, check_bagging, translate
from boostcore.sklearn.trees.growth import TREE_PARAMETERS, record_fit
from boostcore.sklearn.trees.members import ClassTree, Tree, unlisted
from boostcore.sklearn.trees.node_arrays import impurity_importances, mark_paths
from boostcore.sklearn.trees.partial_dependence import sum_over_paths
from boostcore.training.loop import Run, run_rounds
from boostcore.training.progress import progress_bars


class Forest(TreeEnsemble):
    """What `RandomForestClassifier` and `RandomForestRegressor` share."""

    _averages_trees = True
    n_outputs_: int
    _samples: list[tuple[Any, ...]]
    # The classes of each output, unless the model has them. It then holds plain shares.
    _output_classes: list[NDArray[Any]] | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a model. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, data frame, sparse matrix or list of dicts
            The features. Text and category columns are categorical.
        y : array-like of shape (rows,) or (rows, outputs)
            Numbers for a regressor; labels of any type for a classifier.
        sample_weight : array-like of shape (rows,), optional
            With ``bootstrap``, each row's chance of being drawn.

        Returns
        -------
        self
        """
        options = self._read_parameters()
        check_bagging(options)
        old = self._ensemble() if options.warm_start and self.__sklearn_is_fitted__() else None
        X = self._training_table(X, categorical := options.categorical_features)
        data = read_data(X, y, sample_weight, options.n_jobs, categorical, previous=old)
        task = self._read_task(options, data, _split_outputs(y))
        samples = [] if old is None else self._kept_samples(options, task)
        fits = [] if old is None else self._records()
        if options.n_estimators > len(samples):
            learner = ForestLearner(translate(options, data, task), data, task, old)
            run_rounds(Run([learner], len(learner.samples)), progress_bars(options.verbose))
            model, samples = learner.latest(), samples + learner.samples
            fits.append(
                record_fit(learner.first_round, vars(options), learner.tallies, data.matrix)
            )
        else:
            warn("Warm-start fitting without increasing n_estimators does not fit new trees.")
            model = forest.assemble_forest(data.schema, task, old, [])
        return self._commit(
            model.with_card(self._card(options, data.sample())),
            n_outputs_=len(task.truth),
            _fits=fits,
            _samples=[tuple(sample) for sample in samples],
            _output_classes=list(task.classes) if task.classes and model.classes is None else None,
            **self._score_out_of_bag(options, data, task, model, samples),
        )

    def decision_path(self, X: Any) -> tuple[Any, NDArray[np.int64]]:
        """Find the nodes that each row passes through. ``X`` is as for `predict`.

        Returns
        -------
        indicator : sparse matrix of shape (rows, nodes)
            1 where the row passes through the node.
        n_nodes_ptr : ndarray of shape (trees + 1,)
            The column at which each tree's nodes begin.
        """
        trees = self._ensemble().trees
        return mark_paths(trees, self._leaves(X)), trees.starts.copy()

    @property
    def estimators_(self) -> Sequence[Any]:
        """The fitted trees, each of which can predict alone.

        Assign some of them, or those of several forests, to get the forest of those trees.
        """
        return super().estimators_

    @estimators_.setter
    def estimators_(self, trees: Iterable[Any]) -> None:
        trees, own = list(trees), _layout(self)
        if not trees or not all(isinstance(tree, Tree) for tree in trees):
            raise TypeError("estimators_ takes one or more trees from boostcore's forests")
        singles, growths = zip(*(tree.parts() for tree in trees), strict=True)
        if not all(isinstance(it, Forest) and _layout(it) == own for it in singles):
            raise ValueError("estimators_ takes trees of forests with the same columns and classes")
        self._commit(  # The out-of-bag scores were those of other trees, and go.
            forest.join_forests([record_of(it.model_) for it in singles]),
            n_outputs_=self.n_outputs_,
            _fits=[vars(it) | {"first_tree": number} for number, it in enumerate(growths)],
            _samples=[vars(it)["_samples"][0] for it in singles],
        )

    @property
    def estimator(self) -> Any:
        """An unfitted scikit-learn tree of the kind that this forest's are."""
        is_classifier = isinstance(self, PredictsClasses)
        return DecisionTreeClassifier() if is_classifier else DecisionTreeRegressor()

    @property
    def estimator_params(self) -> tuple[str, ...]:
        """The names of the parameters that the forest passes on to its trees."""
        return TREE_PARAMETERS

    @property
    def estimator_(self) -> Any:
        """The same as `estimator`, once the forest is fitted."""
        self._ensemble()
        return self.estimator

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in impurity, averaged over the trees."""
        model = self._ensemble()
        return impurity_importances(model, np.ones(model.n_trees))

    @property
    def estimators_samples_(self) -> list[NDArray[np.int32]]:
        """The rows that each tree drew, ascending and with repeats. They are drawn again here."""
        self._ensemble()
        counts = (Sample(*sample).counts().astype(np.intp) for sample in self._samples)
        return [np.arange(len(own), dtype=np.int32).repeat(own) for own in counts]

    @property
    def _n_samples_bootstrap(self) -> int | None:
        """The draws of the last tree, under the private name that interval estimators read."""
        self._ensemble()
        return Sample(*self._samples[-1]).n_draws or None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    @abstractmethod
    def _read_task(self, options: SimpleNamespace, data: TrainingData, y: list[Any]) -> ForestTask:
        """Read the target, which is given as a column for each output."""

    @abstractmethod
    def _out_of_bag(
        self, task: ForestTask, model: Ensemble, scores: Floats, known: Mask
    ) -> tuple[dict[str, Any], NDArray[Any]]:
        """Return the fitted attribute for these scores, and the predictions that they make."""

    def _state_of_tree(self, number: int) -> dict[str, Any]:
        return {"_samples": self._samples[number : number + 1]}

    def _kept_samples(self, options: SimpleNamespace, task: ForestTask) -> list[Sample]:
        """Check that a warm start can go on from the model, and return its trees' samples."""
        old = self._ensemble()
        old_classes = self._output_classes or ([] if old.classes is None else [old.classes])
        if options.n_estimators < old.n_trees:
            raise ValueError(
                f"n_estimators={options.n_estimators} must be larger or equal to "
                f"len(estimators_)={old.n_trees} when warm_start==True"
            )
        has_same_classes = all(map(np.array_equal, old_classes, task.classes))
        if len(task.truth) != self.n_outputs_ or not has_same_classes:
            raise ValueError("warm_start needs y to have the outputs and classes of the last fit")
        return [Sample(*sample) for sample in self._samples]

    def _score_out_of_bag(
        self,
        options: SimpleNamespace,
        data: TrainingData,
        task: ForestTask,
        model: Ensemble,
        samples: list[Sample],
    ) -> dict[str, Any]:
        if not options.oob_score:
            return {}
        if any(sample.n_rows != data.n_rows for sample in samples):
            raise ValueError("oob_score with warm_start needs the same rows in every fit")
        if len(task.classes) > 1 and any(len(classes) > 2 for classes in task.classes):
            raise ValueError(
                "The type of target cannot be used to compute OOB estimates: oob_score takes "
                "several outputs only if none has over two classes"
            )
        threads = resolve_threads(options.n_jobs)
        scores, known = forest.out_of_bag_scores(model, samples, data.matrix, threads)
        if not known.all():
            warn(
                "Some inputs do not have OOB scores, since every tree drew them. Their predictions "
                "are 0, and oob_score_ leaves them out. Use more trees to score every row."
            )
        attributes, predictions = self._out_of_bag(task, model, scores, known)
        metric = options.oob_score
        if not callable(metric):
            metric = accuracy_score if task.classes else r2_score
        used = known if data.used_rows is None else known & data.used_rows
        truth, predictions = (flatten_single(it)[used] for it in (task.truth.T, predictions))
        score = metric(truth, predictions) if used.any() else np.nan
        return {**attributes, "oob_score_": score}


@declare(forest_parameters.CLASSIFIER, 1)
class RandomForestClassifier(Relabelled, PredictsClasses, Forest):
    """A random forest of classification trees, with scikit-learn's parameter names and defaults.

    Attributes
    ----------
    model_ : Model
        The trained model. With several outputs it predicts the shares of all their classes, and
        `predict` returns a column of labels for each.
    classes_ : ndarray, or a list with one for each output
        The labels, ascending and in their own type.
    n_outputs_ : int
    oob_score_ : float
        With ``oob_score``, the score of the out-of-bag predictions.
    oob_decision_function_ : ndarray of shape (rows, classes) or (rows, classes, outputs)
        With ``oob_score``, each row's probabilities from the trees that did not draw it.

    Examples
    --------
    >>> from boostcore import RandomForestClassifier
    >>> X, y = [[size] for size in range(20)], ["small"] * 10 + ["large"] * 10
    >>> RandomForestClassifier(random_state=0).fit(X, y).predict([[3], [17]]).tolist()
    ['small', 'large']
    """

    _tree_class = ClassTree

    def predict_proba(self, X: Any) -> Any:
        """Predict the trees' mean share of each class in a row's leaf. ``X`` is as for `predict`.

        Returns
        -------
        ndarray of shape (rows, classes), or a list with one for each output
            In the order of ``classes_``.
        """
        model = self._ensemble()
        scores = self._scores(model, X)
        if self._output_classes is None:
            return model.probabilities(scores)
        return unlisted(_by_output(scores, self._output_classes))

    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithms of `predict_proba`."""
        shares = self.predict_proba(X)
        return list(map(log_of, shares)) if isinstance(shares, list) else log_of(shares)

    @property
    def classes_(self) -> Any:
        """The labels seen in ``fit``, or a list of those of each output."""
        of_outputs = vars(self).get("_output_classes")
        return unlisted(of_outputs) if of_outputs else super().classes_

    @classes_.setter
    def classes_(self, labels: Any) -> None:
        self._relabel(labels)

    @property
    def n_classes_(self) -> Any:
        """The number of classes, or a list of that of each output."""
        classes = self.classes_
        return list(map(len, classes)) if isinstance(classes, list) else len(classes)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _labels(self, model: Ensemble, scores: Floats) -> NDArray[Any]:
        if self._output_classes is None:
            return super()._labels(model, scores)
        pairs = zip(self._output_classes, _by_output(scores, self._output_classes), strict=True)
        labels = [classes.take(shares.argmax(axis=1)) for classes, shares in pairs]
        return np.column_stack(labels) if len(labels) > 1 else labels[0]

    def _read_task(self, options: SimpleNamespace, data: TrainingData, y: list[Any]) -> ForestTask:
        read = encode_labels if len(y) == 1 else _encode_output
        try:
            encoded = [read(column, data.n_rows, data.used_rows) for column in y]
        except ValueError as error:
            # Programs that are written for scikit-learn fit forests to groups of a single class.
            if not (self._stands_in() and "only one class" in str(error)):
                raise
            encoded = [
                _encode_output(to_array(y[0], exact=True).ravel(), data.n_rows, data.used_rows)
            ]
        classes, codes = zip(*encoded, strict=True)
        target = class_target(options.criterion, codes, list(map(len, classes)))
        rule = None if balances_samples(options) else options.class_weight
        weights = weigh_classes(rule, classes, codes, data.weights)
        return ForestTask(options.criterion, target, np.stack(codes), weights, classes)

    def _out_of_bag(
        self, task: ForestTask, model: Ensemble, scores: Floats, known: Mask
    ) -> tuple[dict[str, Any], NDArray[Any]]:
        if model.classes is None:
            shares = np.zeros((len(scores), 2, len(task.classes)))
            for output, own in enumerate(_by_output(scores, task.classes)):
                shares[:, : own.shape[1], output] = own
            shares = shares if len(task.classes) > 1 else shares[:, :1, 0]
        else:
            shares = model.probabilities(scores)
        shares[~known] = 0.0
        return {"oob_decision_function_": shares}, shares.argmax(axis=1).reshape(len(shares), -1)


@declare(forest_parameters.REGRESSOR, 1)
class RandomForestRegressor(PredictsNumbers, Forest):
    """A random forest of regression trees, with scikit-learn's parameter names and defaults.

    Attributes
    ----------
    model_ : Model
        The trained model, which saves, loads and predicts without scikit-learn.
    n_outputs_ : int
    oob_score_ : float
        With ``oob_score``, the score of the out-of-bag predictions.
    oob_prediction_ : ndarray of shape (rows,) or (rows, outputs)
        With ``oob_score``, each row's prediction from the trees that did not draw it.

    Examples
    --------
    >>> from boostcore import RandomForestRegressor
    >>> X, y = [[x] for x in range(20)], [1.0] * 10 + [5.0] * 10
    >>> RandomForestRegressor(random_state=0).fit(X, y).predict([[2], [17]]).round(2)
    array([1., 5.])
    """

    def _compute_partial_dependence_recursion(self, grid: Any, target_features: Any) -> Floats:
        """Serve ``partial_dependence(method="recursion")``."""
        model = self._ensemble()
        return model.base_score[:, None] + sum_over_paths(model, grid, target_features)

    def _read_task(self, options: SimpleNamespace, data: TrainingData, y: list[Any]) -> ForestTask:
        targets = np.stack([check_targets(column, data.n_rows) for column in y])
        with rewording(tree_parameters.WORDING):
            target = number_target(options.criterion, targets, data.used_rows)
        return ForestTask(options.criterion, target, targets, data.weights)

    def _out_of_bag(
        self, task: ForestTask, model: Ensemble, scores: Floats, known: Mask
    ) -> tuple[dict[str, Any], NDArray[Any]]:
        scores[~known] = 0.0
        return {"oob_prediction_": flatten_single(scores)}, scores


def _layout(fitted: Any) -> tuple[Any, ...]:
    """Return what two forests must have in common to share trees."""
    classes = getattr(fitted, "classes_", [])
    labels = [own.tolist() for own in classes] if isinstance(classes, list) else classes.tolist()
    return record_of(fitted.model_).schema, fitted.n_outputs_, labels


def _split_outputs(y: Any) -> list[Any]:
    """Return the columns of a target that has several, or else the target itself."""
    if is_sparse(y):
        raise ValueError("sparse multilabel-indicator for y is not supported. Pass a dense array.")
    if y is None or len(getattr(y, "shape", ())) == 1:
        return [y]
    if is_frame(y) and frame_shape(y) != y.shape:  # Arrow has kept an index as a column.
        y = y.select(list(open_table(y, exact=False).names or ()))
    table = to_array(y, exact=True)
    if table.ndim != 2 or table.shape[1] < 2:
        return [y]
    return [np.ascontiguousarray(column) for column in table.T]


def _encode_output(
    labels: NDArray[Any], n_rows: int, used_rows: Mask | None
) -> tuple[NDArray[Any], Codes]:
    """Encode one of several outputs. Unlike a lone one, it may have a single class."""
    used = labels if used_rows is None or len(labels) != n_rows else labels[used_rows]
    if len(labels) == n_rows and used[0] is not None and (used == used[0]).all():
        return np.array(used[:1].tolist()), np.zeros(n_rows, np.int32)
    return encode_labels(labels, n_rows, used_rows)


def _by_output(scores: Floats, classes: Sequence[NDArray[Any]]) -> list[Floats]:
    ends = np.cumsum([len(own) for own in classes])
    return [np.clip(shares, 0.0, 1.0) for shares in np.split(scores, ends[:-1], axis=1)]
