"""Write parameters.md from the declarations. Run it after changing one."""

from collections.abc import Iterable
from pathlib import Path

import boostcore
from boostcore import XGBClassifier, XGBRanker, XGBRegressor
from boostcore.common.messages import Refusal
from boostcore.estimators.base import parameters_of
from boostcore.parameters.declarations import Parameter, ParameterTable
from boostcore.xgboost import parameters, refusals

PAGE = Path(__file__).with_name("parameters.md")
HEADINGS = ["Name", "Default", "Values", "Meaning"]

INTRODUCTION = """\
<!-- Written by `python docs/write_parameters.py` from the declarations of the parameters. -->

# Parameters

`XGBClassifier`, `XGBRegressor`, `XGBRanker`, `train` and `cv` take XGBoost's names and defaults. A
name in brackets is an alias, and `None` stands for the default. An unknown name is an error that
suggests the one that is meant, if it is a misspelling or another library's name for it.

`BoostClassifier` and `BoostRegressor` have [their own](#boostclassifier-and-boostregressor).
The other estimators take [scikit-learn's names and defaults](#scikit-learns-estimators)."""

SCIKIT_LEARN = """\
Where the values include `None`, it has a meaning of its own; elsewhere it stands for the default. A
row that names a classifier or a regressor is for that one alone."""

UNSUPPORTED = """\
These raise a `ValueError` with the advice below. They are let through when they are `None`, empty,
or a value that asks for what boostcore does anyway."""


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def code(values: Iterable[object]) -> str:
    return ", ".join(f"`{value}`" for value in values)


def parameter_row(parameter: Parameter) -> list[str]:
    return [
        code([parameter.name]) + (f" ({code(parameter.aliases)})" if parameter.aliases else ""),
        code([repr(parameter.default)]),
        str(parameter.domain),
        parameter.summary,
    ]


def parameter_table(declared: Iterable[Parameter]) -> str:
    return table(HEADINGS, map(parameter_row, declared))


def objective_table() -> str:
    users = {
        "XGBClassifier": parameters_of(XGBClassifier)["objective"],
        "XGBRegressor": parameters_of(XGBRegressor)["objective"],
        "XGBRanker": parameters_of(XGBRanker)["objective"],
        "train": parameters.OBJECTIVE,
    }
    rows = ([code([user]), code([repr(it.default)]), str(it.domain)] for user, it in users.items())
    return table(["In", "Default `objective`", "Values"], rows)


def refusal_table(refused: Iterable[Refusal]) -> str:
    rows = ([code(it.names), code(map(repr, it.harmless)), it.advice] for it in refused)
    return table(["Name", "Let through", "Advice"], rows)


def families() -> dict[str, dict[str, ParameterTable]]:
    """Return the tables of the exported estimators other than XGB*, by family and then by role."""
    found: dict[str, dict[str, ParameterTable]] = {}
    for name in boostcore.__all__:
        for role in ("Classifier", "Regressor"):
            if name.endswith(role) and not name.startswith("XGB"):
                declared = parameters_of(getattr(boostcore, name))
                found.setdefault(name.removesuffix(role), {})[role] = declared
    return found


def family_section(family: str, tables: dict[str, ParameterTable]) -> list[str]:
    users: dict[str, dict[tuple[str, ...], list[str]]] = {}
    for role, declared in tables.items():
        for parameter in declared:
            rows = users.setdefault(parameter.name, {})
            rows.setdefault(tuple(parameter_row(parameter)), []).append(role.lower())
    lines = [
        [name if len(roles) == len(tables) else f"{name} ({', '.join(roles)})", *rest]
        for rows in users.values()
        for (name, *rest), roles in rows.items()
    ]
    blocks = [f"### {' and '.join(family + role for role in tables)}", table(HEADINGS, lines)]
    refused = dict.fromkeys(it for declared in tables.values() for it in declared.refusals)
    return [*blocks, "Not supported:", refusal_table(refused)] if refused else blocks


def render() -> str:
    arguments = (*refusals.FIT_ARGUMENTS, *refusals.PREDICT_ARGUMENTS, *refusals.CV_ARGUMENTS)
    others = families()
    blocks = [
        INTRODUCTION,
        "## Objective",
        objective_table(),
        parameter_table([parameters.NUM_CLASS, *parameters.LEARNING]),
        "## Options of one objective",
        "These are for `XGBRegressor` and `train`; see [objectives.md](objectives.md).",
        parameter_table(parameters.REGRESSION),
        "These are for `XGBRanker` and `train`.",
        parameter_table(parameters.RANKING),
        "## Trees",
        parameter_table(parameters.TREES),
        "## Penalties",
        parameter_table(parameters.PENALTIES),
        "## Sampling",
        parameter_table(parameters.SAMPLING),
        "## Dropout",
        parameter_table(parameters.DROPOUT),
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
        "The same goes for these arguments of `fit`, `predict`, `train` and `cv`.",
        refusal_table(dict.fromkeys(arguments)),
        "## Estimators that choose their own settings",
        "A value overrides the automatic choice, which [defaults.md](defaults.md) describes.",
        *family_section("Boost", others.pop("Boost")),
        "## scikit-learn's estimators",
        SCIKIT_LEARN,
    ]
    for family, tables in others.items():
        blocks += family_section(family, tables)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
