"""A Booster's model. It has two forms, and each yields the other when that is first needed.

Training gives an `Ensemble`, which predicts. A file gives a `ModelFile`, which knows LightGBM's
numbers of splits and leaves, and from which dumps and text are made.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from boostcore.common.handle import record_of
from boostcore.common.lazy import cached_property
from boostcore.common.types import Floats, Mask
from boostcore.data.schema import Schema
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import Trees
from boostcore.interop.lightgbm.columns import format_info
from boostcore.interop.lightgbm.read import stored_ensemble, to_ensemble, without_zero_rule
from boostcore.interop.lightgbm.record import ModelFile
from boostcore.interop.lightgbm.write import from_ensemble
from boostcore.lightgbm.data.columns import Columns, as_json, default_names
from boostcore.model.card.card import Card
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model
from boostcore.model.storage import stored_card


class Seen(NamedTuple):
    """What a model file says of each training column."""

    has_missing: Mask
    ranges: Floats  # The lowest and the highest value, or NaN for a column that has no range.


class Fitted(ABC):
    """A model that never changes. Its ranges of rounds are from ``start`` up to ``stop``."""

    @property
    @abstractmethod
    def n_rounds(self) -> int: ...

    @property
    @abstractmethod
    def is_forest(self) -> bool:
        """Whether predictions are the mean of the rounds."""

    @property
    @abstractmethod
    def columns(self) -> Columns: ...

    @property
    @abstractmethod
    def ensemble(self) -> Ensemble: ...

    @property
    @abstractmethod
    def file(self) -> ModelFile: ...

    @property
    @abstractmethod
    def leaf_numbers(self) -> NDArray[np.int64]:
        """LightGBM's number of each leaf among the ensemble's nodes."""

    @abstractmethod
    def respond(self, sums: Floats, n_rounds: int) -> Floats:
        """Return the predictions for the raw scores of so many rounds."""

    @abstractmethod
    def first_rounds(self, stop: int) -> Self: ...

    @abstractmethod
    def edited(self, file: ModelFile, order: NDArray[np.intp] | None = None) -> Self:
        """Return the model of a file that has other leaf values, or its trees in this order."""

    @abstractmethod
    def public(self) -> Ensemble:
        """Return the model that reads a user's table by itself."""

    @abstractmethod
    def _sums(self, start: int, stop: int) -> Ensemble: ...

    def range_of(self, start: int, count: int) -> tuple[int, int]:
        """Return the rounds that exist of those asked for. Unless it is positive, count is all."""
        n_rounds = self.n_rounds
        start = min(max(operator.index(start), 0), n_rounds)
        return start, min(start + operator.index(count), n_rounds) if count > 0 else n_rounds

    def sums(self, start: int, stop: int) -> Ensemble:
        """Return the model whose scores are LightGBM's raw ones. The last range is remembered."""
        last: tuple[int, int, Ensemble] | None = vars(self).get("_last_sums")
        if last is None or last[0] != start or last[1] != stop:
            last = vars(self)["_last_sums"] = start, stop, self._sums(start, stop)
        return last[2]

    def model(self, stop: int, is_best: bool) -> Model:
        """Return the public model of the first rounds. The last one is remembered."""
        last: tuple[int, bool, Model] | None = vars(self).get("_last_model")
        if last is None or last[:2] != (stop, is_best):
            model = self.first_rounds(stop).public()
            if is_best and model.card.settings is not None:
                model = model.with_card(replace(model.card, chosen={"best_iteration": stop}))
            last = vars(self)["_last_model"] = stop, is_best, Model(model)
        return last[2]


@dataclass(frozen=True, eq=False)
class Loaded(Fitted):
    """A model from a file. Its first round holds the starting score."""

    source: ModelFile
    is_checked: bool = False  # An edit leaves sound trees sound, and a loop may make thousands.

    def __post_init__(self) -> None:
        if not self.is_checked:
            _ = self._stored  # This checks the trees now, and not at the first prediction.

    @property
    def n_rounds(self) -> int:
        return self.source.n_iterations

    @property
    def is_forest(self) -> bool:
        return self.source.average_output

    @cached_property
    def columns(self) -> Columns:
        file = self.source
        names, schema = tuple(file.feature_names), self.ensemble.schema
        if names != default_names(len(names)) and len(set(names)) == len(names):
            schema = replace(schema, names=names)
        return Columns(schema, names, {}, file.pandas_categorical, self._stored[2])

    @property
    def ensemble(self) -> Ensemble:
        return self._stored[0]

    @property
    def file(self) -> ModelFile:
        return self.source

    @property
    def leaf_numbers(self) -> NDArray[np.int64]:
        return self._stored[1]

    def respond(self, sums: Floats, n_rounds: int) -> Floats:
        return self.source.response(sums, n_rounds)

    def first_rounds(self, stop: int) -> Self:
        return self if stop == self.n_rounds else self.edited(self.source.iterations(0, stop))

    def edited(self, file: ModelFile, order: NDArray[np.intp] | None = None) -> Self:
        return replace(self, source=file, is_checked=True)

    def public(self) -> Ensemble:
        return to_ensemble(self.source)

    @cached_property
    def _stored(self) -> tuple[Ensemble, NDArray[np.int64], tuple[int, ...]]:
        file, zero_is_missing = without_zero_rule(self.source)
        return *stored_ensemble(file), zero_is_missing

    def _sums(self, start: int, stop: int) -> Ensemble:
        return _rounds_of(self.ensemble, start, stop, 1.0, 1.0)


@dataclass(frozen=True, eq=False)
class Trained(Fitted):
    """A model from our own training, which reads every table that the training did.

    Attributes
    ----------
    learnt : Ensemble
        The leaves of a forest are divided by its number of rounds.
    section : mapping
        The parameters, as a model file spells them.
    rates : tuple of float
        The learning rate of each round.
    seen : Seen
    recoded : Model or None
        After a pickle, the card of a `public` model that has other codes, on a model of no trees.
    """

    learnt: Ensemble
    reader: Columns
    section: Mapping[str, str]
    rates: tuple[float, ...]
    seen: Seen
    recoded: Model | None = None

    @property
    def n_rounds(self) -> int:
        return len(self.rates)

    @property
    def is_forest(self) -> bool:
        return self.section["boosting"] == "rf"

    @property
    def columns(self) -> Columns:
        return self.reader

    @property
    def ensemble(self) -> Ensemble:
        return self.learnt

    @property
    def file(self) -> ModelFile:
        return self._written[0]

    @property
    def leaf_numbers(self) -> NDArray[np.int64]:
        return self._written[1]

    def respond(self, sums: Floats, n_rounds: int) -> Floats:
        return self.learnt.response(sums / n_rounds if n_rounds and self.is_forest else sums)

    def first_rounds(self, stop: int) -> Self:
        if stop == self.n_rounds:
            return self
        factor = self.n_rounds / stop if stop and self.is_forest else 1.0
        learnt = _rounds_of(self.learnt, 0, stop, factor, float(stop > 0))
        return replace(self, learnt=learnt, rates=self.rates[:stop])

    def edited(self, file: ModelFile, order: NDArray[np.intp] | None = None) -> Self:
        trees, numbers, width = self.learnt.trees, self.leaf_numbers, self.learnt.n_outputs
        scale = self.n_rounds if self.is_forest else 1
        # The file's leaves include the starting score, so its other nodes must too.
        owners = np.arange(len(trees)).repeat(np.diff(trees.starts))
        holds_start = (owners < width) | self.is_forest
        values = trees.values[:, 0] + holds_start * self.learnt.base_score[owners % width] / scale
        places = owners if order is None else np.argsort(order)[owners]
        leaves = (file.trees.leaf_starts[places] + numbers)[numbers >= 0]
        values[numbers >= 0] = file.trees.leaf_value[leaves] / scale
        trees = replace(trees, values=values[:, None])
        if order is not None and len(order):
            trees = Trees.join([trees.slice(tree, tree + 1) for tree in order])
        learnt = replace(self.learnt, trees=trees, base_score=np.zeros(width), replaced_score=None)
        return replace(self, learnt=learnt, rates=tuple(file.trees.shrinkage[::width].tolist()))

    def public(self) -> Ensemble:
        categories, own = self.reader.categories, self.learnt.schema.features
        if not self.reader.needs_recoding:
            return self._with_missing_number
        # The reader of files turns splits on ordered categories into sets of their values, and
        # routes the zeros that are missing only in some columns.
        file = replace(self.file, feature_names=list(self.reader.names))
        listed = zip(categories, as_json(self.reader.pandas_categorical) or (), strict=True)
        model = to_ensemble(file, dict(listed))
        kept = {at: it for at, it in own.items() if not it.levels}
        features = dict(sorted({**model.schema.features, **kept}.items()))
        schema = replace(model.schema, names=self.learnt.schema.names, features=features)
        card = self._card_for(schema)
        return replace(model, schema=schema, classes=self.learnt.classes, card=card)

    def _card_for(self, schema: Schema) -> Card:
        """Return the card of a model that has other codes for the same rows."""
        card, own = self.learnt.card, self.learnt.schema
        if (sample := card.sample) is None:
            profile = None if self.recoded is None else record_of(self.recoded).card.profile
            if profile and card.profile and card.profile.predictions is None:
                profile = replace(profile, predictions=None)  # The trees have changed since.
            return replace(card, profile=profile, made_for=None)
        cells = sample.matrix.to_dense()
        cells[(cells == schema.missing) & (schema.category_counts == 0)] = np.nan
        for position, feature in schema.features.items():
            if values := own.levels(position) or self.reader.categories.get(position):
                codes = [feature.encode_cell(it, "", schema.missing) for it in values]
                places = np.nan_to_num(cells[:, position], nan=-1).astype(np.intp)
                cells[:, position] = np.append(codes, np.nan)[places]
        return replace(card, sample=replace(sample, matrix=Matrix(cells)))

    def to_state(self) -> dict[str, Any]:
        """Return plain containers and a `Model`, which is what skops can store."""
        columns, recoded = self.reader, None
        if self.reader.needs_recoding:
            with suppress(ValueError):  # No `Model` can express some rules for zeros.
                public = self.public()
                recoded = Model(replace(public, trees=Trees.empty(), card=stored_card(public)))
        return {
            "recoded": recoded,
            "model": Model(self.learnt),
            "names": list(columns.names),
            "category_columns": list(columns.categories),
            "categories": columns.pandas_categorical,
            "zero_is_missing": list(columns.zero_is_missing),
            "section": dict(self.section),
            "rates": list(self.rates),
            "has_missing": self.seen.has_missing,
            "ranges": self.seen.ranges,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Undo `to_state`."""
        learnt, listed = record_of(state["model"]), state["categories"]
        if len(state["rates"]) != learnt.n_rounds or len(state["names"]) != learnt.n_features:
            raise ValueError("cannot load the Booster: its parts do not suit its trees")
        categories = dict(zip(state["category_columns"], listed or (), strict=False))
        names, zeros = tuple(state["names"]), tuple(state["zero_is_missing"])
        columns = Columns(learnt.schema, names, categories, listed, zeros)
        seen = Seen(np.array(state["has_missing"], bool), np.array(state["ranges"], float))
        return cls(
            learnt, columns, state["section"], tuple(state["rates"]), seen, state.get("recoded")
        )

    @property
    def _with_missing_number(self) -> Ensemble:
        """The model whose schema says so if 0 is missing in the columns of amounts."""
        if not self.reader.zero_is_missing:
            return self.learnt
        return replace(self.learnt, schema=replace(self.learnt.schema, missing=0.0))

    @cached_property
    def _written(self) -> tuple[ModelFile, NDArray[np.int64]]:
        signs = self.section["monotone_constraints"].split(",")
        file, leaf_numbers = from_ensemble(
            self._with_missing_number,
            codes=self.reader.level_numbers,
            feature_names=self.reader.names,
            parameters=self.section,
            pandas_categorical=as_json(self.reader.pandas_categorical),
            monotone_constraints=[int(sign) for sign in signs if sign],
            shrinkage=np.repeat(self.rates, self.learnt.n_outputs),
            average_output=self.is_forest,
            with_missing=self.seen.has_missing,
        )
        infos = list(file.feature_infos)
        for position in np.flatnonzero(~np.isnan(self.seen.ranges[:, 0])):
            infos[position] = format_info(*self.seen.ranges[position])
        label = self.section.get("label_column", "")
        label_index = int(label) if label.isdecimal() else 0
        return replace(file, feature_infos=infos, label_index=label_index), leaf_numbers

    def _sums(self, start: int, stop: int) -> Ensemble:
        if self.is_forest:
            return _rounds_of(self.learnt, start, stop, self.n_rounds, stop - start)
        return _rounds_of(self.learnt, start, stop, 1.0, float(start == 0 < stop))


def followed_by(earlier: Fitted, later: Trained) -> Fitted:
    """Return the sum of two models, of which the later one starts from 0."""
    if not isinstance(earlier, Trained) or not earlier.columns.reads_like(later.columns):
        return Loaded(earlier.file.joined(later.file))
    first, second = earlier.learnt, later.learnt
    learnt = replace(
        second,
        trees=Trees.join([first.trees, second.trees]),
        base_score=first.base_score,
        replaced_score=first.replaced_score,
        expects_offsets=first.expects_offsets,
    )
    return replace(later, learnt=learnt, rates=earlier.rates + later.rates)


def _rounds_of(
    model: Ensemble, start: int, stop: int, on_leaves: float, on_start: float
) -> Ensemble:
    """Return some rounds, with factors on their values and on the starting score."""
    if stop - start == model.n_rounds and on_leaves == on_start == 1:
        return model
    trees = model.trees.slice(start * model.trees_per_round, stop * model.trees_per_round)
    trees = replace(trees, values=trees.values * on_leaves)
    return replace(model, trees=trees, base_score=model.base_score * on_start)
