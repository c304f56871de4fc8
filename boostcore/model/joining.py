"""One model of several outputs, from a model for each of them on the same table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.engine.base.trees import Trees
from boostcore.model import container
from boostcore.model.derived import Derived
from boostcore.model.ensemble import Ensemble
from boostcore.model.extracted.base import Extractor
from boostcore.model.extracted.extraction import Extraction
from boostcore.model.marginals.distribution import Marginals

# For each feature of one model, its number in the joined one. A last entry keeps -1 as it is.
Numbering = NDArray[np.int32]


def join_outputs(models: Sequence[Ensemble], link: str) -> Ensemble:
    """Return the model whose raw scores are those of these, which have one each."""
    extractors, columns, n_columns = _join_extractors(models)
    pairs = list(zip(models, _number_features(models, columns, n_columns), strict=True))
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


def joined_columns(models: Sequence[Ensemble]) -> list[list[int]]:
    """Return where `join_outputs` puts each model's columns, its extracted numbers included."""
    return _join_extractors(models)[1]


def _join_extractors(
    models: Sequence[Ensemble],
) -> tuple[tuple[Extractor, ...], list[list[int]], int]:
    """Return the distinct extractors, the joined columns of each model, and the number of all."""
    n_columns = models[0].n_features
    by_model = [list(range(n_columns)) for _ in models]
    distinct: dict[bytes, tuple[Extractor, range]] = {}
    for model, columns in zip(models, by_model, strict=True):
        for extractor in model.extracted.extractors if model.extracted else ():
            fields, arrays = extractor.to_state()
            key = container.pack(fields | {extractor.kind: extractor.column}, arrays)
            if key not in distinct:
                start, n_columns = n_columns, n_columns + len(extractor.labels(""))
                distinct[key] = extractor, range(start, n_columns)
            columns += distinct[key][1]
    return tuple(it for it, _ in distinct.values()), by_model, n_columns


def _number_features(
    models: Sequence[Ensemble], columns: list[list[int]], n_columns: int
) -> list[Numbering]:
    """Lay out the columns, then all pairs, and then all tables' values."""
    derived = [it.derived or Derived(0) for it in models]
    sizes = np.transpose([(len(it.pairs), len(it) - len(it.pairs)) for it in derived])
    ends = n_columns + sizes.cumsum().reshape(sizes.shape)
    return [
        np.concatenate([own, *map(np.arange, end - size, end), [-1]]).astype(np.int32)
        for own, end, size in zip(columns, ends.T, sizes.T, strict=True)
    ]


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
