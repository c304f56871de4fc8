"""One `Model` from the members of a blend."""

from collections.abc import Sequence

from boostcore.boosting.automatic.features import Features
from boostcore.data.schema import Schema
from boostcore.engine.trees import Trees
from boostcore.model.model import Model
from boostcore.objectives.objective import Floats, Objective


def assemble(
    schema: Schema,
    features: Features,
    objective: Objective,
    base_score: Floats,
    members: Sequence[tuple[float, Sequence[Trees]]],
) -> Model:
    """Return the sum of the members. Each is a factor and its trees, which are scaled in place."""
    placed = []
    for factor, trees in members:
        for number, tree in enumerate(trees, 1):
            tree.values[...] *= factor
            placed.append((number / len(trees), tree))
    # Interleaved, so that the first trees of the model are an earlier state of the whole blend.
    placed.sort(key=lambda it: it[0])
    return Model(
        schema=schema,
        trees=Trees.join([tree for _, tree in placed]),
        base_score=base_score,
        link=objective.link,
        objective=objective.name,
        trees_per_round=1,
        classes=objective.classes,
        derived=features.derived if len(features.derived) else None,
    )
