"""The parameters that belong to one objective, under XGBoost's names and with its defaults."""

from typing import Any

from boostcore.parameters.declarations import Parameter
from boostcore.parameters.domains import Between, Choice, Flag, Integer, Numbers, Positive


class Levels(Numbers):
    """One quantile or several, read as a tuple."""

    def read(self, name: str, value: Any) -> tuple[float, ...]:
        levels = super().read(name, value)
        if not all(0 <= level <= 1 for level in levels):
            raise ValueError(self._fault(name, value))
        return levels

    def __str__(self) -> str:
        return "a number in [0, 1] or a list of them"


class VariancePower(Between):
    """From Poisson's power up to, but without, the gamma distribution's."""

    def read(self, name: str, value: Any) -> float:
        power = super().read(name, value)
        if power == self.most:
            raise ValueError(self._fault(name, value) + " For a power of 2, use reg:gamma.")
        return power

    def __str__(self) -> str:
        return f"a number in [{self.least}, {self.most})"


REGRESSION = (
    Parameter(
        "quantile_alpha",
        Levels(),
        None,
        "The quantiles that reg:quantileerror predicts, in ascending order.",
    ),
    Parameter(
        "huber_slope",
        Positive(),
        1.0,
        "The error at which reg:pseudohubererror turns from squared to linear.",
    ),
    Parameter(
        "tweedie_variance_power",
        VariancePower(1, 2),
        1.5,
        "Under reg:tweedie, the power of the mean to which the variance is proportional.",
    ),
    Parameter(
        "aft_loss_distribution",
        Choice("normal", "logistic", "extreme"),
        "normal",
        "Under survival:aft, the distribution of the noise in the logarithm of the time.",
    ),
    Parameter("aft_loss_distribution_scale", Positive(), 1.0, "The scale of that noise."),
)

RANKING = (
    Parameter(
        "lambdarank_pair_method",
        Choice("topk", "mean"),
        "topk",
        "Whether a rank: objective pairs the top rows of a query with all its rows, or each row "
        "with random rows of another relevance.",
    ),
    Parameter(
        "lambdarank_num_pair_per_sample",
        Integer(1),
        None,
        "The number of top rows under topk, by default 32, or of each row's draws under mean, by "
        "default 1.",
    ),
    Parameter(
        "lambdarank_normalization",
        Flag(),
        True,
        "Whether to damp the gradients of a query with many pairs.",
    ),
    Parameter(
        "lambdarank_score_normalization",
        Flag(),
        True,
        "Whether to divide a pair's weight by the gap between its scores.",
    ),
    Parameter(
        "ndcg_exp_gain", Flag(), True, "Whether NDCG's gain is 2**relevance - 1, or the relevance."
    ),
)
