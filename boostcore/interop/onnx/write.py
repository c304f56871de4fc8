"""Export a model to ONNX: inputs, then an encoded table, raw scores and the response.

Everything after the inputs is float64, so no threshold or leaf is rounded.
"""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

import boostcore
from boostcore.data.targets.classes import classes_to_state
from boostcore.interop import float32
from boostcore.interop.onnx import derived
from boostcore.interop.onnx import inputs as onnx_inputs
from boostcore.interop.onnx import scores as onnx_scores
from boostcore.interop.onnx.graph import Graph, Tensor
from boostcore.interop.xgboost.objectives import SORTED
from boostcore.model.ensemble import LOGIT_SCALES, Ensemble

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(model: Ensemble, dtype: Any = None, base_margin: bool | None = None) -> "ModelProto":
    """Convert a model to ONNX.

    A model trained on an array has one input, ``X``, of rows by features. One trained on a frame
    has an input of rows by 1 for each column, under its name: text as strings and the rest as
    float64. The outputs ``prediction`` and ``raw`` are what `Model.predict` returns without and
    with ``raw=True``.

    Parameters
    ----------
    model : Model
    dtype : {float32, float64}, optional
        The type of ``X``. By default it is float32, unless that is too coarse for the model.
    base_margin : bool, optional
        Whether there is an input ``base_margin``, of float64 and rows by outputs. By default
        there is one if the model was trained with offsets.

    Returns
    -------
    onnx.ModelProto

    Raises
    ------
    ValueError
        If ONNX cannot express the model.
    """
    if base_margin is None:
        base_margin = _was_trained_with_offsets(model)
    elif not isinstance(base_margin, bool | np.bool_):
        raise TypeError(
            f"base_margin is a {type(base_margin).__name__}; give True or False, and feed the "
            "offsets themselves to the graph"
        )
    schema = model.schema
    graph = Graph(reserved=onnx_inputs.input_names(schema))
    table = onnx_inputs.read_inputs(graph, schema, onnx_inputs.array_type(model, dtype))
    if model.derived is not None:
        table = derived.extend(graph, table, model.derived)
    scores = _raw_scores(graph, table, model, base_margin)
    for name, tensor in (("prediction", _response(graph, scores, model)), ("raw", scores)):
        if model.n_outputs == 1:
            graph.output(name, graph.columns(tensor, 0), [])
        else:
            graph.output(name, tensor, [model.n_outputs])

    metadata = {"objective": model.objective}
    if model.classes is not None:
        metadata["classes"] = json.dumps(classes_to_state(model.classes)["values"])
    return graph.finish(boostcore.__version__, metadata)


def _was_trained_with_offsets(model: Ensemble) -> bool:
    if model.expects_offsets or model.replaced_score is None:
        return model.expects_offsets
    # A stored model may lack that record. It names the score that offsets replace if it had some,
    # but so does every model from XGBoost, which its float32 gains give away.
    gains = model.trees.nodes["gain"]
    return not (model.schema.absent_is_missing or (gains == float32.nearest(gains)).all())


def _raw_scores(graph: Graph, table: Tensor, model: Ensemble, takes_offsets: bool) -> Tensor:
    start, terms = model.base_score, []
    if takes_offsets:
        start = start - model.replaced_by_offsets()
        terms.append(graph.input(graph.free_name("base_margin"), np.float64, model.n_outputs))
    terms.append(onnx_scores.repeat_for_rows(graph, table, start))
    if model.coefficients is not None:
        terms += onnx_scores.linear_terms(graph, table, model.coefficients, model.category_counts)
    if model.n_trees and model.tree_weights is not None:
        terms.append(onnx_scores.median_of_trees(graph, table, model.trees, model.tree_weights))
    elif model.n_trees:
        terms.append(onnx_scores.sum_of_trees(graph, table, model.trees, model.n_outputs))
    return graph.apply("Sum", *terms)


def _response(graph: Graph, scores: Tensor, model: Ensemble) -> Tensor:
    link = model.link
    if link == "identity":
        return scores
    if link == "exp":
        return graph.apply("Exp", scores)
    if link == "softmax":
        return graph.apply("Softmax", scores, axis=1)
    if link == SORTED:
        return onnx_scores.sort_rows(graph, scores, model.n_outputs)[0]
    if link in LOGIT_SCALES:
        # onnxruntime's Sigmoid loses the digits of small probabilities.
        odds = graph.apply("Exp", graph.apply("Mul", scores, graph.constant(-LOGIT_SCALES[link])))
        return graph.apply("Reciprocal", graph.apply("Add", odds, graph.constant(1.0)))
    raise ValueError(f"the ONNX export cannot express the link function {link!r}")
