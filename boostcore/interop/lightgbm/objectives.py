"""The ``objective=`` line of a file, and the link function that it stands for."""

import math
from typing import NamedTuple

from boostcore.common.messages import show
from boostcore.model.links import logit_scale

CUSTOM = "custom"
# A loss that LightGBM lacks is written as the first objective here that has its link.
LINKS = {
    "regression": "identity",
    "regression_l1": "identity",
    "huber": "identity",
    "fair": "identity",
    "quantile": "identity",
    "mape": "identity",
    "lambdarank": "identity",
    "rank_xendcg": "identity",
    CUSTOM: "identity",
    "poisson": "exp",
    "gamma": "exp",
    "tweedie": "exp",
    "binary": "logistic",
    "cross_entropy": "logistic",
    "multiclassova": "logistic",
    "multiclass": "softmax",
    "cross_entropy_lambda": "softplus",
}
MULTICLASS = ("multiclass", "multiclassova")
CLASSIFIERS = ("binary", *MULTICLASS)
_WITH_SIGMOID = ("binary", "multiclassova")
_WITH_ROOT = ("regression", "regression_l1", "fair", "quantile", "mape")
_OLD_NAMES = {
    "regression_l2": "regression",
    "xentropy": "cross_entropy",
    "xentlambda": "cross_entropy_lambda",
}
# LightGBM's names for the losses that our other faces name otherwise.
_NAMES = {
    "reg:absoluteerror": "regression_l1",
    "absolute_error": "regression_l1",
    "reg:quantileerror": "quantile",
    "reg:gamma": "gamma",
    "reg:tweedie": "tweedie",
    "reg:logistic": "cross_entropy",
    "rank:ndcg": "lambdarank",
    "rank:map": "lambdarank",
    "rank:pairwise": "lambdarank",
}


class FileObjective(NamedTuple):
    """An objective, and the link of a `Model` that turns its raw scores into predictions."""

    name: str
    link: str


def read_objective(line: str | None, n_outputs: int) -> FileObjective:
    """Return the objective of a line. A model of a custom loss has no line."""
    name, *options = (line or "").split() or [CUSTOM]
    name = _OLD_NAMES.get(name, name)
    if name not in LINKS:
        raise ValueError(f"its objective {show(name)} is unknown")
    settings = {key: value for key, _, value in (option.partition(":") for option in options)}
    if name != CUSTOM and n_outputs != (
        _setting(settings, "num_class") if name in MULTICLASS else 1
    ):
        raise ValueError(f"its objective {show(line)} does not suit {n_outputs} outputs")
    if name in _WITH_ROOT and "sqrt" in settings:
        return FileObjective(name, "signed_square")
    sigmoid = _setting(settings, "sigmoid") if name in _WITH_SIGMOID else 1.0
    usual = {1.0: LINKS[name], 2.0: "half_logit"}
    return FileObjective(name, usual.get(sigmoid, f"logistic:{sigmoid!r}"))


def _setting(settings: dict[str, str], key: str) -> float:
    try:
        value = float(settings.get(key, ""))
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ValueError(f"its objective lacks a positive {key!r}")
    return value


def write_objective(objective: str, link: str, n_outputs: int) -> str | None:
    """Return a line with this link: the model's own objective if it has it, or a stand-in."""
    name = _NAMES.get(objective, objective)
    function = link if (scale := logit_scale(link)) is None else "logistic"
    sigmoid = repr(scale).removesuffix(".0")
    if function == "softmax":
        return f"multiclass num_class:{n_outputs}"
    if function == "logistic":
        if n_outputs > 1:
            return f"multiclassova num_class:{n_outputs} sigmoid:{sigmoid}"
        return name if name == "cross_entropy" and scale == 1 else f"binary sigmoid:{sigmoid}"
    # Without a line LightGBM returns the raw scores, of which there may then be any number.
    if function == "sorted" or (function == "identity" and (n_outputs > 1 or name == CUSTOM)):
        return None
    if n_outputs > 1:
        raise ValueError(
            f"LightGBM cannot express {n_outputs} outputs with the link function {link!r}. Train a "
            "model for each output, or use to_onnx."
        )
    if function == "signed_square":
        return f"{name if name in _WITH_ROOT else _WITH_ROOT[0]} sqrt"
    suitable = [it for it in LINKS if LINKS[it] == function]
    if not suitable:
        raise ValueError(f"LightGBM cannot express the link function {link!r}")
    return name if name in suitable else suitable[0]
