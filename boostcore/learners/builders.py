"""From the name of a tree method to the column blocks that it reads, and their builder."""

from dataclasses import replace
from functools import partial

from boostcore.common.types import Floats
from boostcore.data.training_data import TrainingData
from boostcore.engine.approx.builder import ApproximateBuilder
from boostcore.engine.approx.sketch import Sketch
from boostcore.engine.base.checksum import checksum_values
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.edges.bin_edges import LibraryEdges, find_library_edges
from boostcore.engine.exact.blocks import RankedBlocks, SortedBlocks
from boostcore.engine.grow.builder import TreeBuilder
from boostcore.engine.grow.settings import EdgeRule, TreeSettings
from boostcore.engine.hist.blocks import BinnedBlocks

# Where a node draws at most one feature in this many, the others are not kept in order for it.
FEW_FEATURES = 3

Builder = TreeBuilder | ApproximateBuilder


def make_builder(
    data: TrainingData,
    settings: TreeSettings,
    threads: int,
    tree_method: str,
    max_bin: int = 256,
    proposal: str = "global",
    weights: Floats | None = None,
    edge_rule: EdgeRule | None = None,
) -> Builder:
    """Return what grows this method's trees. Its blocks are built now or kept from an earlier fit.

    ``tree_method`` is "exact", "approx" or "hist", and ``proposal`` "global" or "local".
    ``weights`` are for bin edges to follow, where those of classes make them differ from the
    data's own. With ``edge_rule``, "hist" has another library's bins.
    """
    counts = data.schema.category_counts
    if tree_method == "approx" and proposal == "global":
        sketch = data.blocks("sketch", lambda: Sketch(data.matrix, counts, threads))
        return ApproximateBuilder(data.matrix, sketch, counts, max_bin, settings, threads)
    if tree_method in ("exact", "approx"):
        few = 0 < settings.features_per_node * FEW_FEATURES <= data.n_features
        few &= not settings.feature_weights
        kind = RankedBlocks if few else SortedBlocks
        blocks = data.blocks(kind, lambda: kind(data.matrix, counts, threads))
        candidates = max_bin if tree_method == "approx" else 0
        return TreeBuilder(blocks, replace(settings, node_candidates=candidates), threads)

    if edge_rule is not None:
        bin_rows = partial(_bin_by_rule, data, max_bin, edge_rule, threads)
        return TreeBuilder(data.blocks((max_bin, edge_rule, threads), bin_rows), settings, threads)

    # The layout is planned for a number of threads, though the trees do not depend on it.
    layout = (max_bin, settings.threshold_placement, threads)
    weights = data.weights if weights is None else weights
    is_own = weights is None or weights is data.weights
    key = (*layout, None if is_own else checksum_values(Matrix([weights])))
    binned = data.blocks(key, lambda: data.source.bin(*layout, weights))
    return TreeBuilder(binned, settings, threads, data.source.cluster)


def library_edges(
    data: TrainingData, max_bin: int, rule: EdgeRule, threads: int, columns: Matrix | None = None
) -> LibraryEdges:
    """Return the bin edges under a library's rule, from the rows that give them.

    ``columns`` is the data's matrix by columns, if that is at hand.
    """
    if data.edges_from is not None:
        return library_edges(data.edges_from, max_bin, rule, threads)
    matrix = data.matrix if columns is None else columns
    others = data.weights, data.schema.category_counts, max_bin, rule, threads
    return data.blocks(("edges", max_bin, rule), lambda: find_library_edges(matrix, *others))


def _bin_by_rule(data: TrainingData, max_bin: int, rule: EdgeRule, threads: int) -> BinnedBlocks:
    columns, counts = data.matrix.by_columns(), data.schema.category_counts
    found = library_edges(data, max_bin, rule, threads, columns)
    has_missing = found.has_missing
    if data.edges_from is not None:  # These rows may lack values where the others do not.
        own = find_library_edges(columns, data.weights, counts, max_bin, rule, threads)
        has_missing = has_missing | own.has_missing
    edges = found.edges, found.starts, has_missing
    return BinnedBlocks(columns, *edges, counts, threads, is_rare=found.is_rare)
