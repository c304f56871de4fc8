"""A fit whose rows are on workers, as the client's loop of rounds sees it."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from distributed import Client

from boostcore.common.handle import record_of
from boostcore.common.messages import naming, warn
from boostcore.dask import partitions
from boostcore.dask.allreduce import OutOfReach
from boostcore.dask.partitions import Partition, PartitionSummary, Reading
from boostcore.dask.team import POLL_SECONDS, Team, WorkerLostError, find_holders, wait_for
from boostcore.dask.worker_learner import FitDescription, Job, Layout
from boostcore.data.targets.row_order import describe_reordering
from boostcore.engine.base.trees import Trees
from boostcore.engine.grow.settings import TreeSettings
from boostcore.model.card.card import BLANK, Card
from boostcore.model.ensemble import Ensemble
from boostcore.model.model import Model
from boostcore.training.loop import Learner, RoundScores

TRAINING = "the training data"
MOST_ATTEMPTS = 4  # at one round, since the round itself may be what kills the workers


class ClientLearner(Learner):
    """Stands for a `NewtonLearner`. It keeps the finished rounds, so it can outlive any worker.

    ``tables`` holds the collections of the training table, and then of each validation set.
    """

    def __init__(self, client: Client, tables: Mapping[str, Mapping[str, Any]]) -> None:
        self._client, self._team = client, Team(client)
        self._names, self.has_validation = list(tables), len(tables) > 1
        self._is_own = [it["data"] is tables[TRAINING]["data"] for it in tables.values()]
        delayed = []
        for name, collections in tables.items():
            with naming(name):
                delayed.append(partitions.split(collections))
        flat = [value for table in delayed for partition in table for value in partition.values()]
        self._futures = client.compute(flat, optimize_graph=False)
        futures = iter(self._futures)
        self._tables: list[list[Partition]] = [
            [{key: next(futures) for key in partition} for partition in table] for table in delayed
        ]
        self._holders: list[list[list[str]]] = []
        self._marks: dict[tuple[int, int], tuple[int, int]] = {}
        self._pieces: list[Trees] = []
        self._description: FitDescription | None = None

    def summarise(self, reading: Reading) -> tuple[list[PartitionSummary], list[Layout]]:
        """Return summaries of the training partitions that have rows, and each table's layout."""
        if not self._client.nthreads():
            self._client.wait_for_workers(1)  # a cluster may take minutes to start its first
        self._locate()
        summaries, layouts = [], []
        for place, name in enumerate(self._names):
            seen = self._summarise(place, name, None if place else reading)
            ends = pairwise(accumulate((it.n_rows for it in seen), initial=0))
            spans, n_used = [range(*pair) for pair in ends], sum(it.n_used for it in seen)
            if not n_used:
                raise ValueError(f"{name} has no rows{' of positive weight' * any(spans)}")
            for argument in dict.fromkeys(name for it in seen for name in it.reordered):
                warn(describe_reordering(argument))
            summaries.append([it for it in seen if it.n_rows])
            layouts.append(Layout(name, spans, n_used, self._is_own[place]))
        return summaries[0], layouts

    def count_values(self, reading: Reading) -> list[PartitionSummary]:
        """Summarise the training partitions again, for the columns that `reading` has counted."""
        return self._summarise(0, TRAINING, reading)

    def is_higher_better(self, set_name: str, metric_name: str) -> bool | None:
        direction: bool | None = self._call("is_higher_better", set_name, metric_name)
        return direction

    def begin(self, job: Job, card: Card) -> None:
        """Set the workers up for the first round. They supply the card's sample."""
        self._job, self._card = job, card
        self._persevere(lambda: None)
        assert self._description is not None
        self._card = replace(card, sample=self._description.sample)
        self.start_response = self._description.start_response
        self.total_weight = self._description.total_weight
        self.first_round = self._description.model.n_rounds
        self._latest = self.best = self._snapshot()

    def step(self, number: int, rate: float) -> RoundScores:
        results: RoundScores
        trees, results = self._call("take_round", self.first_round + number, rate)
        self._pieces.append(trees)
        return results

    def finish_round(self) -> None:
        self._latest = self._snapshot()

    def latest(self) -> Ensemble:
        return self._latest()

    def keep_as_best(self) -> None:
        self.best = self._latest

    def can_split(self, tree: TreeSettings) -> bool:
        """Tell whether a root would split now, under other settings."""
        return bool(self._call("can_split", tree))

    def close(self) -> None:
        """Free all that the fit holds on the workers."""
        self._team.disband()
        for future in self._futures:
            future.release()

    def _summarise(self, place: int, name: str, reading: Reading | None) -> list[PartitionSummary]:
        futures = [
            self._client.submit(
                partitions.summarise,
                partition,
                f"partition {number} of {name}",
                reading,
                pure=False,
                workers=self._holders[place][number] or None,
                allow_other_workers=bool(self._holders[place][number]),
            )
            for number, partition in enumerate(self._tables[place])
        ]
        try:
            wait_for(self._client, futures)
            summaries: list[PartitionSummary] = self._client.gather(futures)
            return summaries
        finally:
            for future in futures:
                future.release()

    def _locate(self) -> None:
        wait_for(self._client, self._futures)
        self._holders = [find_holders(self._client, table) for table in self._tables]

    def _call(self, method: str, *arguments: Any) -> Any:
        return self._persevere(lambda: self._team.call(method, *arguments)[0])

    def _persevere(self, action: Callable[[], Any]) -> Any:
        """Do something with the team. If a worker goes, form a new team and do it again."""
        loss = None
        for _ in range(MOST_ATTEMPTS):
            try:
                if loss is not None:
                    self._team.disband()
                    time.sleep(POLL_SECONDS)  # for the scheduler to learn of the loss too
                    self._locate()
                if loss is not None or self._description is None:
                    self._start()
                result = action()
            except OutOfReach as error:
                loss = str(error)
            except Exception as error:
                if loss is None:
                    raise
                raise self._defeat(f"{loss}, and the fit cannot go on: {error}") from error
            else:
                if loss is not None and self._job.options.verbosity:
                    warn(f"{loss}; the fit went on from its last finished round")
                return result
        raise self._defeat(f"{MOST_ATTEMPTS} attempts at one round failed; in the last, {loss}")

    def _start(self) -> None:
        job = self._job
        if self._pieces:
            job = replace(job, previous=Model(self._snapshot()().with_card(BLANK)))
        descriptions = self._team.start(job, self._tables, self._holders)
        for (table, number), mark in (item for it in descriptions for item in it.marks.items()):
            if self._marks.setdefault((table, number), mark) != mark:
                raise ValueError(
                    f"partition {number} of {job.layouts[table].name} changed when Dask computed "
                    "it again"
                )
        self._description = self._description or descriptions[0]

    def _defeat(self, reason: str) -> WorkerLostError:
        if self._description is None:
            return WorkerLostError(reason)
        model = self._snapshot()()
        advice = f"This error's `model` has the {model.n_rounds} finished rounds, for xgb_model."
        return WorkerLostError(f"{reason}. {advice}", Model(model))

    def _snapshot(self) -> Callable[[], Ensemble]:
        assert self._description is not None
        first, pieces, n_pieces = (
            record_of(self._description.model).with_card(self._card),
            self._pieces,
            len(self._pieces),
        )
        return cache(lambda: replace(first, trees=Trees.join([first.trees, *pieces[:n_pieces]])))
