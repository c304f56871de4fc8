"""The objectives by name. Listing a class here makes it available everywhere."""

from boostcore.objectives.base import Objective
from boostcore.objectives.losses.hinge import Hinge
from boostcore.objectives.losses.log_link import Gamma, Poisson, Tweedie
from boostcore.objectives.losses.logistic import Logistic
from boostcore.objectives.losses.quantiles import AbsoluteError, Quantiles
from boostcore.objectives.losses.ranking import LambdaRank
from boostcore.objectives.losses.softmax import Softmax
from boostcore.objectives.losses.squared_error import PseudoHuber, SquaredError, SquaredLogError
from boostcore.objectives.losses.survival import Cox, FailureTime

_CLASSES: tuple[type[Objective], ...] = (
    SquaredError,
    SquaredLogError,
    PseudoHuber,
    AbsoluteError,
    Quantiles,
    Poisson,
    Gamma,
    Tweedie,
    Cox,
    FailureTime,
    Logistic,
    Hinge,
    Softmax,
    LambdaRank,
)

OBJECTIVES = {name: objective for objective in _CLASSES for name in objective.names}
# The parameters that only some objectives take.
OPTIONS = tuple(dict.fromkeys(option for objective in _CLASSES for option in objective.options))
