"""Export a model to ONNX: inputs, then an encoded table, raw scores and the response.

Everything after the inputs is float64, so no threshold or leaf is rounded.
"""

import json
from typing import Any

import numpy as np

import boostcore
from boostcore.data.targets.classes import classes_to_state
from boostcore.interop import float32
from boostcore.interop.onnx import inputs, scores
from boostcore.interop.onnx.extracted import append_extracted
from boostcore.interop.onnx.graph import Graph, Tensor
from boostcore.interop.xgboost.objectives import SORTED
from boostcore.model.ensemble import Ensemble
from boostcore.model.links import logit_scale


def to_onnx(model: Ensemble, dtype: Any, base_margin: bool | None) -> Any:
    """Do what `Model.to_onnx` does.

    A model trained on an array has one input, ``X``, of rows by features. One trained on a frame
    has an input of rows by 1 for each column, under its name: text as strings and the rest as
    float64. The outputs ``prediction`` and ``raw`` are what `Model.predict` returns without and
    with ``raw=True``. The optional input ``base_margin`` is float64, of rows by outputs.
    """
    if base_margin is None:
        base_margin = _was_trained_with_offsets(model)
    elif not isinstance(base_margin, bool | np.bool_):
        raise TypeError(
            f"base_margin is a {type(base_margin).__name__}; give True or False, and feed the "
            "offsets themselves to the graph"
        )
    schema = model.schema
    graph = Graph(reserved=inputs.input_names(schema))
    table = inputs.read_inputs(graph, schema, inputs.array_type(model, dtype))
    if model.extracted is not None:
        table = append_extracted(graph, table, model.extracted, schema)
    if model.derived is not None:
        table = inputs.append_derived(graph, table, model.derived)
    raw = _raw_scores(graph, table, model, base_margin)
    for name, tensor in (("prediction", _response(graph, raw, model)), ("raw", raw)):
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
    # A stored model may lack `expects_offsets`, but it has a `replaced_score` if it had offsets. So
    # does every model imported from XGBoost, which can be recognised by its float32 gains.
    gains = model.trees.nodes["gain"]
    return not (model.schema.absent_is_missing or (gains == float32.nearest(gains)).all())


def _raw_scores(graph: Graph, table: Tensor, model: Ensemble, takes_offsets: bool) -> Tensor:
    start, terms = model.base_score, []
    if takes_offsets:
        start = start - model.replaced_by_offsets()
        terms.append(graph.input(graph.free_name("base_margin"), np.float64, model.n_outputs))
    terms.append(scores.repeat_for_rows(graph, table, start))
    if model.coefficients is not None:
        terms += scores.linear_terms(graph, table, model.coefficients, model.category_counts)
    terms += [scores.smooth_terms(graph, table, it, model.n_outputs) for it in model.smooth]
    if model.n_trees and model.tree_weights is not None:
        terms.append(scores.median_of_trees(graph, table, model.trees, model.tree_weights))
    elif model.n_trees:
        terms.append(scores.sum_of_trees(graph, table, model.trees, model.n_outputs))
    return graph.apply("Sum", *terms)


def _response(graph: Graph, raw: Tensor, model: Ensemble) -> Tensor:
    link = model.link
    if link == "identity":
        return raw
    if link == "exp":
        return graph.apply("Exp", raw)
    if link == "softmax":
        return graph.apply("Softmax", raw, axis=1)
    if link == SORTED:
        return scores.sort_rows(graph, raw, model.n_outputs)[0]
    if link == "signed_square":
        return graph.apply("Mul", raw, graph.apply("Abs", raw))
    if link == "step":
        return graph.apply("Sign", graph.apply("Max", raw, graph.constant(0.0)))
    if scale := logit_scale(link):
        # onnxruntime's Sigmoid loses the digits of small probabilities.
        odds = graph.apply("Exp", graph.apply("Mul", raw, graph.constant(-scale)))
        return graph.apply("Reciprocal", graph.apply("Add", odds, graph.constant(1.0)))
    raise ValueError(f"the ONNX export cannot express the link function {link!r}")
