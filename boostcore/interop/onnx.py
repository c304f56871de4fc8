"""Export a model to ONNX: inputs, then an encoded table, raw scores and the response.

Everything after the inputs is float64, so no threshold or leaf is rounded.
"""

import json
from typing import TYPE_CHECKING

import boostcore
from boostcore.data.class_state import classes_to_state
from boostcore.interop import float32, onnx_derived, onnx_inputs, onnx_scores
from boostcore.interop.onnx_graph import Graph, Tensor
from boostcore.interop.xgboost_objectives import SORTED
from boostcore.model.model import LOGIT_SCALES, Model

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(model: Model) -> "ModelProto":
    """Convert a model to ONNX.

    A model trained on an array has one float32 input, ``X``, of rows by features. One trained on
    a frame has an input of rows by 1 for each column, under its name: text as strings and the
    rest as float64. The outputs ``prediction`` and ``raw`` are what `Model.predict` returns
    without and with ``raw=True``.

    Parameters
    ----------
    model : Model

    Returns
    -------
    onnx.ModelProto

    Raises
    ------
    ValueError
        If ONNX cannot express the model.
    """
    if not isinstance(model, Model):
        raise TypeError(f"model is a {type(model).__name__}; give a Model, such as model_")
    schema = model._schema
    graph = Graph(reserved=onnx_inputs.input_names(schema))
    table = onnx_inputs.read_inputs(graph, schema)
    if model._derived is not None:
        table = onnx_derived.extend(graph, table, model._derived)
    scores = _raw_scores(graph, table, model)
    for name, tensor in (("prediction", _response(graph, scores, model)), ("raw", scores)):
        if model.n_outputs == 1:
            graph.output(name, graph.columns(tensor, 0), [])
        else:
            graph.output(name, tensor, [model.n_outputs])
    if onnx_inputs.takes_array(schema):
        float32.warn_if_blurred(model, "The ONNX model of an array")

    metadata = {"objective": model.objective}
    if model.classes is not None:
        metadata["classes"] = json.dumps(classes_to_state(model.classes)["values"])
    return graph.finish(boostcore.__version__, metadata)


def _raw_scores(graph: Graph, table: Tensor, model: Model) -> Tensor:
    terms = [onnx_scores.repeat_for_rows(graph, table, model._base_score)]
    if model._coefficients is not None:
        terms += onnx_scores.linear_terms(graph, table, model._coefficients, model._category_counts)
    if model.n_trees and model._tree_weights is not None:
        terms.append(onnx_scores.median_of_trees(graph, table, model._trees, model._tree_weights))
    elif model.n_trees:
        terms.append(onnx_scores.sum_of_trees(graph, table, model._trees, model.n_outputs))
    return graph.apply("Sum", *terms)


def _response(graph: Graph, scores: Tensor, model: Model) -> Tensor:
    link = model._link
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
