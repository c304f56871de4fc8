"""What a face tells the learner of second-order boosting."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from boostcore.common.types import Floats
from boostcore.engine.base.trees import Trees
from boostcore.engine.grow.settings import EdgeRule, TreeSettings
from boostcore.objectives.metrics.catalogue import Metric
from boostcore.training.custom import LossFunction, MetricFunction


@dataclass(frozen=True)
class DropoutSettings:
    """How DART chooses the trees that a round leaves out.

    Attributes
    ----------
    chance, skip_chance : float
        The chance that a tree is dropped, and that a round drops none at all.
    drops_at_least_one : bool
    follows_weights : bool
        Whether a tree's chance grows with its weight.
    weighs_as_all : bool
        Whether a new tree weighs as much as all dropped trees together, and not as each of them.
    most_dropped : int
        The most trees, or rounds, that are dropped at once. 0 sets no limit.
    drops_rounds : bool
        Whether the trees of a round are dropped together, as in LightGBM.
    new_share : float or None
        A new tree weighs as this many dropped ones. None stands for the learning rate.
    """

    chance: float
    skip_chance: float = 0.0
    drops_at_least_one: bool = False
    follows_weights: bool = False
    weighs_as_all: bool = False
    most_dropped: int = 0
    drops_rounds: bool = False
    new_share: float | None = None


@dataclass(frozen=True)
class OneSideSettings:
    """Gradient-based one-side sampling (GOSS).

    Attributes
    ----------
    top_share, other_share : float
        The share of rows that are kept for their large gradients, and that drawn from the rest.
    first_round : int
        The rounds before it use all rows.
    """

    top_share: float
    other_share: float
    first_round: int = 0


@dataclass(frozen=True)
class TreeBoosterSettings:
    """Rounds of trees.

    Attributes
    ----------
    tree : TreeSettings
        Its leaf width is 1, or the number of outputs for one tree that serves them all. Under its
        ``zeroes_unsplit``, a round without any split is not kept, unless it is the model's first.
    method, max_bin, proposal
        Which thresholds are tried, as `make_builder` describes.
    edge_rule : EdgeRule or None
        Another library's bin edges, for the method "hist".
    gain_floor : float
        A guard against splits on rounding noise. It is scaled down for tiny targets or weights.
    trees_per_output : int
        The number of trees that a round averages.
    row_share : float
        The mean chance that a row takes part in a tree.
    samples_by_gradient : bool
        Whether that chance grows with the row's gradient.
    class_shares : (float, float) or None
        In place of ``row_share``, the chances of a negative and of a positive row.
    samples_queries : bool
        Whether the rows of a query are drawn together.
    rounds_per_sample : int
        The number of rounds that one sample of the rows serves.
    one_side : OneSideSettings or None
    averages_rounds : bool
        Whether every round is grown from the start scores and the model is their mean: a forest.
    positive_weight : float
        The objective's factor on the weights of the positive class, which the bin edges follow.
    dropout : DropoutSettings or None
    """

    tree: TreeSettings
    method: Literal["hist", "exact", "approx"] = "hist"
    max_bin: int = 256
    proposal: Literal["global", "local"] = "global"
    trees_per_output: int = 1
    row_share: float = 1.0
    samples_by_gradient: bool = False
    positive_weight: float = 1.0
    dropout: DropoutSettings | None = None
    edge_rule: EdgeRule | None = None
    gain_floor: float = 1e-6
    samples_queries: bool = False
    class_shares: tuple[float, float] | None = None
    rounds_per_sample: int = 1
    one_side: OneSideSettings | None = None
    averages_rounds: bool = False


@dataclass(frozen=True)
class LinearBoosterSettings:
    """Rounds of coordinate descent.

    Attributes
    ----------
    l1, l2 : float
        The penalties on the coefficients, per unit of the rows' total weight.
    order : {"cyclic", "shuffle", "random", "thrifty", "greedy"}
        The order in which a round moves the coefficients.
    most_moves : int
        The limit on a thrifty or greedy round. 0 allows one move for each coefficient.
    tolerance : float
        Once a round has moved no coefficient by more than this, later rounds do nothing.
    """

    l1: float = 0.0
    l2: float = 0.0
    order: Literal["cyclic", "shuffle", "random", "thrifty", "greedy"] = "cyclic"
    most_moves: int = 0
    tolerance: float = 0.0


@dataclass(frozen=True)
class RefreshSettings:
    """Rounds that grow nothing, but revise the trees of an earlier model, from its first round on.

    Attributes
    ----------
    trees, trees_per_round
        Those of that model, with one value in a leaf.
    stages : tuple of {"refresh", "prune"}
        What happens to each tree, in this order. To refresh is to work out the covers, gains and
        values from the training rows.
    sets_leaves : bool
        Whether that changes the values of the leaves too.
    tree : TreeSettings
        The penalties and limits on a step, and for pruning ``max_depth`` and ``prune_gain``.
    """

    trees: Trees
    trees_per_round: int
    stages: tuple[str, ...]
    sets_leaves: bool
    tree: TreeSettings


BoosterSettings = TreeBoosterSettings | LinearBoosterSettings | RefreshSettings


class StatedParameter(NamedTuple):
    """A face's parameter as a checkpoint stores it."""

    text: str
    is_default: bool


@dataclass(frozen=True)
class NewtonSettings:
    """One fit.

    Attributes
    ----------
    booster : TreeBoosterSettings, LinearBoosterSettings or RefreshSettings
    start : ndarray of shape (outputs,)
        The raw score before the first round.
    learning_rate, seed, threads
    row_seed, feature_seed, dropout_seed : int or None
        Each takes the place of ``seed`` for one kind of draw.
    metrics, custom_metrics : sequence
        What scores the validation sets, in this order.
    custom_loss : callable or None
        It replaces the derivatives of the objective, which still gives the link.
    state_parameters : callable
        It returns, by name, the face's parameters that a job must keep in order to resume.
    """

    booster: BoosterSettings
    start: Floats
    learning_rate: float
    seed: int = 0
    threads: int = 1
    metrics: Sequence[Metric] = ()
    custom_metrics: Sequence[MetricFunction] = ()
    custom_loss: LossFunction | None = None
    state_parameters: Callable[[], Mapping[str, StatedParameter]] = dict
    row_seed: int | None = None
    feature_seed: int | None = None
    dropout_seed: int | None = None
