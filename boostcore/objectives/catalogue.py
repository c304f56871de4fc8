"""The objectives by name. Listing a class here makes it available everywhere."""

from boostcore.objectives.logistic import Logistic
from boostcore.objectives.objective import Objective
from boostcore.objectives.softmax import Softmax
from boostcore.objectives.squared_error import SquaredError

_CLASSES: tuple[type[Objective], ...] = (SquaredError, Logistic, Softmax)

OBJECTIVES = {name: objective for objective in _CLASSES for name in objective.names}
# The parameters that only some objectives take.
OPTIONS = tuple(dict.fromkeys(option for objective in _CLASSES for option in objective.options))
