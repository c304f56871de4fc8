"""Pictures of models. They need matplotlib, which is loaded by the first call.

Each function draws on ``ax``, or on a new figure, and returns the axes.
"""

from boostcore.plot.boundary import decision_boundary

__all__ = ["decision_boundary"]
