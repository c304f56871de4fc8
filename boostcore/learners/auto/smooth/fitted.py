"""What the training of a smooth member gives."""

from collections.abc import Callable
from typing import NamedTuple

from boostcore.common.types import Floats
from boostcore.learners.side_by_side import Steps


class Weights(NamedTuple):
    """The parts of a `Smooth` on a `Basis`, on the scale of a `Problem`.

    Attributes
    ----------
    constant : ndarray of shape (outputs,)
    splines : ndarray of shape (knots, outputs)
    angles : ndarray of shape (knots + 1, units)
        The last line holds the phases.
    amplitudes : ndarray of shape (outputs, units)
    """

    constant: Floats
    splines: Floats
    angles: Floats
    amplitudes: Floats


class Fitted(NamedTuple):
    """What the folds learnt for their held-out rows, and the work that gives the final weights.

    That work is only done for a member that gets a share of the blend. It may use so many threads.
    """

    held_out: Floats
    finish: Callable[[int], Steps[Weights]]
