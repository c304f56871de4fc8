"""What `Booster.predict` returns: predictions, raw scores, leaves or SHAP values."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boostcore.common.types import Floats
from boostcore.data.readers.sparse import is_sparse
from boostcore.data.readers.tables import is_frame, labels_of
from boostcore.engine.base.matrix import Matrix
from boostcore.engine.runtime.thread_count import resolve_threads
from boostcore.lightgbm.booster.fitted import Fitted
from boostcore.lightgbm.data.columns import plain_names
from boostcore.lightgbm.data.dataset import Dataset
from boostcore.lightgbm.data.sources import is_path
from boostcore.lightgbm.data.text_files import read_prediction_file
from boostcore.lightgbm.errors import LightGBMError
from boostcore.lightgbm.parameters.reading import with_defaults
from boostcore.model import explanation
from boostcore.model.ensemble import Ensemble

# Only the order of these losses' scores matters, so a row may skip its later trees.
_MAY_STOP_EARLY = ("binary", "multiclass", "multiclassova", "lambdarank", "rank_xendcg")
_DEFAULTS = with_defaults({})


def read_prediction_options(given: Mapping[str, Any]) -> SimpleNamespace:
    """Return the parameters of a prediction. Those of training are accepted and do nothing."""
    return with_defaults(given, warns=True) if given else _DEFAULTS


def read_table(model: Fitted, data: Any, has_header: bool, options: SimpleNamespace) -> Matrix:
    """Return the rows to predict."""
    columns = model.columns
    if type(data) is not np.ndarray:
        if isinstance(data, Dataset):
            raise TypeError(
                "Cannot use Dataset instance for prediction, please use raw data instead"
            )
        if is_path(data):
            data = read_prediction_file(data, has_header, model.file)
        elif hasattr(data, "iloc") and data.shape == (len(columns.names),):
            data = data.to_frame().T.infer_objects()  # LightGBM takes a Series for one row.
    return columns.encode(data, not options.predict_disable_shape_check)


def check_names(model: Fitted, data: Any) -> None:
    """Refuse a frame unless it has the model's columns in their order."""
    if not is_frame(data):
        return
    expected, found = model.columns.names, plain_names(labels_of(data))
    if len(found) != len(expected):
        raise LightGBMError(
            f"Model was trained on {len(expected)} features, but got {len(found)} input features "
            "to predict."
        )
    for position, (own, given) in enumerate(zip(expected, found, strict=True)):
        if own != given:
            raise LightGBMError(f"Expected '{own}' at position {position} but found '{given}'")


def raw_scores(sums: Ensemble, matrix: Matrix, options: SimpleNamespace) -> Floats:
    """Return rows by outputs."""
    if options.pred_early_stop and sums.objective in _MAY_STOP_EARLY:
        return _scores_until_clear(sums, matrix.by_rows(), options)
    return sums.scores(matrix, n_jobs_of(options))


def leaves(model: Fitted, start: int, stop: int, matrix: Matrix, threads: int) -> NDArray[np.int32]:
    """Return LightGBM's number of the leaf that each row reaches in each tree."""
    whole = model.ensemble
    chosen = whole.trees_of((start, stop))
    nodes = whole.predictor(chosen).leaves(matrix, threads)
    nodes += whole.trees.starts[chosen].astype(np.int32)
    return model.leaf_numbers.astype(np.int32)[nodes]


def contributions(sums: Ensemble, matrix: Matrix, data: Any, n_jobs: int | None) -> Any:
    """Return each output's SHAP values and then their base value, side by side.

    A sparse table gets a sparse matrix, or one for each of several outputs.
    """
    if not is_sparse(data):
        return _shap_values(sums, matrix, n_jobs).reshape(matrix.n_rows, -1)
    from scipy import sparse

    from boostcore.model.sparse_values import sparse_values

    starts, stacked = explanation.expected_scores(sums, None, n_jobs), []
    for values, start in zip(sparse_values(sums, matrix, None, n_jobs), starts, strict=True):
        base = sparse.csr_array(np.full((matrix.n_rows, 1), start))
        joined = sparse.csr_matrix(sparse.hstack([values, base], format="csr"))
        stacked.append(joined.tocsc() if data.format == "csc" else joined)
    return stacked[0] if len(stacked) == 1 else stacked


def n_jobs_of(options: SimpleNamespace) -> int | None:
    """Return the most threads to use, or None for all."""
    return options.num_threads if options.num_threads > 0 else None


def _shap_values(sums: Ensemble, matrix: Matrix, n_jobs: int | None) -> Floats:
    """Return rows by outputs by features and the base value."""
    values = np.empty((matrix.n_rows, sums.n_outputs, sums.n_features + 1))
    values[..., :-1] = explanation.column_values(sums, matrix, None, n_jobs, False).swapaxes(1, 2)
    values[..., -1] = explanation.expected_scores(sums, None, n_jobs)
    return values


def _scores_until_clear(sums: Ensemble, matrix: Matrix, options: SimpleNamespace) -> Floats:
    """Add a few rounds at a time, to the rows whose best class does not lead by the margin yet."""
    threads = resolve_threads(n_jobs_of(options))
    scores, unclear = np.tile(sums.base_score, (matrix.n_rows, 1)), np.arange(matrix.n_rows)
    for start in range(0, sums.n_rounds, options.pred_early_stop_freq):
        chosen = sums.trees_of((start, min(start + options.pred_early_stop_freq, sums.n_rounds)))
        own = scores[unclear]
        sums.predictor(chosen).add_scores(matrix, own, threads)
        scores[unclear] = own
        ranked = np.sort(np.hstack([own, -own]) if sums.n_outputs == 1 else own)
        kept = np.flatnonzero(ranked[:, -1] - ranked[:, -2] <= options.pred_early_stop_margin)
        if not len(kept):
            break
        unclear, matrix = unclear[kept], matrix.take(kept)
    return scores
