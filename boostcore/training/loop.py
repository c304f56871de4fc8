"""The loop that every method shares: draw a round of trees, then let the monitors look at it."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice

from boostcore.engine.base.trees import Trees

History = dict[str, dict[str, list[float]]]


@dataclass
class Run:
    """What a fit has produced so far.

    Attributes
    ----------
    planned_rounds : int
        The most rounds that it may take.
    rounds : list of Trees
        The trees of each finished round.
    history : dict
        Each round's score, by the name of the validation set and then of the metric.
    best_round, best_score : int and float, or None
        Set by early stopping. Later rounds are not part of the model.
    """

    planned_rounds: int
    rounds: list[Trees] = field(default_factory=list)
    history: History = field(default_factory=dict)
    best_round: int | None = None
    best_score: float | None = None

    def kept_trees(self) -> Trees:
        """Return the trees that make the model."""
        kept = self.rounds if self.best_round is None else self.rounds[: self.best_round + 1]
        return Trees.join(kept) if kept else Trees.empty()


class Monitor:
    """Something that watches a fit, and may stop it."""

    def after_round(self, run: Run) -> bool:
        """Look at the newest round, and return whether to stop."""
        return False

    def close(self, run: Run) -> None:
        """Release what the monitor holds. It is called however the fit ends."""


def run_rounds(
    rounds: Iterable[Trees], count: int, monitors: Sequence[Monitor], run: Run | None = None
) -> Run:
    """Take rounds from a method until there are ``count``, or until it ends by itself.

    Monitors are called in order. All of them see the last round, whichever one asks to stop. A
    given ``run`` is carried on.
    """
    run = run or Run(count)
    with ExitStack() as cleanup:
        for monitor in monitors:
            cleanup.callback(monitor.close, run)
        for trees in islice(rounds, count - len(run.rounds)):
            run.rounds.append(trees)
            stop = False
            for monitor in monitors:
                stop |= monitor.after_round(run)
            if stop:
                break
    return run
