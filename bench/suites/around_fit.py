"""The work around a fit: a metric after each round, and model files."""

import atexit
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from bench.contenders import Contender, Settings
from bench.trials import WARM_UP_ROWS, Sample, Trial, fit_once, seconds_for
from bench.workloads import Data


def validated_fit_time(contender: Contender, data: Data, settings: Settings, threads: int) -> Trial:
    """Seconds for a whole ``fit`` that takes the AUC of the held-out rows after each round."""

    def prepare(rows: Data, own: Settings) -> tuple[Any, Callable[[], object]]:
        estimator = contender.build(rows, own, threads)
        name = "metric" if contender.package == "lightgbm" else "eval_metric"
        estimator.set_params(**{name: "auc"})
        options: dict[str, Any] = {"eval_set": [(rows.X_test, rows.y_test)], "verbose": False}
        if contender.package == "lightgbm":
            options = {"eval_X": rows.X_test, "eval_y": rows.y_test}
        return estimator, partial(estimator.fit, rows.X_train, rows.y_train, **options)

    prepare(contender.convert(data.head(WARM_UP_ROWS)), Settings(1, settings.depth))[1]()
    data = contender.convert(data)

    def trial() -> Sample:
        estimator, fit = prepare(data, settings)
        return Sample(seconds_for(fit), data.loss(estimator))

    return trial


def save_time(
    contender: Contender, data: Data, settings: Settings, threads: int, *, suffix: str
) -> Trial:
    """Seconds to save a booster of the library's own training as ``ubj``, ``json`` or ``txt``."""
    booster, loss, path = _saved(contender, data, settings, threads, suffix)
    save = _limited(partial(booster.save_model, path), threads)
    return lambda: Sample(seconds_for(save), loss)


def load_time(
    contender: Contender, data: Data, settings: Settings, threads: int, *, suffix: str
) -> Trial:
    """Seconds to load the file that `save_time` writes."""
    _, loss, path = _saved(contender, data, settings, threads, suffix)
    name = "lightgbm" if suffix == "txt" else "xgboost"
    module = import_module(f"boostcore.{name}" if contender.package == "boostcore" else name)
    load = _limited(partial(module.Booster, model_file=path), threads)
    return lambda: Sample(seconds_for(load), loss)


def _limited(action: Callable[[], object], threads: int) -> Callable[[], object]:
    """The peers read and write trees on OpenMP's threads, whatever their parameters say."""
    return ThreadpoolController().wrap(limits=threads, user_api="openmp")(action)


def _saved(
    contender: Contender, data: Data, settings: Settings, threads: int, suffix: str
) -> tuple[Any, float, str]:
    estimator, loss = fit_once(contender, data, settings, threads)
    booster = estimator.booster_ if suffix == "txt" else estimator.get_booster()
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    path = str(Path(folder, f"model.{suffix}"))
    booster.save_model(path)
    return booster, loss, path
