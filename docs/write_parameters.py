"""Write parameters.md from the declarations. Run it after changing one."""

from collections.abc import Iterable
from pathlib import Path

from boostcore import XGBClassifier, XGBRegressor
from boostcore.boosting import parameters, refusals
from boostcore.boosting.declarations import Parameter, Refusal

PAGE = Path(__file__).with_name("parameters.md")

INTRODUCTION = """\
<!-- Written by `python docs/write_parameters.py` from the declarations in boostcore/boosting. -->

# Parameters

`XGBClassifier`, `XGBRegressor` and `train` take XGBoost's names and defaults. A name in brackets is
an alias, and `None` stands for the default. An unknown name is an error that suggests the closest
known one."""

UNSUPPORTED = """\
These raise a `ValueError` with the advice below. They are let through when they are `None`, empty,
or a value that asks for what boostcore does anyway."""


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def code(values: Iterable[object]) -> str:
    return ", ".join(f"`{value}`" for value in values)


def parameter_table(declared: Iterable[Parameter]) -> str:
    rows = (
        [
            code([parameter.name]) + (f" ({code(parameter.aliases)})" if parameter.aliases else ""),
            code([repr(parameter.default)]),
            str(parameter.domain),
            parameter.summary,
        ]
        for parameter in declared
    )
    return table(["Name", "Default", "Values", "Meaning"], rows)


def objective_table() -> str:
    users = {
        "XGBClassifier": XGBClassifier._parameters["objective"],
        "XGBRegressor": XGBRegressor._parameters["objective"],
        "train": parameters.OBJECTIVE,
    }
    rows = ([code([user]), code([repr(it.default)]), str(it.domain)] for user, it in users.items())
    return table(["In", "Default `objective`", "Values"], rows)


def refusal_table(refused: Iterable[Refusal]) -> str:
    rows = ([code(it.names), code(map(repr, it.harmless)), it.advice] for it in refused)
    return table(["Name", "Let through", "Advice"], rows)


def render() -> str:
    arguments = (*refusals.FIT_ARGUMENTS, *refusals.PREDICT_ARGUMENTS, *refusals.TRAIN_ARGUMENTS)
    blocks = [
        INTRODUCTION,
        "## Objective",
        objective_table(),
        parameter_table([parameters.NUM_CLASS, *parameters.LEARNING]),
        "## Trees",
        parameter_table(parameters.TREES),
        "## Penalties",
        parameter_table(parameters.PENALTIES),
        "## Sampling",
        parameter_table(parameters.SAMPLING),
        "## Linear booster",
        "These need `booster='gblinear'`, which refuses "
        f"{code(it.name for it in parameters.BOOSTER_ONLY['gbtree'])} unless they are at their "
        "defaults.",
        parameter_table(parameters.LINEAR),
        "## Threads and warnings",
        parameter_table(parameters.RUNNING),
        "## Estimators only",
        "In the plain API these are arguments of `train`, `Dataset` and `feature_importances`.",
        parameter_table(parameters.ESTIMATOR_ONLY),
        "## Unsupported parameters",
        UNSUPPORTED,
        refusal_table(refusals.PARAMETERS),
        "The same goes for these arguments of `fit`, `predict` and `train`.",
        refusal_table(dict.fromkeys(arguments)),
    ]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
