"""XGBoost's ``updater`` and ``process_type``, which choose a tree method or revise old trees."""

from typing import Any, NamedTuple

from boostcore.common.messages import show
from boostcore.parameters.domains import Choice

# The tree method that each of XGBoost's updaters carries out.
TREE_METHODS = {
    "grow_colmaker": "exact",
    "grow_histmaker": "approx",
    "grow_gpu_approx": "approx",
    "grow_quantile_histmaker": "hist",
    "grow_fast_histmaker": "hist",
    "grow_gpu_hist": "hist",
}
REVISERS = ("refresh", "prune")


class Revision(NamedTuple):
    """The updaters that each old tree passes through, and whether "refresh" changes its leaves."""

    stages: tuple[str, ...]
    sets_leaves: bool


def is_set(flag: Any) -> bool:
    """Read a flag, which may be spelt as text."""
    return str(flag).lower() not in ("0", "false")


def take_updaters(values: dict[str, Any]) -> Revision | None:
    """Take these parameters out of ``values``, and return what ``process_type="update"`` asks for.

    The older ways to ask for a tree method, or for a GPU, are turned into today's.
    """
    method, updater = values.get("tree_method"), values.get("updater")
    if isinstance(method, str) and method in ("gpu_hist", "gpu_exact"):
        values.update(tree_method=method.removeprefix("gpu_"), device="cuda")
    process = Choice("default", "update").read(
        "process_type", values.pop("process_type", "default")
    )
    is_of_trees = isinstance(updater, str) and values.get("booster") != "gblinear"
    names = [name.strip() for name in str(updater).split(",")] if is_of_trees else []
    names = [name for name in names if name != "sync"]
    if process == "update":
        if not names or not set(names) <= set(REVISERS):
            raise ValueError(
                "process_type='update' needs trees, and updater='refresh', 'prune' or "
                f"'refresh,prune', but updater is {show(updater)}"
            )
        del values["updater"]
        return Revision(tuple(names), is_set(values.get("refresh_leaf", True)))
    if names and names[0] in TREE_METHODS and set(names[1:]) <= {"prune"}:
        values["tree_method"] = TREE_METHODS[names[0]]
        del values["updater"]
    elif set(names) & set(REVISERS):
        raise ValueError(
            f"updater={updater!r} needs process_type='update'. To grow trees, name an updater "
            "such as 'grow_quantile_histmaker'."
        )
    return None
