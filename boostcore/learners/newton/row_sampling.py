"""The rows that a tree is grown on."""

from typing import NamedTuple

import numpy as np

from boostcore.common.types import Floats, Mask
from boostcore.data.source import Source
from boostcore.engine.base.sampling import derive_key
from boostcore.learners.newton import gradient_sampling
from boostcore.learners.newton.settings import TreeBoosterSettings


class SampledRows(NamedTuple):
    """The rows that count, where None is all, and the derivatives that stand for them."""

    active: Mask | None
    gradients: Floats
    hessians: Floats | None


class RowSampler:
    """Draws a share of the ``used_rows``. A draw depends on the key and on its number alone."""

    def __init__(
        self, source: Source, settings: TreeBoosterSettings, key: int, used_rows: Mask | None
    ) -> None:
        self._source, self._key, self._used_rows = source, key, used_rows
        self._share, self._by_gradient = settings.row_share, settings.samples_by_gradient

    def draw(self, number: int, gradients: Floats, hessians: Floats | None) -> SampledRows:
        """Return a sample. The arguments are left as they are."""
        used_rows, n_rows = self._used_rows, gradients.shape[1]
        if self._share == 1:
            return SampledRows(used_rows, gradients, hessians)
        key = derive_key(self._key, number)
        if not self._by_gradient:
            drawn = self._source.draw_rows(self._share, key)
            return SampledRows(
                drawn if used_rows is None else drawn & used_rows, gradients, hessians
            )
        hessians = np.ones(n_rows) if hessians is None else hessians
        sizes = gradient_sampling.row_sizes(gradients, hessians.reshape(-1, n_rows))
        if np.isnan(sizes).any():
            return SampledRows(used_rows, gradients, hessians)  # the builder reports the overflow
        n_used = n_rows
        if used_rows is not None:
            sizes *= used_rows
            n_used = int(np.count_nonzero(used_rows))
        threshold = gradient_sampling.sure_size(sizes, self._share * n_used)
        factors = gradient_sampling.draw_factors(sizes, threshold, key)
        return SampledRows(factors > 0, gradients * factors, hessians * factors)
