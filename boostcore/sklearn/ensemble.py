"""Estimators that are sequences of their rounds, and trees that can each predict alone."""

import copy
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from boostcore.data.targets.classes import classes_from_state, classes_to_state
from boostcore.estimators.base import Classifier, Estimator
from boostcore.learners.forest import unaveraged
from boostcore.model.card.card import BLANK
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model
from boostcore.sklearn.category_columns import as_declared
from boostcore.sklearn.trees.growth import SAMPLE, Growth, finish_record, growth_of
from boostcore.sklearn.trees.members import Members, NumberTree, Tree

# The members that have been asked for. They are kept outside the estimators, so that they add
# nothing to a pickle, and none of them refers to the model that is its key.
_MEMBERS: WeakKeyDictionary[Ensemble, dict[Any, Any]] = WeakKeyDictionary()


class Relabelled(Classifier):
    """A classifier whose labels can be replaced after the fit, as scikit-learn's can."""

    @property
    def classes_(self) -> Any:
        """The labels seen in ``fit``, ascending and in their own type."""
        return super().classes_

    @classes_.setter
    def classes_(self, labels: Any) -> None:
        self._relabel(labels)

    def _relabel(self, labels: Any) -> None:
        model = self._ensemble()
        if model.classes is None:
            raise AttributeError("the classes of several outputs cannot be replaced")
        labels = classes_from_state(classes_to_state(np.asarray(labels)))
        self.model_ = Model(replace(model, classes=labels))


class IndexedEstimator(Estimator, ABC):
    """An estimator that is also the sequence of its ``estimators_``, as scikit-learn's are."""

    # What `record_fit` returned for each fit. Read it through `_records`. Stored pickles have none.
    _fits: Sequence[dict[str, Any]] = ()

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

    def __getstate__(self) -> dict[str, Any]:
        self._records()  # No pickle may hold the sample of training rows.
        return dict(super().__getstate__())

    def _records(self) -> list[dict[str, Any]]:
        """Return `vars` of the `Growth` of each fit."""
        records = list(self._fits)
        if records and SAMPLE in records[-1]:
            records[-1] = finish_record(records[-1], self._ensemble().trees)
            self._fits = tuple(records)
        return records

    def _stands_in(self) -> bool:
        """Tell whether ``sklearn.ensemble`` gives this class, as it does after `install`."""
        module = sys.modules.get("sklearn.ensemble")
        own = [kind for kind in type(self).__mro__ if issubclass(kind, IndexedEstimator)]
        return any(getattr(module, kind.__name__, None) is kind for kind in own)

    def _training_table(self, X: Any, categorical: Any = None) -> Any:
        """Return ``X``. A stand-in reads categories of numbers as numbers, as its original does."""
        return as_declared(X, categorical) if self._stands_in() else X

    def _kept_members(self) -> dict[Any, Any]:
        """Return the cache of this model's members."""
        return _MEMBERS.setdefault(self._ensemble(), {})

    def _growth_of(self, number: int) -> Growth:
        """Return the record of the model's tree of this number."""
        return growth_of(self._records(), self._ensemble().trees, number, self._tree_parameters())

    def _tree_parameters(self) -> dict[str, Any]:
        return dict(vars(self))


class TreeEnsemble(IndexedEstimator):
    """An estimator whose trees each predict the target."""

    _tree_class: ClassVar[type[Tree]] = NumberTree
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
        """Return one tree, which wraps a copy of this estimator whose model has only that tree."""
        kept, key = self._kept_members(), (number, self._stands_in())
        if key not in kept:
            model, alone = self._ensemble(), copy.copy(self)
            tree = model.trees.slice(number, number + 1)
            tree = unaveraged(tree, model.n_trees) if self._averages_trees else tree
            single = Model(replace(model, trees=tree, tree_weights=None, card=BLANK))
            alone.__dict__.update(self._state_of_tree(number), model_=single, _fits=())
            kept[key] = self._tree_class(alone, self._growth_of(number), key[1])
        member: Tree = kept[key]
        return member

    def _state_of_tree(self, number: int) -> dict[str, Any]:
        """Return the attributes in which an estimator of this one tree differs from this one."""
        return {}

    @classmethod
    def _cut_tree(cls, fitted: Self, number: int) -> Tree:
        """Return one tree of an estimator. Pickles of ``estimators_`` name this, or `_member`."""
        return cls._member(fitted, number)
