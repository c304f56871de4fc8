"""What cannot yet be spread over workers with the result of one machine."""

from types import SimpleNamespace

from boostcore.callback import TrainingCheckPoint
from boostcore.xgboost.fitting import is_revision

# The others need an order statistic of all rows, or rows that are compared with each other.
OBJECTIVES = (
    "reg:squarederror",
    "reg:squaredlogerror",
    "reg:logistic",
    "reg:gamma",
    "reg:tweedie",
    "count:poisson",
    "binary:logistic",
    "binary:logitraw",
    "multi:softprob",
    "multi:softmax",
)
ALLOWED = {
    "objective": OBJECTIVES,
    "booster": ("gbtree", "dart"),
    "tree_method": ("auto", "hist"),
    "sampling_method": ("uniform",),
    "multi_strategy": ("one_output_per_tree",),
    "rate_drop": (0,),
    "one_drop": (False,),
}


def refuse_undistributed(options: SimpleNamespace) -> None:
    """Raise ValueError, naming the parameter, for anything that a cluster cannot do."""
    for name, allowed in ALLOWED.items():
        if (value := getattr(options, name)) not in allowed:
            given = f"a custom {name}" if callable(value) else f"{name}={value!r}"
            raise ValueError(
                f"{given} cannot be distributed yet. Use {' or '.join(map(repr, allowed))}, or "
                "train on one machine."
            )
    if is_revision(options):
        raise ValueError("process_type='update' cannot be distributed yet. Do it on one machine.")
    if any(isinstance(callback, TrainingCheckPoint) for callback in options.callbacks or ()):
        raise ValueError(
            "TrainingCheckPoint cannot be distributed yet. Call model.save_model in a callback of "
            "your own, and go on from that file with xgb_model."
        )
