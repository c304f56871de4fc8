"""Estimators that are sequences of their rounds, and trees that can each predict alone."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from boostcore.common.handle import record_of
from boostcore.common.types import Floats
from boostcore.engine.base.trees import LEAF
from boostcore.estimators.base import Estimator
from boostcore.learners.forest import unaveraged
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model


class IndexedEstimator(Estimator, ABC):
    """An estimator that is also the sequence of its ``estimators_``, as scikit-learn's are."""

    @property
    @abstractmethod
    def estimators_(self) -> Any:
        """What each round fitted."""

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        return True  # Python would otherwise ask for the length, which needs a fit.


class Tree:
    """One fitted tree of an ensemble. It wraps an estimator that has this tree alone."""

    def __init__(self, alone: Any) -> None:
        self._alone = alone

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict with this tree alone."""
        return np.asarray(self._alone.predict(X))

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Return the leaf that each row reaches."""
        return np.ravel(self._alone.apply(X))

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return (len(record_of(self._alone.model_).trees.nodes) + 1) // 2

    def get_depth(self) -> int:
        """Return the most splits above a leaf."""
        nodes = record_of(self._alone.model_).trees.nodes
        depth, level = 0, np.zeros(1, np.intp)
        while len(lefts := nodes["left"][level][nodes["feature"][level] != LEAF]):
            depth, level = depth + 1, np.concatenate([lefts, lefts + 1])
        return depth

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in impurity."""
        return impurity_importances(record_of(self._alone.model_), np.ones(1))

    def __repr__(self) -> str:
        return f"<boostcore tree depth={self.get_depth()}, n_leaves={self.get_n_leaves()}>"


class Members(Sequence[Tree]):
    """An ensemble's trees, each cut out of the model when it is asked for."""

    def __init__(self, make: Callable[[int], Tree], count: int) -> None:
        self._make = make
        self._numbers = range(count)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._make(number) for number in self._numbers[index]]
        return self._make(self._numbers[index])

    def __repr__(self) -> str:
        return f"<{len(self)} boostcore trees>"


class TreeEnsemble(IndexedEstimator):
    """An estimator whose trees each predict the target."""

    _tree_class: ClassVar[type[Tree]] = Tree
    _averages_trees: ClassVar[bool] = False

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Find the leaf that each row reaches in each tree. ``X`` is as for `predict`.

        Returns
        -------
        ndarray of int32, shape (rows, trees)
            Node numbers within each tree, which count level by level from 0 at the root.
        """
        return self._leaves(X)

    @property
    def estimators_(self) -> Sequence[Any]:
        """The fitted trees, each of which can predict alone."""
        # The copy keeps these trees, even if this estimator is fitted again.
        return Members(partial(self._cut_tree, copy.copy(self)), self._ensemble().n_trees)

    def _member(self, number: int) -> Tree:
        """Return one tree. Stored pickles of ``estimators_`` name this method."""
        return self._cut_tree(self, number)

    @classmethod
    def _cut_tree(cls, fitted: Estimator, number: int) -> Tree:
        """Wrap a copy of the estimator whose model has only this tree."""
        model, alone = record_of(fitted.model_), copy.copy(fitted)
        tree = model.trees.slice(number, number + 1)
        tree = unaveraged(tree, model.n_trees) if cls._averages_trees else tree
        alone.model_ = Model(replace(model, trees=tree, tree_weights=None))
        return cls._tree_class(alone)


def impurity_importances(model: Ensemble, tree_weights: Floats) -> Floats:
    """Return the weighted mean of the features' shares of each tree's gain, or zeros."""
    trees = model.trees
    splits = np.flatnonzero(trees.nodes["gain"] > 0)
    owners = np.searchsorted(trees.starts, splits, side="right") - 1
    gains = trees.nodes["gain"][splits]
    shares = gains / np.bincount(owners, gains)[owners] * tree_weights[owners]
    totals = np.bincount(trees.nodes["feature"][splits], shares, model.n_features)
    return totals / (totals.sum() or 1.0)
