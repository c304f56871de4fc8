"""The choice of the column blocks that a tree method reads."""

from boostcore.data.dataset import Dataset
from boostcore.engine.binned import BinnedBlocks
from boostcore.engine.edges import find_edges
from boostcore.engine.finder import Blocks
from boostcore.engine.settings import Convention


def blocks_for(
    dataset: Dataset, tree_method: str, max_bin: int, convention: Convention, threads: int
) -> Blocks:
    """Return the dataset's blocks for this method, built now or kept from an earlier fit."""

    def build() -> Blocks:
        columns = dataset._matrix.by_columns()
        counts = dataset._schema.category_counts
        edges = find_edges(columns, dataset._weights, counts, max_bin, convention, threads)
        return BinnedBlocks(columns, *edges, counts, threads)

    method = "hist" if tree_method == "auto" else tree_method
    # The layout is planned for a number of threads, though the trees do not depend on it.
    return dataset._blocks((method, max_bin, convention, threads), build)
