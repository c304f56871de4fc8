"""AdaBoost: each learner is fitted to weights that stress the rows its predecessors got wrong.

Freund and Schapire, "A Decision-Theoretic Generalization of On-Line Learning", 1997 (classic);
Zhu, Zou, Rosset and Hastie, "Multi-class AdaBoost", 2009 (SAMME and SAMME.R);
Drucker, "Improving Regressors using Boosting Techniques", 1997 (AdaBoost.R2).

A learner sorts the rows into groups, such as a tree's leaves, and predicts one thing for each. The
three classifiers differ only in how a group's class shares become logits that sum to 0. In all of
them a row's weight is then multiplied by exp(-logit of its own class) and divided by the total.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.messages import warn
from boostcore.common.types import Floats
from boostcore.engine.base.exact_sum import class_shares, exact_sum
from boostcore.objectives.kernels.gradients import exp, log

# The least weight of a row that counts, and the least probability.
EPSILON = 2.0**-52
# An error this close to that of guessing differs from it by rounding alone.
CHANCE_SLACK = 1e-12
LARGEST_EXPONENT = 600.0


class Fit(NamedTuple):
    """A fitted learner, each group's class shares or value, and each row's group."""

    learner: Any
    outputs: Floats
    groups: NDArray[np.integer[Any]]


# Takes the rows' weights and the number of the round.
Learn = Callable[[Floats, int], Fit]


@dataclass
class Committee:
    """The learners that were kept, and each one's figures."""

    learners: list[Any] = field(default_factory=list)
    votes: list[float] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    normalizers: list[float] = field(default_factory=list)

    def add(self, learner: Any, vote: float, error: float, normalizer: float) -> None:
        """Keep a learner."""
        self.learners.append(learner)
        self.votes.append(vote)
        self.errors.append(error)
        self.normalizers.append(normalizer)


def boost_classes(
    options: SimpleNamespace,
    learn: Learn,
    codes: NDArray[np.int32],
    n_classes: int,
    row_weights: Floats | None,
) -> Committee:
    """Run SAMME, SAMME.R or the classic algorithm."""
    weights, floor = _start(row_weights, len(codes))
    algorithm, rate = options.algorithm, options.learning_rate
    committee = Committee()
    for number in range(options.n_estimators):
        np.maximum(weights, floor, out=weights)
        learner, shares, groups = learn(weights, number)
        cells = groups * np.intp(n_classes) + codes
        masses = np.bincount(cells, weights, shares.size).astype(np.float64, copy=False)
        total = exact_sum(masses)
        error = float(exact_sum(masses[~_choices(shares).ravel()]) / total)
        if error >= 1 - 1 / n_classes - CHANCE_SLACK:
            break
        if algorithm == "SAMME.R":
            vote = 1.0
        else:
            vote = 1.0 if error == 0 else rate * float(log((1 - error) / error * (n_classes - 1)))
            vote /= 2 if algorithm == "classic" else 1
        logits = class_logits(algorithm, rate, vote, shares).ravel()
        factors = exp(np.clip(-logits, -LARGEST_EXPONENT, LARGEST_EXPONENT))
        new_total = exact_sum(masses * factors)
        committee.add(learner, vote, error, float(new_total / total))
        if error == 0:
            break
        # A cell without rows may have a factor too large to divide.
        weights *= (np.where(masses > 0, factors, 0.0) / float(new_total)).take(cells)
    if not committee.learners:
        warn(
            "The first learner is no better than guessing, so the model predicts the class prior. "
            "Use a stronger estimator, such as DecisionTreeClassifier(max_depth=2)."
        )
    return committee


def class_logits(algorithm: str, rate: float, vote: float, shares: Floats) -> Floats:
    """Return what a learner adds to each class's logit, for each of its groups."""
    if algorithm == "SAMME.R":
        return rate * _centred(log(np.maximum(shares, EPSILON)))
    return (_choices(shares) - 1 / shares.shape[1]) * (2 * vote if algorithm == "classic" else vote)


def prior_logits(codes: NDArray[np.int32], n_classes: int, weights: Floats | None) -> Floats:
    """Return the logits of the classes' shares of the weight, as one row."""
    return _centred(log(np.maximum(class_shares(codes, weights, n_classes), EPSILON))[None])


def as_scores(algorithm: str, logits: Floats) -> Floats:
    """Return a model's raw scores: for two classes the log odds, or half of them if classic."""
    if logits.shape[1] > 2:
        return logits
    return (logits[:, 1:] - logits[:, :1]) / (2 if algorithm == "classic" else 1)


def boost_numbers(
    options: SimpleNamespace,
    learn: Learn,
    targets: Floats,
    row_weights: Floats | None,
    resolution: float = 0.0,
) -> Committee:
    """Run AdaBoost.R2. Residuals up to ``resolution`` are only the learner's rounding."""
    weights, floor = _start(row_weights, len(targets))
    used = weights > 0
    committee = Committee()
    for number in range(options.n_estimators):
        np.maximum(weights, floor, out=weights)
        learner, values, groups = learn(weights, number)
        losses = np.where(used, np.abs(values.take(groups) - targets), 0.0)
        largest = losses.max()
        if largest <= resolution:
            committee.add(learner, 1.0, 0.0, 1.0)
            break
        losses /= largest
        if options.loss == "square":
            losses *= losses
        elif options.loss == "exponential":
            losses = 1 - exp(-losses)
        error = float(exact_sum(weights * losses))
        if error >= 0.5:
            if not committee.learners:  # a median needs one, however poor
                committee.add(learner, 0.0, 1.0, 1.0)
            break
        vote = options.learning_rate * float(log((1 - error) / error))
        weights *= exp(np.maximum(vote * (losses - 1), -LARGEST_EXPONENT))
        normalizer = float(exact_sum(weights))
        weights /= normalizer
        committee.add(learner, vote, error, normalizer)
    return committee


def _start(row_weights: Floats | None, n_rows: int) -> tuple[Floats, Floats]:
    """Return weights that sum to 1, and the least that each may become."""
    weights = np.ones(n_rows) if row_weights is None else row_weights
    floor = np.where(weights > 0, EPSILON, 0.0)
    return np.maximum(weights / float(exact_sum(weights)), floor), floor


def _choices(shares: Floats) -> NDArray[np.bool_]:
    """Mark the class of the greatest share in each group; the first of any that tie."""
    marks: NDArray[np.bool_] = shares.argmax(axis=1)[:, None] == np.arange(shares.shape[1])
    return marks


def _centred(logits: Floats) -> Floats:
    # A running sum fixes the order of the additions.
    return logits - logits.cumsum(axis=1)[:, -1:] / logits.shape[1]
