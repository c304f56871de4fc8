"""The rows that a tree is grown on."""

from typing import NamedTuple

import numpy as np

from boostcore.common.types import Floats, Mask
from boostcore.data.training_data import TrainingData
from boostcore.engine.base.sampling import derive_key, sample_rows, uniform
from boostcore.learners.newton import gradient_sampling
from boostcore.learners.newton.settings import OneSideSettings, TreeBoosterSettings
from boostcore.objectives.base import Objective

# In a larger table, the least size among the largest gradients is estimated from this many rows.
RANKED_ROWS = 1 << 16


class SampledRows(NamedTuple):
    """The rows that count, where None is all, and the derivatives that stand for them."""

    active: Mask | None
    gradients: Floats
    hessians: Floats | None


class RowSampler:
    """Draws a share of the ``used_rows``. A draw depends on the key and on its number alone."""

    def __init__(
        self,
        data: TrainingData,
        objective: Objective,
        settings: TreeBoosterSettings,
        key: int,
        used_rows: Mask | None,
    ) -> None:
        self._data, self._settings, self._key, self._used_rows = data, settings, key, used_rows
        self._chances = None
        if settings.class_shares is not None:
            self._chances = np.where(objective.values.ravel() > 0, *settings.class_shares[::-1])
        self.keeps_all = settings.row_share == 1 and self._chances is None

    def draw_evenly(self, number: int) -> Mask | None:
        """Return the rows of a sample that does not depend on the derivatives."""
        if self.keeps_all:
            return self._used_rows
        drawn = self._draw_rows(derive_key(self._key, number // self._settings.rounds_per_sample))
        return drawn if self._used_rows is None else drawn & self._used_rows

    def draw(self, number: int, gradients: Floats, hessians: Floats | None) -> SampledRows:
        """Return a sample. The arguments are left as they are."""
        settings, used_rows, n_rows = self._settings, self._used_rows, gradients.shape[1]
        one_side = settings.one_side
        if one_side is not None and number < one_side.first_round:
            one_side = None
        if one_side is None and (self.keeps_all or not settings.samples_by_gradient):
            return SampledRows(self.draw_evenly(number), gradients, hessians)
        key = derive_key(self._key, number)
        hessians = np.ones(n_rows) if hessians is None else hessians
        measure = gradient_sampling.products if one_side else gradient_sampling.row_sizes
        sizes = measure(gradients, hessians.reshape(-1, n_rows))
        if np.isnan(sizes).any():
            return SampledRows(used_rows, gradients, hessians)  # the builder reports the overflow
        if one_side is None:
            factors = self._factors_by_size(sizes, key)
        else:
            factors = self._one_side_factors(one_side, sizes, key)
        return SampledRows(factors > 0, gradients * factors, hessians * factors)

    def _draw_rows(self, key: int) -> Mask:
        data, share = self._data, self._settings.row_share
        if self._chances is not None:
            return uniform(data.n_rows, key) < self._chances
        if self._settings.samples_queries and data.queries is not None:
            numbers = data.queries.numbers
            return sample_rows(int(numbers.max()) + 1, share, key)[numbers]
        return data.source.draw_rows(share, key)

    def _factors_by_size(self, sizes: Floats, key: int) -> Floats:
        n_used = len(sizes)
        if self._used_rows is not None:
            sizes *= self._used_rows
            n_used = int(np.count_nonzero(self._used_rows))
        threshold = gradient_sampling.sure_size(sizes, self._settings.row_share * n_used)
        return gradient_sampling.draw_factors(sizes, threshold, key)

    def _one_side_factors(self, settings: OneSideSettings, sizes: Floats, key: int) -> Floats:
        used = sizes if self._used_rows is None else sizes[self._used_rows]
        if len(used) > RANKED_ROWS:
            used = used[(uniform(RANKED_ROWS, derive_key(key, 0)) * len(used)).astype(np.intp)]
        n_others = len(used) - max(1, int(len(used) * settings.top_share))
        least_top = np.partition(used, n_others)[n_others]
        chance = min(1.0, max(1, int(len(used) * settings.other_share)) / max(n_others, 1))
        factors = gradient_sampling.one_side_factors(sizes, least_top, chance, key)
        return factors if self._used_rows is None else factors * self._used_rows
