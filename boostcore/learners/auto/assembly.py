"""One `Model` from the members of a blend."""

from collections.abc import Sequence

from boostcore.common.types import Floats
from boostcore.data.schema import Schema
from boostcore.engine.base.trees import Trees
from boostcore.learners.auto.features import Features
from boostcore.learners.auto.folds import weights_of
from boostcore.model.ensemble import Ensemble
from boostcore.model.marginals.from_rows import summarise
from boostcore.objectives.base import Objective


def assemble(
    schema: Schema,
    features: Features,
    objective: Objective,
    base_score: Floats,
    members: Sequence[tuple[float, Sequence[Trees]]],
) -> Ensemble:
    """Return the sum of the members. Each is a factor and its trees, which are scaled in place."""
    placed = []
    for factor, trees in members:
        for number, tree in enumerate(trees, 1):
            tree.values[...] *= factor
            tree.nodes["gain"] *= factor  # so that a member is as important as its part in the sum
            placed.append((number / len(trees), tree))
    # Interleaved, so that the first trees of the model are an earlier state of the whole blend.
    placed.sort(key=lambda it: it[0])
    joined = Trees.join([tree for _, tree in placed])
    derived, marginals, rows = None, None, features.rows
    if len(features.derived):
        derived, weights = features.derived, weights_of(rows.training)
        marginals = summarise(rows.matrix, weights, rows.category_counts, joined, derived)
    return Ensemble(
        schema=schema,
        trees=joined,
        base_score=base_score,
        link=objective.link,
        objective=objective.name,
        trees_per_round=1,
        classes=objective.classes,
        derived=derived,
        marginals=marginals,
    )
