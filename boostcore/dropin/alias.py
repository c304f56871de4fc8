"""Switching the alias on, in this process and in those that it starts."""

import os
import sys
from importlib import import_module
from types import ModuleType

from boostcore import __version__
from boostcore.dropin import ensembles, libraries, trusted_types
from boostcore.dropin.import_hooks import AfterImport, is_alias_on

STARTUP = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")
NOTICE = f"boostcore {__version__} stands in for xgboost, lightgbm and scikit-learn's ensembles."
REPLACED = (*libraries.NAMES, ensembles.NAME)

_is_announced = False


def install() -> None:
    """Make later imports of XGBoost, LightGBM and scikit-learn's ensembles give boostcore's.

    From now on ``import xgboost`` and ``import lightgbm`` give `boostcore.xgboost` and
    `boostcore.lightgbm`, whether or not those libraries are installed. The AdaBoost, gradient
    boosting and random forest classes of ``sklearn.ensemble`` are boostcore's too. The same holds
    in the Python processes that this one starts afterwards, such as joblib's workers.

    One line on standard error says that the alias is on. It lasts until the process ends, and a
    second call does nothing. Call it first: a name that was imported earlier keeps its meaning.
    """
    global _is_announced
    earlier = [] if is_alias_on() else [name for name in REPLACED if is_loaded(name)]
    switch_on()
    if not _is_announced and sys.stderr is not None:
        caution = f" Names already imported from {' and '.join(earlier)} are still the originals."
        print(NOTICE + (caution if earlier else ""), file=sys.stderr, flush=True)
    _is_announced = True


def load_ipython_extension(shell: object) -> None:
    """Do what `install` does. IPython calls this for ``%load_ext boostcore``."""
    install()


def is_loaded(name: str) -> bool:
    return sys.modules.get(name) is not None


def switch_on() -> None:
    """Do what `install` does, without a word, as a child process must."""
    if is_alias_on():
        return
    actions = {
        ensembles.NAME: ensembles.redirect,
        ensembles.PARTIAL_DEPENDENCE: ensembles.admit_to_recursion,
        trusted_types.NAME: trusted_types.extend,
        "shap": import_replaced,
    }
    sys.meta_path[:0] = [libraries.LibraryFinder(), AfterImport(actions)]
    for name in libraries.NAMES:
        libraries.replace_if_imported(name)
    for name in [name for name in actions if is_loaded(name)]:
        actions[name](sys.modules[name])
    pass_on_to_children()


def import_replaced(shap: ModuleType) -> None:
    """Let shap know a model whose library the program has never imported by its second name.

    Such a model may have come from a pickle, or from ``from boostcore import XGBClassifier``.
    """
    for name in REPLACED:
        import_module(name)


def pass_on_to_children() -> None:
    """Set the variables by which ``startup/sitecustomize.py`` runs in each new interpreter."""
    inherited = os.environ.get("PYTHONPATH")
    others = [it for it in inherited.split(os.pathsep) if it != STARTUP] if inherited else []
    os.environ["PYTHONPATH"] = os.pathsep.join([STARTUP, *others])
    os.environ["BOOSTCORE_ALIAS"] = sys.prefix
