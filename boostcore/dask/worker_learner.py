"""The usual fit, on the rows that one worker holds."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.handle import record_of
from boostcore.common.messages import naming, rewording
from boostcore.common.types import Floats, Mask
from boostcore.dask.allreduce import Exchange
from boostcore.data.partitioned import parts
from boostcore.data.partitioned.source import PartitionedSource
from boostcore.data.row_sample import RowSample, join_samples, rows_of_part, sampled_ranks
from boostcore.data.schema import Schema
from boostcore.data.targets.vectors import match_labels
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.exact_sum import summing_over
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.base.trees import Trees
from boostcore.learners.newton.learner import NewtonLearner
from boostcore.learners.newton.tree_booster import TreeBooster
from boostcore.model.model import Model
from boostcore.objectives.base import Targets
from boostcore.training.custom import MetricFunction
from boostcore.training.evaluation import Scorer, ValidationSet
from boostcore.xgboost.checks import labels
from boostcore.xgboost.translation import WORDING, translate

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


class FitDescription(NamedTuple):
    """What the client needs to know of a fit, with a mark of each (table, partition) given."""

    model: Model
    start_response: Floats
    total_weight: float
    marks: dict[tuple[int, int], tuple[int, int]]
    sample: RowSample | None


class WorkerSource(PartitionedSource):
    """The features of a worker's partitions of a table, which it holds encoded."""

    def __init__(
        self, matrices: list[Matrix], spans: list[range], job: Job, n_used: int, cluster: Exchange
    ) -> None:
        super().__init__(job.schema, spans, n_used)
        self._encoded, self.cluster = matrices, cluster

    def _matrices(self, schema: Schema) -> Iterator[Matrix]:
        assert schema is self.schema
        return iter(self._encoded)

    def gather_sample(self, used: Mask | None) -> RowSample | None:
        """Return the whole table's sample on the first worker, and None on the others."""
        assert isinstance(self.cluster, Exchange)
        ends = np.cumsum([len(it) for it in self.spans])[:-1]
        masks = np.split(np.ones(self.n_rows, bool) if used is None else used, ends)
        held = {span.start: it for span, it in zip(self.spans, masks, strict=True)}
        counts = {start: int(np.count_nonzero(it)) for start, it in held.items()}
        n_before = self.cluster.agree(counts, _rows_before)
        ranks, pieces = sampled_ranks(self.n_used, self.schema.n_features), {}
        for (start, mask), matrix in zip(held.items(), self._encoded, strict=True):
            if len(rows := rows_of_part(ranks, len(mask), mask, n_before[start])):
                pieces[start] = matrix.take(rows)
        if (gathered := self.cluster.collect(pieces)) is None:
            return None
        whole = ChainMap(*gathered)
        return join_samples([whole[start] for start in sorted(whole)], self.n_used)


def _rows_before(counts: list[dict[int, int]]) -> dict[int, int]:
    """From each partition's used rows, by its first row, find those of all earlier partitions."""
    starts, sizes = zip(*sorted(ChainMap(*counts).items()), strict=True)
    return dict(zip(starts, accumulate(sizes, initial=0), strict=False))


class WorkerLearner(NewtonLearner):
    """A learner whose methods all workers must call together. Only the first's results count."""

    booster: TreeBooster

    @rewording(WORDING)
    def __init__(self, job: Job, tables: list[list[Part]], cluster: Exchange, threads: int) -> None:
        self._cluster = cluster
        self._marks: dict[tuple[int, int], tuple[int, int]] = {}
        options = SimpleNamespace(**vars(job.options))
        if (options.n_jobs or -1) < 0:
            options.n_jobs = max(1, threads + 1 + (options.n_jobs or -1))
        data, *others = (self._read(job, number, held) for number, held in enumerate(tables))
        targets = _read_targets(job, data)
        previous = None if job.previous is None else record_of(job.previous)
        translated = translate(options, data, targets, previous, None, job.metrics)
        super().__init__(*translated, data, targets, previous)
        for rows, layout in zip(others, job.layouts[1:], strict=True):
            self._watched = rows
            source = (data if layout.has_training_features else rows).source
            # The weights come later, since one worker's may all be 0.
            self.watch(ValidationSet(layout.name, source, rows.label, None, rows.base_margin))
            del self._watched

    def describe(self) -> FitDescription:
        """Describe the fit before its first round."""
        assert isinstance(self.data.source, WorkerSource)
        sample = self.data.source.gather_sample(self.data.used_rows)
        return FitDescription(
            Model(self.latest()), self.start_response, self.total_weight, self._marks, sample
        )

    def take_round(self, number: int, rate: float) -> tuple[Trees, Any] | None:
        """Return the trees and the metrics of the model's round of this number."""
        results = self.step(number - self.first_round, rate)
        return (self.booster.change, results) if self._cluster.rank == 0 else None

    def traffic(self) -> dict[str, int]:
        """Return what this worker has sent so far."""
        return self._cluster.traffic

    def _read(self, job: Job, table: int, held: list[Part]) -> TrainingData:
        """Encode this worker's partitions of a table, and note a checksum of each."""
        layout, matrices, spans, values = job.layouts[table], [], [], []
        for number, given in held:
            span = range(STAND_IN, STAND_IN + 1) if number == STAND_IN else layout.spans[number]
            with naming(f"partition {max(number, 0)} of {layout.name}"):
                if parts.count_rows(given["data"]) != len(span):
                    raise ValueError("its length changed when Dask computed it again")
                values.append(parts.read_values(given, len(span)))
                matrices.append(job.schema.encode_part(given["data"], parts.used_rows(values[-1])))
            spans.append(span)
            self._marks[table, number] = parts.checksum(values[-1]), parts.fingerprint(matrices[-1])
        source = WorkerSource(matrices, spans, job, layout.n_used, self._cluster)
        joined = parts.join_values(values)
        weighting = joined.get("weight"), parts.used_rows(joined)
        return TrainingData(source, joined["label"], *weighting, joined.get("base_margin"))

    def _add_scorer(
        self, name: str, targets: Targets, offsets: Floats | None, scores: Floats
    ) -> None:
        assert isinstance(self._watched.source, WorkerSource)
        spans, weights = self._watched.source.spans, self._watched.weights
        is_stand_in = spans[0].start == STAND_IN
        if self._cluster.agree(is_stand_in, any):
            weights = np.ones(len(scores)) if weights is None else weights
            weights = np.zeros(1) if is_stand_in else weights
        settings = self.settings
        if not settings.custom_metrics and not any(it.name in NOT_MEANS for it in settings.metrics):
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
        self.has_validation = True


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
        self.name, self.scores, self._gather, self._whole = name, scores, gather, whole

    def score(self) -> dict[str, float]:
        gathered = self._gather(self.scores)
        if self._whole is None:
            return {}
        self._whole.scores[:] = gathered
        with summing_over(None):
            return self._whole.score()

    def is_higher_better(self, name: str) -> bool | None:
        with summing_over(None):
            return None if self._whole is None else self._whole.is_higher_better(name)


def _read_targets(job: Job, data: TrainingData) -> Targets:
    if job.classes is None:
        read = labels.read_several_labels if job.is_classifier else labels.read_numbers
        return read(data, job.options.objective)
    # A label that only rows of weight 0 have is no class.
    used = slice(None) if data.used_rows is None else data.used_rows
    codes, given = np.zeros(data.n_rows, np.int32), data.label[used]
    if len(given):
        codes[used] = match_labels(given, job.classes, len(given), "y")
    return Targets(codes, data.weights, job.classes)
