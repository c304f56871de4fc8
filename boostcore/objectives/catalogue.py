"""The objectives by name. Listing a class here makes it available everywhere."""

from boostcore.objectives.log_link import Gamma, Poisson, Tweedie
from boostcore.objectives.logistic import Logistic
from boostcore.objectives.objective import Objective
from boostcore.objectives.quantiles import AbsoluteError, Quantiles
from boostcore.objectives.ranking import LambdaRank
from boostcore.objectives.softmax import Softmax
from boostcore.objectives.squared_error import PseudoHuber, SquaredError, SquaredLogError
from boostcore.objectives.survival import Cox, FailureTime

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
    Softmax,
    LambdaRank,
)

OBJECTIVES = {name: objective for objective in _CLASSES for name in objective.names}
# The parameters that only some objectives take.
OPTIONS = tuple(dict.fromkeys(option for objective in _CLASSES for option in objective.options))
