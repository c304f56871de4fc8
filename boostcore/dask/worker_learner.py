"""The usual fit, on the rows that one worker holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.dask.allreduce import Exchange
from boostcore.data.partitioned import parts
from boostcore.data.partitioned.source import PartedDataset
from boostcore.data.schema import Schema
from boostcore.data.targets.vectors import match_labels
from boostcore.engine.base.exact_sum import summing_over
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import Trees
from boostcore.learners.newton.learner import Fit
from boostcore.learners.newton.tree_booster import NewtonBooster
from boostcore.model.model import Model
from boostcore.objectives.base import Floats, Targets
from boostcore.training.custom import MetricFunction
from boostcore.training.evaluation import Scorer, ValidationSet
from boostcore.xgboost import labels

# The number of the one row that a worker gets, with no weight, of a table that it has none of.
STAND_IN = -1
NOT_MEANS = ("auc", "aucpr")


class Part(NamedTuple):
    """A partition's number, and its values by the names of `Dataset`'s arguments."""

    number: int
    given: dict[str, Any]


class Layout(NamedTuple):
    """A whole table: each partition's rows, and how many of all have a positive weight."""

    name: str
    spans: list[range]
    n_used: int
    has_training_features: bool


@dataclass(frozen=True)
class Job:
    """What all workers are told. The first of the ``layouts`` is the training table's."""

    options: SimpleNamespace
    schema: Schema
    is_classifier: bool
    classes: NDArray[Any] | None
    layouts: list[Layout]
    metrics: Sequence[MetricFunction]
    previous: Model | None


class Opening(NamedTuple):
    """What the client needs to know of a fit, with a mark of each (table, partition) given."""

    options: SimpleNamespace
    model: Model
    intercept: Floats
    total_weight: float
    marks: dict[tuple[int, int], tuple[int, int]]


class Share(PartedDataset):
    """A worker's partitions of a table."""

    def __init__(self, held: list[Part], layout: Layout, schema: Schema, cluster: Exchange) -> None:
        self._schema, self._cluster, self._n_used = schema, cluster, layout.n_used
        self._kept_blocks, self._queries, self._bounds = {}, None, None
        self._encoded, self._spans, self.marks, values = [], [], {}, []
        for number, given in held:
            span = range(STAND_IN, STAND_IN + 1) if number == STAND_IN else layout.spans[number]
            with parts.naming(f"partition {max(number, 0)} of {layout.name}"):
                if parts.count_rows(given["data"]) != len(span):
                    raise ValueError("its length changed when Dask computed it again")
                values.append(parts.read_values(given, len(span)))
                matrix = schema.encode_part(given["data"], parts.used_rows(values[-1]))
            self._encoded.append(matrix)
            self._spans.append(span)
            self.marks[number] = parts.checksum(values[-1]), parts.fingerprint(matrix)
        joined = parts.join_values(values)
        self._label, self._base_margin = joined["label"], joined.get("base_margin")
        self._weights, self._used_rows = joined.get("weight"), parts.used_rows(joined)

    def _matrices(self, schema: Schema) -> Iterator[Matrix]:
        assert schema is self._schema
        return iter(self._encoded)

    def _zeros(self, shape: Any, dtype: Any, for_bins: bool = False) -> NDArray[Any]:
        return np.zeros(shape, dtype)


class ShareFit(Fit):
    """A fit whose methods all workers must call together. Only the first one's results count."""

    booster: NewtonBooster

    def __init__(self, job: Job, tables: list[list[Part]], cluster: Exchange, threads: int) -> None:
        self._cluster = cluster
        options = SimpleNamespace(**vars(job.options))
        if (options.n_jobs or -1) < 0:
            options.n_jobs = max(1, threads + 1 + (options.n_jobs or -1))
        shares = [
            Share(held, layout, job.schema, cluster)
            for held, layout in zip(tables, job.layouts, strict=True)
        ]
        self._marks = {
            (table, number): mark
            for table, share in enumerate(shares)
            for number, mark in share.marks.items()
        }
        targets = _read_targets(job, shares[0])
        super().__init__(options, shares[0], targets, previous=job.previous, metrics=job.metrics)
        for share, layout in zip(shares[1:], job.layouts[1:], strict=True):
            self._watched = share
            matrix = (self.dataset if layout.has_training_features else share)._matrix
            # The weights come later, since one worker's may all be 0.
            self.watch(ValidationSet(layout.name, matrix, share._label, None, share._base_margin))
            del self._watched

    def opening(self) -> Opening:
        """Describe the fit before its first round."""
        model = self.latest()
        intercept = self.objective.to_base_score(model._base_score.copy())
        total_weight = self.booster._total_weight
        return Opening(self.options, model, intercept, total_weight, self._marks)

    def take_round(self, number: int, rate: float) -> tuple[Trees, Any] | None:
        """Return the trees and the metrics of the model's round of this number."""
        results = self.step(number - self.first_round, rate)
        return (self.booster._change, results) if self._cluster.rank == 0 else None

    def can_split(self, options: SimpleNamespace) -> bool:
        """Tell whether a root would split under other parameters."""
        return self.booster._can_split(options)

    def traffic(self) -> dict[str, int]:
        """Return what this worker has sent so far."""
        return self._cluster.traffic

    def _add_scorer(
        self, name: str, targets: Targets, offsets: Floats | None, scores: Floats
    ) -> None:
        spans, weights = self._watched._spans, self._watched._weights
        is_stand_in = spans[0].start == STAND_IN
        if self._cluster.agree(is_stand_in, any):
            weights = np.ones(len(scores)) if weights is None else weights
            weights = np.zeros(1) if is_stand_in else weights
        if not self._custom_metrics and not any(it.name in NOT_MEANS for it in self.metrics):
            super()._add_scorer(name, replace(targets, weights=weights), offsets, scores)
            return
        gatherer, whole = Gatherer(self._cluster, spans), None
        values, weights, offsets, gathered = map(
            gatherer, (targets.values, weights, offsets, scores)
        )
        if self._cluster.rank == 0:
            targets = replace(targets, values=values, weights=weights)
            super()._add_scorer(name, targets, offsets, gathered)
            whole = self.scorers.pop()
        self.scorers.append(GatheredScorer(name, scores, gatherer, whole))


class Gatherer:
    """Brings a table's values of each row to the first worker, in the table's own order."""

    def __init__(self, cluster: Exchange, spans: list[range]) -> None:
        self._cluster = cluster
        self._spans = cluster.collect(spans) or []

    def __call__(self, values: NDArray[Any] | None) -> Any:
        if values is None or (shares := self._cluster.collect(values)) is None:
            return None
        pieces: dict[int, NDArray[Any]] = {}
        for spans, share in zip(self._spans, shares, strict=True):
            ends = np.cumsum([len(span) for span in spans])[:-1]
            pieces.update(zip((it.start for it in spans), np.split(share, ends), strict=True))
        return np.concatenate([pieces[start] for start in sorted(pieces) if start != STAND_IN])


class GatheredScorer(Scorer):
    """Metrics that are not means over rows. The first worker's ``whole`` scores all rows."""

    def __init__(self, name: str, scores: Floats, gather: Gatherer, whole: Scorer | None) -> None:
        self.name, self._scores, self._gather, self._whole = name, scores, gather, whole

    def score(self) -> dict[str, float]:
        gathered = self._gather(self._scores)
        if self._whole is None:
            return {}
        self._whole._scores[:] = gathered
        with summing_over(None):
            return self._whole.score()

    def is_higher_better(self, name: str) -> bool | None:
        with summing_over(None):
            return None if self._whole is None else self._whole.is_higher_better(name)


def _read_targets(job: Job, share: Share) -> Targets:
    if job.classes is None:
        read = labels.read_several_labels if job.is_classifier else labels.read_numbers
        return read(share, job.options.objective)
    # A label that only rows of weight 0 have is no class.
    used = slice(None) if share._used_rows is None else share._used_rows
    codes, given = np.zeros(share.n_rows, np.int32), share._label[used]
    if len(given):
        codes[used] = match_labels(given, job.classes, len(given), "y")
    return Targets(codes, share._weights, job.classes)
