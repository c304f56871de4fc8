"""Pictures of models. They need matplotlib, which is loaded by the first call.

Each function draws on ``ax``, or on a new figure, and returns the axes.
"""

from boostcore.plot.boundary import decision_boundary
from boostcore.plot.curves import learning_curve
from boostcore.plot.diagram import tree
from boostcore.plot.features import contributions, importance

__all__ = ["contributions", "decision_boundary", "importance", "learning_curve", "tree"]
