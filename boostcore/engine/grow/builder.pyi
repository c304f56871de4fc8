import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.trees import Trees
from boostcore.engine.grow.finder import Blocks
from boostcore.engine.grow.pending import PendingGradients
from boostcore.engine.grow.settings import TreeSettings
from boostcore.engine.runtime.cluster import Cluster

class TreeBuilder:
    def __init__(
        self, blocks: Blocks, settings: TreeSettings, threads: int, cluster: Cluster | None = ...
    ) -> None: ...
    def grow(
        self,
        gradients: NDArray[np.float64] | None,
        hessians: NDArray[np.float64] | None,
        *,
        count: int = ...,
        key: int = ...,
        first_tree: int = ...,
        labels: NDArray[np.int32] | None = ...,
        active: NDArray[np.bool_] | None = ...,
        scores: NDArray[np.float64] | None = ...,
        leaves: NDArray[np.int32] | None = ...,
        learning_rate: float | None = ...,
        routes_inactive: bool = ...,
        pending: PendingGradients | None = ...,
        rounds: int = ...,
    ) -> Trees: ...
