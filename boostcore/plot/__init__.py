"""Pictures of models. They need matplotlib, which is loaded by the first call.

Each function draws on ``ax``, or on a new figure, and returns the axes.
"""

from boostcore.plot.boundary import decision_boundary
from boostcore.plot.curves import learning_curve
from boostcore.plot.diagram import tree
from boostcore.plot.effects import dependence
from boostcore.plot.features import contributions, importance
from boostcore.plot.reliability import calibration

__all__ = [
    "calibration",
    "contributions",
    "decision_boundary",
    "dependence",
    "importance",
    "learning_curve",
    "tree",
]
