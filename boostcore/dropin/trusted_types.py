"""The types that skops loads without being told to trust them. MLflow saves models through skops.

A program names the types that it trusts, and an unchanged one cannot name ours. A `Model` holds no
code and is checked in full as it is read, so under the alias it is trusted by default.
"""

from types import ModuleType

from boostcore.dropin.ensembles import ORIGINALS

NAME = "skops.io._trusted_types"
OWN_TYPES = ("boostcore.model.model.Model",)


def extend(module: ModuleType) -> None:
    """Add our types to skops' list of scikit-learn's estimators, and keep both kinds of those."""
    from sklearn import ensemble

    kinds = [*ORIGINALS.values(), *(getattr(ensemble, name) for name in ORIGINALS)]
    names = [*OWN_TYPES, *(f"{kind.__module__}.{kind.__name__}" for kind in kinds)]
    listed = getattr(module, "SKLEARN_ESTIMATOR_TYPE_NAMES", [])
    listed += [name for name in names if name not in listed]
