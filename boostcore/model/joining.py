"""One model of several outputs, from a model for each of them on the same table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.trees import Trees
from boostcore.model.derived import Derived
from boostcore.model.ensemble import Ensemble
from boostcore.model.extracted.extraction import Extraction
from boostcore.model.marginals.distribution import Marginals

# For each feature of one model, its number in the joined one. A last entry keeps -1 as it is.
Numbering = NDArray[np.int32]


def join_outputs(models: Sequence[Ensemble], link: str) -> Ensemble:
    """Return the model whose raw scores are those of these, which have one each."""
    numberings, n_columns = _number_features(models)
    pairs = list(zip(models, numberings, strict=True))
    extractors = tuple(it for own in models if own.extracted for it in own.extracted.extractors)
    smooth = tuple(
        replace(block, first_output=output, columns=numbers[block.columns])
        for output, (model, numbers) in enumerate(pairs)
        for block in model.smooth
    )
    has_offsets = any(it.replaced_score is not None for it in models)
    replaced = np.concatenate([it.replaced_by_offsets() for it in models])
    is_composite = any(it.is_composite for it in models)
    return replace(
        models[0],
        trees=_join_trees(pairs),
        base_score=np.concatenate([it.base_score for it in models]),
        replaced_score=replaced if has_offsets else None,
        link=link,
        extracted=Extraction(extractors) if extractors else None,
        derived=_join_derived([(it.derived, own) for it, own in pairs if it.derived], n_columns),
        smooth=smooth,
        marginals=_join_marginals(pairs) if is_composite else None,
    )


def _number_features(models: Sequence[Ensemble]) -> tuple[list[Numbering], int]:
    """Lay out the table's columns, then all extracted ones, all pairs and all tables' values."""
    n_features, sizes = models[0].n_features, np.zeros((3, len(models)), np.int64)
    for own, model in zip(sizes.T, models, strict=True):
        derived = model.derived or Derived(0)
        own[:] = len(model.extracted or ()), len(derived.pairs), len(derived) - len(derived.pairs)
    ends = n_features + sizes.cumsum().reshape(sizes.shape)
    numberings = [
        np.concatenate([np.arange(n_features), *map(np.arange, end - size, end), [-1]])
        for end, size in zip(ends.T, sizes.T, strict=True)
    ]
    return [it.astype(np.int32) for it in numberings], int(ends[0, -1])


def _join_trees(models: Sequence[tuple[Ensemble, Numbering]]) -> Trees:
    """Return the trees, of which the first are an earlier state of every output."""
    parts = []
    for output, (model, numbers) in enumerate(models):
        nodes = model.trees.nodes.copy()
        nodes["feature"] = numbers[nodes["feature"]]
        parts.append(replace(model.trees, nodes=nodes, outputs=model.trees.outputs + output))
    places = np.concatenate([np.arange(1, len(it) + 1) / max(len(it), 1) for it in parts])
    return Trees.join(parts).take(np.argsort(places, kind="stable"))


def _join_derived(parts: Sequence[tuple[Derived, Numbering]], n_columns: int) -> Derived | None:
    if not parts:
        return None
    pairs = [np.column_stack([it.pairs[:, 0], own[it.pairs[:, 1:]]]) for it, own in parts]
    factors = np.concatenate([it.pair_factors for it, _ in parts])
    if not (tables := [it for it, _ in parts if len(it.table_columns)]):
        return Derived(n_columns, np.vstack(pairs), factors)
    if any(not np.array_equal(it.table_defaults, tables[0].table_defaults) for it in tables):
        raise ValueError("models can only be joined if their tables have the same defaults")
    return Derived(
        n_columns,
        np.vstack(pairs),
        factors,
        np.vstack([own[it.table_columns] for it, own in parts]),
        np.concatenate([[0], *(np.diff(it.table_starts) for it in tables)]).cumsum(),
        np.concatenate([it.table_keys for it in tables]),
        np.vstack([it.table_values for it in tables]),
        tables[0].table_defaults,
    )


def _join_marginals(models: Sequence[tuple[Ensemble, Numbering]]) -> Marginals:
    """Return each column's first stored marginal, or else an estimate from the covers."""
    stored_first = sorted(models, key=lambda it: it[0].marginals is None)
    parts = [(model.known_marginals(), numbers) for model, numbers in stored_first]
    strata: dict[int, Any] = {}
    correlations: dict[Any, float] = {}
    for marginals, numbers in reversed(parts):
        columns = numbers[marginals.marginal_columns].repeat(marginals.marginal_counts)
        values = marginals.marginal_values.repeat(marginals.marginal_counts)
        strata |= {it: values[columns == it] for it in np.unique(columns).tolist()}
        pairs = map(tuple, numbers[marginals.correlated_columns].tolist())
        correlations |= dict(zip(pairs, marginals.correlations.tolist(), strict=True))
    return Marginals.of(strata, correlations)
