"""How well predicted hazards and times fit censored times."""

import math

import numpy as np

from boostcore.common.types import Floats
from boostcore.objectives.kernels import gradients
from boostcore.objectives.kernels.survival import Distribution, failure_time_losses

LARGEST_LOSS = -math.log(1e-12)  # XGBoost's floor on a row's likelihood


def log_bounds(bounds: Floats) -> Floats:
    """Turn bounds of shape (rows, 2) into logarithms of shape (2, rows), infinite at open ends."""
    logarithms = gradients.log(bounds.T)
    logarithms[bounds.T == 0] = -np.inf
    logarithms[np.isinf(bounds.T)] = np.inf
    return logarithms


def cox_loss(labels: Floats, hazards: Floats, weights: Floats | None) -> float:
    """Return Breslow's negative log partial likelihood per event."""
    masses = np.ones(len(labels)) if weights is None else weights
    moments = np.unique(np.abs(labels), return_inverse=True)[1]
    at_risk = np.bincount(moments, masses * hazards)[::-1].cumsum()[::-1]
    events = labels > 0
    losses = np.log(at_risk[moments[events]] / hazards[events])
    return float((losses * masses[events]).sum() / masses[events].sum())


def failure_time_loss(
    bounds: Floats,
    times: Floats,
    weights: Floats | None,
    aft_loss_distribution: str = "normal",
    aft_loss_distribution_scale: float = 1.0,
) -> float:
    """Return the mean negative log likelihood of the intervals."""
    noise = Distribution[aft_loss_distribution.upper()], aft_loss_distribution_scale
    losses = failure_time_losses(gradients.log(times), log_bounds(bounds), *noise)
    return float(np.average(np.minimum(losses, LARGEST_LOSS), weights=weights))


def interval_accuracy(bounds: Floats, times: Floats, weights: Floats | None) -> float:
    """Return the share of the predicted times that lie in their intervals."""
    return float(np.average((bounds[:, 0] <= times) & (times <= bounds[:, 1]), weights=weights))
