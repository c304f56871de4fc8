"""The members of ``estimators_``: fitted trees that predict alone, and that tools can inspect.

They derive from scikit-learn's decision trees, since ``plot_tree`` and others check the class. They
inherit no learning from them, and they predict with the engine.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, NoReturn

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from boostcore.common.handle import record_of
from boostcore.common.lazy import cached_property
from boostcore.common.types import Floats
from boostcore.estimators.prediction import log_of
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model
from boostcore.sklearn.tree_parameters import count_features
from boostcore.sklearn.trees.growth import Growth
from boostcore.sklearn.trees.node_arrays import impurity_importances, mark_paths, node_depths
from boostcore.sklearn.trees.structure import TreeStructure, describe_classes, describe_numbers


def _read_parameter(name: str, tree: Any) -> Any:
    return tree.get_params()[name]


class FittedTree:
    """What every member has, given `model_`, which holds this tree alone.

    ``_stands_in`` says whether its ensemble was standing in for scikit-learn's class, so that the
    program expects that library's conventions where ours differ.
    """

    _original: ClassVar[Any] = DecisionTreeRegressor
    _growth = Growth()  # Stored pickles have neither of these.
    _stands_in = False
    model_: Any

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # Each parameter of the original is a read-only attribute.
        for name in cls._original().get_params().keys() - {"random_state"}:
            setattr(cls, name, property(partial(_read_parameter, name)))

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return (len(self._ensemble().trees.nodes) + 1) // 2

    def get_depth(self) -> int:
        """Return the most splits above a leaf."""
        return int(node_depths(self._ensemble().trees).max())

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """Return a sparse matrix, rows by nodes, with 1 where a row passes through a node."""
        return mark_paths(self._ensemble().trees, Model.apply(self.model_, X))

    @cached_property
    def tree_(self) -> TreeStructure:
        """The nodes as read-only arrays, level by level."""
        return self._describe(self._ensemble())

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in impurity."""
        return impurity_importances(self._ensemble(), np.ones(1))

    @property
    def n_features_in_(self) -> int:
        """The number of features."""
        return self._ensemble().n_features

    @property
    def n_outputs_(self) -> int:
        """The number of columns of the target."""
        return self._ensemble().n_outputs

    @property
    def max_features_(self) -> int:
        """The number of features that a node drew."""
        return count_features(self.get_params()["max_features"], self.n_features_in_)

    @property
    def random_state(self) -> int:
        """The seed of a weak learner. A forest's tree has none, since tools would misuse it.

        They draw its rows again from the seed, by scikit-learn's generator, and would get others.
        """
        if self._growth.seed is None:
            raise AttributeError(
                "this tree has no seed from which scikit-learn could repeat its draws. A forest's "
                "estimators_samples_ holds the rows of each tree."
            )
        return self._growth.seed

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters of the scikit-learn tree that is grown by the same rules."""
        return (
            self._original().get_params()
            | self._growth.parameters
            | {"random_state": self._growth.seed}
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> NoReturn:
        """Refuse, since the tree is a part of its ensemble."""
        raise TypeError(
            "a tree of an ensemble cannot be fitted again; fit sklearn.base.clone(tree)"
        )

    def set_params(self, **params: Any) -> NoReturn:
        """Refuse, since the tree is a part of its ensemble."""
        raise TypeError("a tree of an ensemble cannot be changed; change sklearn.base.clone(tree)")

    def __sklearn_clone__(self) -> Any:
        return self._original(**self.get_params())

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _ensemble(self) -> Ensemble:
        model: Ensemble = record_of(self.model_)
        return model

    def _describe(self, model: Ensemble) -> TreeStructure:
        return describe_numbers(model, self._growth, model.base_score + model.trees.values)


class Tree(FittedTree):
    """One fitted tree that predicts the target. It wraps an estimator that has this tree alone."""

    def __init__(self, alone: Any, growth: Growth, stands_in: bool) -> None:
        self._alone, self._growth, self._stands_in = alone, growth, stands_in

    @property
    def model_(self) -> Any:
        """A `Model` of this tree."""
        return self._alone.model_

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """Predict with this tree alone."""
        return np.asarray(self._alone.predict(X))

    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.int32]:
        """Return the leaf that each row reaches."""
        return np.ravel(self._alone.apply(X))

    def parts(self) -> tuple[Any, Growth]:
        """Return the estimator that has this tree alone, and the tree's record."""
        return self._alone, self._growth

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "tree_"}

    def __repr__(self) -> str:
        return f"<boostcore tree depth={self.get_depth()}, n_leaves={self.get_n_leaves()}>"


class NumberTree(Tree, DecisionTreeRegressor):
    """One fitted tree of a forest of regressors, or of AdaBoost.R2."""


class ClassTree(Tree, DecisionTreeClassifier):
    """One fitted tree of a forest of classifiers."""

    _original = DecisionTreeClassifier

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """Predict the member of ``classes_`` that has the greatest share in each row's leaf."""
        if not self._stands_in:
            return super().predict(X)
        positions = [own.argmax(axis=1) for own in _listed(self.predict_proba(X))]
        return np.array(unlisted(positions), np.float64).T

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Return the shares of the classes in each row's leaf."""
        return self._alone.predict_proba(X)

    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithms of `predict_proba`."""
        return unlisted([log_of(own) for own in _listed(self.predict_proba(X))])

    @property
    def classes_(self) -> Any:
        """The labels, or for a stand-in their positions. Several outputs have a list of them."""
        if not self._stands_in:
            return self._alone.classes_
        return unlisted([np.arange(float(it)) for it in _listed(self.n_classes_)])

    @property
    def n_classes_(self) -> Any:
        """The number of classes, or a list of that of each output."""
        return self._alone.n_classes_

    @property
    def n_outputs_(self) -> int:
        """The number of columns of the target."""
        return len(_listed(self.n_classes_))

    def _describe(self, model: Ensemble) -> TreeStructure:
        shares, sizes = model.trees.values.clip(0.0, 1.0), _listed(self.n_classes_)
        if sizes == [2]:
            shares = np.hstack([1 - shares, shares])
        return describe_classes(
            model, self._growth, np.split(shares, np.cumsum(sizes)[:-1], axis=1)
        )


class VotingTree(ClassTree):
    """One fitted tree of an AdaBoost classifier. Its model holds votes in place of shares."""

    def __init__(self, alone: Any, growth: Growth, stands_in: bool) -> None:
        super().__init__(alone, growth, False)  # scikit-learn's own predict labels too.

    def predict_proba(self, X: Any, check_input: bool = True) -> Floats:
        """Return the weighted shares of the classes in each row's leaf."""
        return self._shares()[self.apply(X)]

    def _describe(self, model: Ensemble) -> TreeStructure:
        return describe_classes(model, self._growth, [self._shares()])

    def _shares(self) -> Floats:
        if not len(self._growth.shares):
            raise AttributeError(
                "this estimator was stored without the shares of the classes in its trees; fit it "
                "again to get them"
            )
        return self._growth.shares


class StepTree(FittedTree, Model, DecisionTreeRegressor):
    """One fitted tree of gradient boosting, which is also the `Model` of what it adds to a score.

    As in scikit-learn, the values in ``tree_`` are those before the learning rate.
    """

    def __init__(self, model: Model, growth: Growth, stands_in: bool, rate: float) -> None:
        Model.__init__(self, record_of(model))
        self.model_, self._growth, self._stands_in = model, growth, stands_in
        self._rate = rate or np.nan  # A rate of 0 has erased the values.

    def predict(self, X: Any, check_input: bool = True, **options: Any) -> Floats:
        """Predict what the tree adds to the score; for a stand-in, before the learning rate."""
        steps = super().predict(X, **options)
        return steps / self._rate if self._stands_in else steps

    def apply(self, X: Any, check_input: bool = True, **options: Any) -> NDArray[np.int32]:
        """Return the leaf that each row reaches, as a column; for a stand-in, as a vector."""
        leaves = super().apply(X, **options)
        return leaves.ravel() if self._stands_in else leaves

    def __reduce__(self) -> tuple[Any, ...]:
        return StepTree, (self.model_, self._growth, self._stands_in, self._rate)

    def _describe(self, model: Ensemble) -> TreeStructure:
        return describe_numbers(model, self._growth, model.trees.values / self._rate)


class Members(Sequence[Tree]):
    """An ensemble's trees, each cut out of the model when it is first asked for."""

    def __init__(self, make: Callable[[int], Tree], count: int) -> None:
        self._make = make
        self._numbers = range(count)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._make(number) for number in self._numbers[index]]
        return self._make(self._numbers[index])

    def __add__(self, others: Sequence[Tree]) -> list[Tree]:
        return [*self, *others]

    def __radd__(self, others: Sequence[Tree]) -> list[Tree]:
        return [*others, *self]

    def __repr__(self) -> str:
        return f"<{len(self)} boostcore trees>"


def _listed(of_outputs: Any) -> list[Any]:
    return of_outputs if isinstance(of_outputs, list) else [of_outputs]


def unlisted(of_outputs: list[Any]) -> Any:
    """Return a list with an entry for each output, or the entry itself if there is only one."""
    return of_outputs if len(of_outputs) > 1 else of_outputs[0]
