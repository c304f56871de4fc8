"""The rules of early stopping. They differ where the libraries that they match do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from boostcore.training.loop import Run


def is_out_of_patience(
    run: Run, watched: tuple[str, str], patience: int, maximize: bool, min_delta: float
) -> bool:
    """Note the best round by XGBoost's rule, and tell whether ``patience`` rounds have followed it.

    A round is the best if its score beats the best before it by more than ``min_delta``.
    """
    set_name, metric_name = watched
    newest, score = run.n_rounds - 1, run.history[set_name][metric_name][-1]
    sign = -1.0 if maximize else 1.0
    least_loss = math.inf if run.best_score is None else sign * run.best_score
    if sign * score < least_loss - min_delta:
        run.best_round, run.best_score = newest, score
    if run.best_round is not None:
        return newest - run.best_round >= patience
    if run.n_rounds > min(patience, run.planned_rounds - 1):
        raise ValueError(
            f"{metric_name} on the validation set {set_name!r} is {score}, so early stopping "
            "cannot choose a round. Use another metric, or rows on which it is defined."
        )
    return False


def has_stalled(losses: Sequence[float], patience: int, tolerance: float) -> bool:
    """Tell by scikit-learn's rule whether the last loss beats none of the ``patience`` before it.

    To beat one, it must be lower by more than ``tolerance``.
    """
    recent = losses[-patience - 1 :]
    if len(recent) <= patience or any(map(math.isnan, recent)):
        return False
    return recent[-1] + tolerance >= max(recent[:-1])


@dataclass
class Plateau:
    """The rule of the Boost estimators, whose loss is not measured in every round.

    Attributes
    ----------
    patience, patience_share : float
        It stops after so many rounds without progress, or after this share of all rounds if more.
    least_progress : float
        The share by which the loss must fall to count as progress.
    loss, round : float and int
        Those of the last progress.
    """

    patience: float
    patience_share: float = 0.0
    least_progress: float = 0.0
    loss: float = math.inf
    round: int = 0

    def is_reached(self, n_rounds: int, loss: float) -> bool:
        """Note the loss after this many rounds, and tell whether to stop."""
        if loss < self.loss * (1 - self.least_progress):
            self.loss, self.round = loss, n_rounds
        return n_rounds - self.round >= max(self.patience, self.patience_share * n_rounds)
