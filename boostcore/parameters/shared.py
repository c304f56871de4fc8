"""The parameters that several faces take. A face may `replace` a default or a summary."""

from collections.abc import Mapping
from typing import Any

from boostcore.common.limits import MAX_LEVELS
from boostcore.common.messages import show
from boostcore.parameters.constraints import Interactions, Monotone
from boostcore.parameters.declarations import Parameter
from boostcore.parameters.domains import (
    NON_NEGATIVE,
    Callbacks,
    Choice,
    Columns,
    Domain,
    Integer,
    OrNone,
    Seed,
)


class ClassWeights(Domain):
    """A rule, or weights by label, which are read as a list with a dict for each output."""

    rules = Choice("balanced", "balanced_subsample")

    @property
    def annotation(self) -> str:
        return f"{self.rules.annotation} | Mapping[Any, float] | Sequence[Mapping[Any, float]]"

    def read(self, name: str, value: Any) -> str | list[dict[Any, float]]:
        if isinstance(value, str):
            return self.rules.read(name, value)
        tables = [value] if isinstance(value, Mapping) else value
        if not isinstance(tables, list) or not all(isinstance(it, Mapping) for it in tables):
            raise TypeError(self._fault(name, value))
        return [
            {label: NON_NEGATIVE.read(f"{name}[{show(label)}]", table[label]) for label in table}
            for table in tables
        ]

    def __str__(self) -> str:
        return "'balanced', 'balanced_subsample', a dict by label, or a list of one for each output"


CLASS_WEIGHT = Parameter(
    "class_weight",
    OrNone(ClassWeights()),
    None,
    "A factor on the weights of each class. balanced gives all classes the same total weight, and "
    "balanced_subsample does so within each tree's sample.",
)
N_JOBS = Parameter(
    "n_jobs",
    Integer(),
    None,
    "The most threads to use, which never changes the model; None, 0 and -1 mean all that the "
    "process may use, and -2 one fewer.",
    ("nthread",),
)
RANDOM_STATE = Parameter("random_state", Seed(), 0, "The seed of all draws.", ("seed",))
MAX_BIN = Parameter("max_bin", Integer(2, MAX_LEVELS), 256, "The most bins of a numeric feature.")
CALLBACKS = Parameter(
    "callbacks", Callbacks(), None, "Objects that are called before and after each round."
)
CATEGORICAL_FEATURES = Parameter(
    "categorical_features",
    OrNone(Columns()),
    None,
    "Columns of numbers to read as categories. Text and category columns always are.",
)
MONOTONE_CONSTRAINTS = Parameter(
    "monotone_constraints",
    Monotone(),
    None,
    "The features with which every raw score may only rise (1) or only fall (-1).",
)
INTERACTION_CONSTRAINTS = Parameter(
    "interaction_constraints",
    Interactions(),
    None,
    "The groups of features that may meet on the way from a root to a leaf.",
)
