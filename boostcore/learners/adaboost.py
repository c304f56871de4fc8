"""AdaBoost: each round fits a weak learner, with more weight on the rows that others got wrong.

Freund and Schapire, "A Decision-Theoretic Generalization of On-Line Learning", 1997 (classic);
Zhu, Zou, Rosset and Hastie, "Multi-class AdaBoost", 2009 (SAMME and SAMME.R);
Drucker, "Improving Regressors using Boosting Techniques", 1997 (AdaBoost.R2).

A weak learner sorts the rows into groups, such as a tree's leaves, and predicts one thing for each.
The three classifiers differ only in how a group's class shares become logits that sum to 0. In all
of them a row's weight is then multiplied by exp(-logit of its own class) and divided by the total.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boostcore.common.lazy import cached_property
from boostcore.common.types import Floats, Mask
from boostcore.data.schema import Schema
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.exact_sum import class_shares, exact_sum
from boostcore.engine.base.sampling import derive_key
from boostcore.engine.base.trees import Trees
from boostcore.learners import FEATURE_DRAWS, ROW_DRAWS, cart
from boostcore.learners.bootstrap import count_draws
from boostcore.learners.leaf_tallies import LeafTallies
from boostcore.model.ensemble import Ensemble
from boostcore.objectives.base import Targets
from boostcore.objectives.kernels.gradients import exp, log
from boostcore.training.loop import Learner, RoundScores

# The least weight of a row that counts, and the least probability.
EPSILON = 2.0**-52
# An error this close to that of guessing differs from it by rounding alone.
CHANCE_SLACK = 1e-12
LARGEST_EXPONENT = 600.0


@dataclass(frozen=True)
class AdaBoostSettings:
    """One fit of AdaBoost."""

    algorithm: Literal["SAMME", "SAMME.R", "classic", "R2"]
    loss: Literal["linear", "square", "exponential"]  # How R2 weighs a residual.
    seed: int
    trees: cart.CartSettings | None  # None if the weak learners are not the engine's trees.


class FittedRound(NamedTuple):
    """A fitted weak learner, each group's class shares or value, and each row's group."""

    learner: Any
    outputs: Floats
    groups: NDArray[np.integer[Any]]


# It fits a weak learner, given the rows' weights and the number of the round.
FitRound = Callable[[Floats, int], FittedRound]


@dataclass
class FittedRounds:
    """The weak learners that were kept, with each one's vote, error and total of new weights."""

    learners: list[Any] = field(default_factory=list)
    votes: list[float] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    normalizers: list[float] = field(default_factory=list)
    # For each tree of classes, the shares in its nodes, whose place the votes have taken.
    shares: list[Floats] = field(default_factory=list)

    def add(self, learner: Any, vote: float, error: float, normalizer: float) -> None:
        """Keep a weak learner."""
        self.learners.append(learner)
        self.votes.append(vote)
        self.errors.append(error)
        self.normalizers.append(normalizer)


class AdaBoostLearner(Learner):
    """Fits weak learners, which it keeps in ``rounds``, until one is perfect or of no use.

    The model holds only those that are `Trees`. A face must ask any others for their predictions.
    """

    def __init__(
        self, settings: AdaBoostSettings, schema: Schema, targets: Targets, fit_round: FitRound
    ) -> None:
        self._settings, self._schema, self._targets = settings, schema, targets
        self._fit_round, self._goes_on, self.rounds = fit_round, True, FittedRounds()
        weights = np.ones(len(targets.values)) if targets.weights is None else targets.weights
        self._floor = np.where(weights > 0, EPSILON, 0.0)
        self._weights = weights / float(exact_sum(weights))

    def step(self, number: int, rate: float) -> RoundScores | None:
        if self._goes_on:
            np.maximum(self._weights, self._floor, out=self._weights)
            self._goes_on = self._reweigh(self._fit_round(self._weights, number), rate)
        return {} if len(self.rounds.learners) > number else None

    @abstractmethod
    def _reweigh(self, fitted: FittedRound, rate: float) -> bool:
        """Keep the weak learner if it is of use, update the weights, and tell whether to go on."""

    def _assemble(self, **parts: Any) -> Ensemble:
        kept = [it for it in self.rounds.learners if isinstance(it, Trees)]
        trees = Trees.join(kept) if kept else Trees.empty()
        name = f"adaboost:{self._settings.algorithm}"
        return Ensemble(
            schema=self._schema, trees=trees, objective=name, trees_per_round=1, **parts
        )


class SammeLearner(AdaBoostLearner):
    """SAMME, SAMME.R or the classic algorithm. Without a round, the model is the class prior."""

    def latest(self) -> Ensemble:
        algorithm, targets, classes = self._settings.algorithm, self._targets, self._targets.classes
        assert classes is not None
        start = np.zeros((1, len(classes)))
        if not self.rounds.learners:
            start = _centred_logs(class_shares(targets.values, targets.weights, len(classes))[None])
        binary_link = "half_logit" if algorithm == "classic" else "logistic"
        link = binary_link if len(classes) == 2 else "softmax"
        return self._assemble(base_score=as_scores(algorithm, start)[0], link=link, classes=classes)

    @cached_property
    def _codes(self) -> NDArray[np.intp]:
        return self._targets.values.astype(np.intp)

    def _reweigh(self, fitted: FittedRound, rate: float) -> bool:
        learner, shares, groups = fitted
        algorithm, n_classes = self._settings.algorithm, shares.shape[1]
        # Rows of the same group and class are treated alike, so their weights are summed first.
        pairs = groups.astype(np.intp)
        pairs *= n_classes
        pairs += self._codes
        masses = np.bincount(pairs, self._weights, shares.size).astype(np.float64, copy=False)
        total, choices = exact_sum(masses), _choices(shares)
        error = float(exact_sum(masses[~choices.ravel()]) / total)
        if error >= 1 - 1 / n_classes - CHANCE_SLACK:
            return False
        if algorithm == "SAMME.R":
            vote = 1.0
        else:
            vote = 1.0 if error == 0 else rate * float(log((1 - error) / error * (n_classes - 1)))
            vote /= 2 if algorithm == "classic" else 1
        logits = class_logits(algorithm, rate, vote, shares, choices)
        factors = exp(np.minimum(np.maximum(-logits.ravel(), -LARGEST_EXPONENT), LARGEST_EXPONENT))
        new_total = exact_sum(masses * factors)
        if isinstance(learner, Trees):
            learner = replace(learner, values=as_scores(algorithm, logits))
            self.rounds.shares.append(shares)
        self.rounds.add(learner, vote, error, float(new_total / total))
        if error > 0:
            # A pair without rows may have a factor that is too large to divide.
            self._weights *= (np.where(masses > 0, factors, 0.0) / float(new_total)).take(pairs)
        return error > 0


class R2Learner(AdaBoostLearner):
    """AdaBoost.R2, whose model is the weighted median of the weak learners."""

    def __init__(
        self,
        settings: AdaBoostSettings,
        schema: Schema,
        targets: Targets,
        fit_round: FitRound,
        origin: float = 0.0,
    ) -> None:
        """Take targets from which ``origin`` has been subtracted."""
        super().__init__(settings, schema, targets, fit_round)
        self._origin, self._unused, self._rounding = origin, np.flatnonzero(self._floor == 0), 0.0
        if settings.trees is not None:
            # A leaf is as exact as a float, and as the engine's fixed-point sums of all the rows.
            sizes = np.abs(targets.values)
            self._rounding = sizes.max() * 2.0**-50 + float(exact_sum(sizes) / 2**58)

    def latest(self) -> Ensemble:
        start = np.array([self._origin])
        votes = np.array([] if self._settings.trees is None else self.rounds.votes)
        return self._assemble(base_score=start, link="identity", tree_weights=votes)

    def _reweigh(self, fitted: FittedRound, rate: float) -> bool:
        learner, values, groups = fitted
        losses = np.abs(values.take(groups) - self._targets.values)
        losses[self._unused] = 0.0
        largest = losses.max()
        if largest <= self._rounding:
            self.rounds.add(learner, 1.0, 0.0, 1.0)
            return False
        losses /= largest
        if self._settings.loss == "square":
            losses *= losses
        elif self._settings.loss == "exponential":
            losses = 1 - exp(-losses)
        error = float(exact_sum(self._weights * losses))
        if error >= 0.5:
            if not self.rounds.learners:  # A median needs one value, however poor.
                self.rounds.add(learner, 0.0, 1.0, 1.0)
            return False
        vote = rate * float(log((1 - error) / error))
        losses -= 1
        losses *= vote
        self._weights *= exp(losses if vote < LARGEST_EXPONENT else losses.clip(-LARGEST_EXPONENT))
        normalizer = float(exact_sum(self._weights))
        self._weights /= normalizer
        self.rounds.add(learner, vote, error, normalizer)
        return True


def class_trees(
    settings: AdaBoostSettings,
    data: TrainingData,
    target: cart.TreeTarget,
    factors: Floats | None,
    tallies: LeafTallies,
) -> FitRound:
    """Return what fits a classification tree to a round's weights, times any ``factors``."""
    assert settings.trees is not None
    builder, leaves = settings.trees.builder(data, 1.0, target), np.empty(data.n_rows, np.int32)

    def fit_round(weights: Floats, number: int) -> FittedRound:
        if factors is not None:
            weights = cart.rescaled(weights * factors, 1.0)
        tree = cart.grow_trees(
            builder, tallies, target, weights[None], settings.seed, number, leaves
        )
        shares = (1 + tree.values) / 2 if target.criterion == "error" else tree.values
        if target.width == 1:
            shares = np.concatenate([1 - shares, shares], axis=1)
        return FittedRound(tree, shares, leaves)

    return fit_round


def number_trees(
    settings: AdaBoostSettings, data: TrainingData, target: cart.TreeTarget, tallies: LeafTallies
) -> FitRound:
    """Return what fits a regression tree to a sample that is drawn by a round's weights."""
    assert settings.trees is not None
    n_draws, leaves = cart.count_used(data), np.empty(data.n_rows, np.int32)
    row_key, feature_key = (derive_key(settings.seed, it) for it in (ROW_DRAWS, FEATURE_DRAWS))
    builder = settings.trees.builder(data, n_draws, target)
    factors = None if data.weights is None else cart.split_weights(data.weights)[1]

    def fit_round(weights: Floats, number: int) -> FittedRound:
        chances = weights if factors is None else weights / factors
        counts = count_draws(len(weights), chances, n_draws, derive_key(row_key, number))
        if factors is not None:
            counts = cart.rescaled(counts * factors, n_draws)
        tree = cart.grow_trees(builder, tallies, target, counts[None], feature_key, number, leaves)
        return FittedRound(tree, tree.values[:, 0], leaves)

    return fit_round


def class_logits(
    algorithm: str, rate: float, vote: float, shares: Floats, choices: Mask | None = None
) -> Floats:
    """Return what a weak learner adds to each class's logit, for each of its groups.

    ``choices`` marks each group's greatest share, if the caller has that at hand.
    """
    if algorithm == "SAMME.R":
        return rate * _centred_logs(shares)
    choices = _choices(shares) if choices is None else choices
    return (choices - 1 / shares.shape[1]) * (2 * vote if algorithm == "classic" else vote)


def as_scores(algorithm: str, logits: Floats) -> Floats:
    """Return a model's raw scores: for two classes the log odds, or half of them if classic."""
    if logits.shape[1] > 2:
        return logits
    return (logits[:, 1:] - logits[:, :1]) / (2 if algorithm == "classic" else 1)


def _choices(shares: Floats) -> Mask:
    """Mark the class of the greatest share in each group; the first of any that tie."""
    marks: Mask = shares.argmax(axis=1)[:, None] == np.arange(shares.shape[1])
    return marks


def _centred_logs(shares: Floats) -> Floats:
    logits = log(np.maximum(shares, EPSILON))
    # A running sum fixes the order of the additions.
    return logits - logits.cumsum(axis=1)[:, -1:] / logits.shape[1]
