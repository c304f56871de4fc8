"""Write parameters.md from the declarations. Run it after changing one."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import boostcore
from boostcore import LGBMClassifier, XGBClassifier, XGBRanker, XGBRegressor
from boostcore.common.messages import Refusal
from boostcore.estimators.base import parameters_of
from boostcore.lightgbm.parameters import declarations as lightgbm
from boostcore.lightgbm.parameters.aliases import canonical_name
from boostcore.parameters.declarations import Parameter, ParameterTable
from boostcore.xgboost import parameters, refusals

PAGE = Path(__file__).with_name("parameters.md")
HEADINGS = ["Name", "Default", "Values", "Meaning"]

INTRODUCTION = """\
<!-- Written by `python docs/write_parameters.py` from the declarations of the parameters. -->

# Parameters

The `XGB*` estimators, `boostcore.xgboost`, `train` and `cv` take XGBoost's names and defaults,
which come first on this page. A name in brackets is an alias, and `None` stands for the default. An
unknown name gives a warning wherever XGBoost or LightGBM gives one, and otherwise an error.

`BoostClassifier` and `BoostRegressor` have [their own](#boostclassifier-and-boostregressor).
The `LGBM*` estimators and `boostcore.lightgbm` take [LightGBM's](#lightgbms-parameters).
The other estimators take [scikit-learn's names and defaults](#scikit-learns-estimators)."""

SCIKIT_LEARN = """\
Where the values include `None`, it has a meaning of its own; elsewhere it stands for the default. A
row that names a classifier or a regressor is for that one alone."""

LIGHTGBM = """\
`LGBMClassifier`, `LGBMRegressor` and `LGBMRanker` have these parameters. Every one of LightGBM's
aliases is accepted too; [lightgbm.md](lightgbm.md) has the details."""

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
    """Return the tables of the estimators other than XGB* and LGBM*, by family and by role."""
    found: dict[str, dict[str, ParameterTable]] = {}
    for name in boostcore.__all__:
        for role in ("Classifier", "Regressor"):
            if name.endswith(role) and not name.startswith(("XGB", "LGBM")):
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


def lightgbm_section() -> list[str]:
    """Return the estimators' parameters, and then the others, with one row for each meaning."""
    own = list(parameters_of(LGBMClassifier))
    shown = {canonical_name(parameter.name) for parameter in own}
    shown |= {name for refusal in lightgbm.REFUSALS for name in refusal.names}
    by_meaning: dict[str, list[Parameter]] = {}
    for parameter in (it for it in lightgbm.PARAMETERS if it.name not in shown):
        by_meaning.setdefault(parameter.summary, []).append(replace(parameter, aliases=()))
    rows = [
        parameter_row(alike[0])
        if len(alike) == 1
        else [code(it.name for it in alike), "", "", text]
        for text, alike in by_meaning.items()
    ]
    advice = ([code(it.names), it.advice] for it in lightgbm.REFUSALS)
    return [
        "## LightGBM's parameters",
        LIGHTGBM,
        parameter_table(own),
        "The estimators also take these as keywords. `train` and `cv` take them in `params`.",
        table(HEADINGS, rows),
        "These are not supported, and raise an error unless they are at their defaults.",
        table(["Name", "Advice"], advice),
    ]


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
        "These need `booster='gblinear'`, under which `train` and `cv` refuse "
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
        refusal_table(refusals.LACKING),
        "The same goes for these arguments of `fit`, `predict`, `train` and `cv`.",
        refusal_table(dict.fromkeys(arguments)),
        "Only `boostcore.train` and `boostcore.cv` refuse these, since XGBoost runs with them.",
        refusal_table((*refusals.UNUSED, *refusals.IDLE)),
        "## Estimators that choose their own settings",
        "A value overrides the automatic choice, which [defaults.md](defaults.md) describes.",
        *family_section("Boost", others.pop("Boost")),
        *lightgbm_section(),
        "## scikit-learn's estimators",
        SCIKIT_LEARN,
    ]
    for family, tables in others.items():
        blocks += family_section(family, tables)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
