"""What ``verbose`` prints during a fit of histogram boosting."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace

from boostcore.engine.base.trees import Trees
from boostcore.learners.newton.learner import NewtonLearner
from boostcore.learners.newton.tree_booster import TreeBooster
from boostcore.sklearn.hist.stopping import StopOnStall
from boostcore.sklearn.trees.node_arrays import node_depths
from boostcore.training.loop import Log, Training, TrainingCallback


class Report(TrainingCallback):
    """Prints scikit-learn's lines, except for its times by stage, which are not measured here."""

    def __init__(
        self, options: SimpleNamespace, learner: NewtonLearner, stopping: StopOnStall, began: float
    ) -> None:
        assert isinstance(learner.booster, TreeBooster)
        self._options, self._learner, self._booster = options, learner, learner.booster
        self._stopping, self._began, self._round_began = stopping, began, began

    def before_training(self, model: Training) -> Training:
        data = self._learner.data
        with _timed(f"Binning {data.n_rows * data.n_features * 8e-9:.3f} GB of training data: "):
            _ = self._booster.builder
        print("Fitting gradient boosted rounds:")
        return model

    def before_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        if self._options.verbose > 1:
            self._round_began = time.monotonic()
            number = model.num_boosted_rounds() + 1
            print(f"[{number}/{self._options.max_iter}] ", end="", flush=True)
        return False

    def after_iteration(self, model: Training, epoch: int, evals_log: Log) -> bool:
        if self._options.verbose > 1:
            trees = self._booster.change
            n_leaves = _count_leaves(trees)
            size = f"1 tree, {n_leaves} leaves"
            if len(trees) > 1:
                size = f"{len(trees)} trees, {n_leaves} leaves ({n_leaves // len(trees)} on avg)"
            name, sign = ("loss", -1) if self._options.scoring == "loss" else ("score", 1)
            pairs = zip(("train", "val"), self._stopping.latest, strict=False)
            scores = [f"{rows} {name}: {sign * score:.5f}" for rows, score in pairs]
            depth, seconds = node_depths(trees).max(), time.monotonic() - self._round_began
            print(size, f"max depth = {depth}", *scores, f"in {seconds:.3f}s", sep=", ")
        return False

    def after_training(self, model: Training) -> Training:
        trees, seconds = self._learner.latest().trees, time.monotonic() - self._began
        print(f"Fit {len(trees)} trees in {seconds:.3f} s, ({_count_leaves(trees)} total leaves)")
        return model


def _count_leaves(trees: Trees) -> int:
    return (len(trees.nodes) + len(trees)) // 2


@contextmanager
def _timed(opening: str) -> Iterator[None]:
    print(opening, end="", flush=True)
    began = time.monotonic()
    yield
    print(f"{time.monotonic() - began:.3f} s")
