"""Write the type stubs of the public names from the declarations. Run it after changing one.

An estimator gets its signature when it is imported, where no editor or type checker can see it. So
each stub is a subclass of the real estimator, which adds the signature and the whole docstring.
"""

import inspect
import keyword
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

import boostcore
from boostcore.estimators.base import Estimator, parameters_of
from boostcore.parameters.declarations import Parameter

PACKAGE = Path(__file__).parents[1] / "boostcore"
HEADING = "# Written by `python tools/write_stubs.py` from the declarations of the parameters.\n"
# The names that a domain's annotation may use.
IMPORTS = """\
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal
import numpy as np
from numpy.random import Generator, RandomState
from numpy.typing import ArrayLike
"""
SUBMODULES = ("callback", "dask", "interop", "lightgbm", "plot", "xgboost")
ON_DASK = ("XGBClassifier", "XGBRegressor")


def annotation(parameter: Parameter) -> str:
    """Return a parameter's type. None is always allowed, as a value or for the default."""
    own = parameter.domain.annotation.replace("Function", "Callable[..., Any]")
    # A search over np.arange or np.logspace gives NumPy's numbers.
    kinds = own.split(" | ")
    own += " | np.number[Any]" if "float" in kinds else " | np.integer[Any]" * ("int" in kinds)
    return own if own == "Any" else f"{own} | None"


def arguments(estimator: type[Estimator]) -> Iterator[str]:
    """Yield the constructor's arguments: the parameters, their aliases, and the harmless others."""
    table, is_keyword_only = parameters_of(estimator), False
    listed = inspect.signature(estimator).parameters.values()
    for argument in (it for it in listed if it.kind is not it.VAR_KEYWORD):
        if argument.kind is argument.KEYWORD_ONLY and not is_keyword_only:
            is_keyword_only = True
            yield "*"
        default = "..." if argument.default != argument.default else repr(argument.default)
        yield f"{argument.name}: {annotation(table[argument.name])} = {default}"
    for parameter in table:
        for alias in parameter.aliases:
            if not keyword.iskeyword(alias):
                yield f"{alias}: {annotation(parameter)} = None"
    for refusal in table.refusals:
        for name in refusal.names if refusal.harmless else ():
            if all(name != parameter.name for parameter in table):
                yield f"{name}: Literal{list(refusal.harmless)} | None = None"
    yield from (f"**{it.name}: Any" for it in listed if it.kind is it.VAR_KEYWORD)


def docstring(documented: object) -> str:
    return textwrap.indent(f'"""{inspect.getdoc(documented)}\n"""', "    ")


def constructor(estimator: type[Estimator]) -> str:
    return f"    def __init__(self, {', '.join(arguments(estimator))}) -> None: ..."


def estimator_stub(estimator: type[Estimator]) -> str:
    name = estimator.__name__
    lines = [f"class {name}(_{name}):", docstring(estimator)]
    lines += [f"    {it.name}: {annotation(it)}" for it in parameters_of(estimator)]
    return "\n".join([*lines, constructor(estimator)])


def package_stub() -> str:
    imports = [f"from boostcore import {name} as {name}" for name in SUBMODULES]
    classes = []
    for name in boostcore.__all__:
        value = getattr(boostcore, name)
        is_estimator = isinstance(value, type) and issubclass(value, Estimator)
        imports.append(f"from {value.__module__} import {name} as {'_' * is_estimator}{name}")
        classes += [estimator_stub(value)] if is_estimator else []
    names = "__version__: str", f"__all__ = {boostcore.__all__}"
    return "\n".join([HEADING, IMPORTS, *imports, *names, *classes])


def dask_stub() -> str:
    import boostcore.dask

    lines = [HEADING, IMPORTS, "import boostcore", "from boostcore.dask import estimators"]
    lines += ["from boostcore.dask.team import WorkerLostError as WorkerLostError"]
    lines += [f"__all__ = {boostcore.dask.__all__}"]
    for name in ON_DASK:
        lines += [f"class {name}(estimators.{name}, boostcore.{name}):"]
        estimator = getattr(boostcore.dask, name)
        lines += [docstring(estimator), constructor(estimator)]
    return "\n".join(lines)


STUBS = {PACKAGE / "__init__.pyi": package_stub, PACKAGE / "dask/__init__.pyi": dask_stub}

if __name__ == "__main__":
    for path, render in STUBS.items():
        path.write_text(render(), encoding="utf-8")
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", *STUBS], check=True)
