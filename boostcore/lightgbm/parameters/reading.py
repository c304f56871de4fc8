"""From a user's dict to checked parameters, and between those and the text of a model file.

LightGBM spells every value as text and parses that, so "31" is as good as 31, and "l1,l2" as good
as a list. The same happens here.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any

from boostcore.common.hints import suggest
from boostcore.lightgbm.errors import LightGBMError, as_lightgbm_errors
from boostcore.lightgbm.log import native_warning, set_verbosity
from boostcore.lightgbm.objectives import CUSTOM, metric_names, objective_name
from boostcore.lightgbm.parameters.aliases import MAIN_NAMES, aliases_of
from boostcore.lightgbm.parameters.declarations import PARAMETERS, REFUSALS, SAVED
from boostcore.lightgbm.parameters.domains import parse

# In the order in which they are drawn from `seed`.
_SEEDS = (
    "data_random_seed",
    "bagging_seed",
    "drop_seed",
    "feature_fraction_seed",
    "objective_seed",
    "extra_seed",
)
_DEFAULTS = {it.name: it.default for it in PARAMETERS}


def spell(name: str, value: Any) -> str:
    """Return a value as text. That of None is empty, which stands for the default."""
    if value is None:
        return ""
    if type(value) in (int, float):
        return str(value)
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)  # The order of a set of texts differs between processes.
    if callable(value) and MAIN_NAMES.get(name) == "objective":
        return "none"
    if _is_several(value):
        parts = ((spell(name, entry), _is_several(entry)) for entry in value)
        return ",".join(f"[{text}]" if is_nested else text for text, is_nested in parts)
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if not isinstance(value, str) and not hasattr(value, "__float__"):
        raise TypeError(f"Unknown type of parameter:{name}, got:{type(value).__name__}")
    return str(value).strip().strip("\"'")


def read_values(params: Mapping[str, Any], warns: bool = False) -> dict[str, Any]:
    """Return the checked values of the parameters that are given, by their main names."""
    texts = {name: text for name, value in params.items() if (text := spell(name, value))}
    values = {}
    with as_lightgbm_errors():
        for main in dict.fromkeys(MAIN_NAMES[name] for name in texts if name in MAIN_NAMES):
            first = main if main in texts else next(filter(texts.__contains__, aliases_of(main)))
            values[main] = _read_text(main, texts[first])
    if "verbosity" in values:
        set_verbosity(values["verbosity"])
    if warns:
        _warn_of_ignored(texts)
    return values


def with_defaults(params: Mapping[str, Any], warns: bool = False) -> SimpleNamespace:
    """Return every parameter's own value, without the checks that only training needs."""
    return SimpleNamespace(**_DEFAULTS | read_values(params, warns))


def read_options(params: Mapping[str, Any], warns: bool = True) -> SimpleNamespace:
    """Return every parameter's value for training, or refuse what cannot be trained."""
    given = read_values(params, warns)
    seeds = _derive_seeds(given["seed"]) if "seed" in given else {}
    options = SimpleNamespace(**_DEFAULTS | seeds | given)
    with as_lightgbm_errors():
        options.objective = objective_name(options.objective)
        # An empty list would ask for the objective's own metric, so "custom" stands for none.
        options.metric = metric_names(options.metric, options.objective) or (CUSTOM,)
        _refuse_lacking(options)
    if options.boosting == "goss":
        options.boosting, options.data_sample_strategy = "gbdt", "goss"
    _check_sampling(options)
    if options.device_type != "cpu" and warns and options.verbosity >= 0:
        _note_device(options.device_type)
    options.eval_at = tuple(sorted(options.eval_at))
    if options.path_smooth:
        options.min_data_in_leaf = max(options.min_data_in_leaf, 2)
    if options.max_depth > 0 and "num_leaves" not in given:
        _fit_leaves_to_depth(options, warns)
    return options


MAIN_SETTINGS = (
    *("boosting", "objective", "num_iterations", "learning_rate", "num_leaves", "max_depth"),
    *("min_data_in_leaf", "lambda_l1", "lambda_l2", "bagging_fraction", "feature_fraction"),
    "max_bin",
)
# These say where and how a fit runs, and some name files or machines.
ABOUT_THE_RUN = re.compile(
    r"num_threads|verbosity|device_type|deterministic|force_.*|histogram_pool_size|tree_learner|"
    r"data|valid|.*_file(name)?|.*machines|local_listen_port|time_out|.*gpu.*|two_round|"
    r"pre_partition|is_enable_sparse|enable_bundle|saved_feature_importance_type"
)


def write_section(options: SimpleNamespace) -> dict[str, str]:
    """Return the parameters as a model file spells them."""
    values = vars(options)
    own = {it.name: _spell_saved(value) for it in SAVED if (value := values[it.name]) != it.default}
    return _default_section() | own


def settings_of(options: SimpleNamespace) -> dict[str, Any]:
    """Return the main parameters, and any others that were set and can change a model."""
    values = vars(options)
    chosen = {it.name: values[it.name] for it in SAVED if values[it.name] != it.default}
    return {name: values[name] for name in MAIN_SETTINGS} | {
        name: it for name, it in chosen.items() if not ABOUT_THE_RUN.fullmatch(name)
    }


def read_section(section: Mapping[str, str]) -> dict[str, Any]:
    """Return the parameters of a model file as `Booster.params` holds them."""
    params: dict[str, Any] = {}
    for name, text in section.items():
        if MAIN_NAMES.get(name) != name:
            native_warning(f"Ignoring unrecognized parameter '{name}' found in model string.")
        elif text:
            # The trees do not depend on this record, so a value that makes no sense stays text.
            params[name] = text
            with suppress(ValueError):
                params[name] = _as_lists(parse(PARAMETERS[name].domain, name, text))
    if re.fullmatch(r"\d{1,9}(,\d{1,9})*", columns := params.get("categorical_feature", "")):
        params["categorical_feature"] = list(map(int, columns.split(",")))
    return params


@lru_cache(maxsize=256)  # One fit reads its parameters several times, and a search reads them anew.
def _read_text(name: str, text: str) -> Any:
    return parse(PARAMETERS[name].domain, name, text)


@cache
def _default_section() -> dict[str, str]:
    return {it.name: _spell_saved(it.default) for it in SAVED}


def _is_several(value: Any) -> bool:
    return isinstance(value, list | tuple | set | range) or getattr(value, "ndim", 0) > 0


def _as_lists(value: Any) -> Any:
    return list(map(_as_lists, value)) if isinstance(value, tuple) else value


def _spell_saved(value: Any) -> str:
    if isinstance(value, tuple):
        parts = (f"[{_spell_saved(it)}]" if type(it) is tuple else _spell_saved(it) for it in value)
        return ",".join(parts)
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return " ".join(value.split()) if isinstance(value, str) else str(int(value))


def _warn_of_ignored(texts: Mapping[str, str]) -> None:
    for name, text in texts.items():
        if name not in MAIN_NAMES:
            hint = suggest(str(name), MAIN_NAMES)
            native_warning(f"Unknown parameter: {name}" + (f".{hint}" if hint else ""))
            continue
        main = MAIN_NAMES[name]
        first = next(alias for alias in aliases_of(main) if alias in texts)
        if name != first:
            setting = "set" if first == main else f"set with {first}"
            native_warning(
                f"{main} is {setting}={texts[first]}, {name}={text} will be ignored. "
                f"Current value: {main}={texts[first]}"
            )


@cache  # Once is enough for a search of many fits.
def _note_device(device: str) -> None:
    native_warning(f"device_type={device}: boostcore trains on the CPU.")


def _derive_seeds(seed: int) -> dict[str, int]:
    """Draw the other seeds with LightGBM's linear congruential generator, which files show."""
    seeds = {}
    for name in _SEEDS:
        seed = (214013 * seed + 2531011) % 2**32
        seeds[name] = ((seed >> 16) & 0x7FFF) % 0x7FFF
    return seeds


def _refuse_lacking(options: SimpleNamespace) -> None:
    is_costed = options.cegb_tradeoff > 0
    # Where LightGBM would not act on a parameter either, it may have any value.
    matters = {
        "monotone_constraints_method": any(options.monotone_constraints),
        "cegb_penalty_split": is_costed,
        "cegb_penalty_feature_lazy": is_costed and any(options.cegb_penalty_feature_lazy),
        "cegb_penalty_feature_coupled": is_costed and any(options.cegb_penalty_feature_coupled),
    }
    for refusal in REFUSALS:
        for name in refusal.names:
            if getattr(options, name) != _DEFAULTS[name] and matters.get(name, True):
                refusal.check(name, getattr(options, name))


def _check_sampling(options: SimpleNamespace) -> None:
    is_bagged = options.bagging_freq > 0 and options.bagging_fraction < 1
    if options.data_sample_strategy == "goss":
        if is_bagged:
            raise LightGBMError("Cannot use bagging in GOSS. Leave bagging_freq at 0.")
        top, other = options.top_rate, options.other_rate
        if not (top > 0 and other > 0 and top + other <= 1):
            raise LightGBMError(
                f"top_rate={top} and other_rate={other} must be above 0, and add up to at most 1"
            )
    elif options.boosting == "rf" and not is_bagged and options.feature_fraction == 1:
        raise LightGBMError(
            "boosting='rf' would grow the same tree in every round. Give bagging_freq > 0 with "
            "bagging_fraction < 1, or feature_fraction < 1."
        )


def _fit_leaves_to_depth(options: SimpleNamespace, warns: bool) -> None:
    full = 2 ** min(options.max_depth, 62)
    if full > options.num_leaves and warns:
        native_warning(
            f"Provided parameters constrain tree depth (max_depth={options.max_depth}) without "
            "explicitly setting 'num_leaves'. This can lead to underfitting. To resolve this "
            f"warning, pass 'num_leaves' (<={full}) in params. Alternatively, pass (max_depth=-1) "
            "and just use 'num_leaves' to constrain model complexity."
        )
    options.num_leaves = min(options.num_leaves, full)
