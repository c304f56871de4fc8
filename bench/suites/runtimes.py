"""Tools that only predict. Each is handed a trained model, and its conversion is not timed."""

import os
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from bench.contenders import BOOSTCORE, XGBOOST, Contender, Settings
from bench.workloads import Data

# onnxruntime is imported when its contender is first built, and would start to upload usage data.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


class Converted:
    """A binary classifier that trains with one library and predicts with another."""

    def __init__(self, trainer: Any, convert: Any) -> None:
        self._trainer, self._convert = trainer, convert

    def fit(self, X: np.ndarray, y: np.ndarray) -> SimpleNamespace:
        """Return an object whose ``predict_proba`` calls the runtime."""
        predict = self._convert(self._trainer.fit(X, y))
        # A view in place of the first class's column, so that the runtime alone is timed.
        return SimpleNamespace(predict_proba=lambda rows: _as_two_columns(predict(rows)))


def _as_two_columns(positive: np.ndarray) -> np.ndarray:
    return np.ndarray((positive.size, 2), positive.dtype, positive, 0, (positive.itemsize, 0))


def _onnxruntime(library: Any, data: Data, settings: Settings, threads: int) -> Converted:
    def convert(estimator: Any) -> Any:
        options = library.SessionOptions()
        options.intra_op_num_threads = threads
        session = library.InferenceSession(estimator.model_.to_onnx().SerializeToString(), options)
        name, outputs = session.get_inputs()[0].name, [session.get_outputs()[0].name]
        return lambda rows: session.run(outputs, {name: rows})[0]

    return Converted(BOOSTCORE.build(data, settings, threads), convert)


def _tl2cgen(library: Any, data: Data, settings: Settings, threads: int) -> Converted:
    def convert(estimator: Any) -> Any:
        import treelite

        model = treelite.frontend.from_xgboost(estimator.get_booster())
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.so")
            options = {"parallel_comp": 4 * threads, "quantize": 1}
            library.export_lib(model, toolchain="gcc", libpath=path, params=options)
            predictor = library.Predictor(path, nthread=threads)
        return lambda rows: predictor.predict(library.DMatrix(rows))

    return Converted(XGBOOST.build(data, settings, threads), convert)


RUNTIMES = (
    Contender("onnxruntime", "onnxruntime", _onnxruntime),
    Contender("tl2cgen", "tl2cgen", _tl2cgen),
)
