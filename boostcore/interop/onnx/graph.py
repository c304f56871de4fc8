"""A builder of ONNX graphs, on which each step is a function from tensor names to a tensor name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

try:
    from onnx import ModelProto, helper, numpy_helper
except ImportError as error:
    raise ImportError("exporting to ONNX needs onnx: pip install 'boostcore[onnx]'") from error

Tensor = str
ML_DOMAIN = "ai.onnx.ml"
ML_OPERATORS = ("TreeEnsemble", "LabelEncoder")
# These are the oldest operator sets with TreeEnsemble, so that the most runtimes load the model.
OPSETS = {"": 21, ML_DOMAIN: 5}
IR_VERSION = 10
ROWS = "rows"


class Graph:
    """Nodes, constants, inputs and outputs. No name that it makes up is among the ``reserved``."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken = set(reserved)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def input(self, name: str, dtype: DTypeLike, width: int) -> Tensor:
        """Declare an input of rows by ``width``, under one of the reserved names."""
        self._inputs.append(helper.make_tensor_value_info(name, _type(dtype), [ROWS, width]))
        return name

    def output(self, name: str, tensor: Tensor, row_shape: Sequence[int]) -> None:
        """Declare a float64 output."""
        name = self.free_name(name)
        self._nodes.append(helper.make_node("Identity", [tensor], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, _type(float), [ROWS, *row_shape]))

    def constant(self, value: ArrayLike, dtype: DTypeLike = np.float64) -> Tensor:
        name = self.free_name(f"constant_{len(self._constants)}")
        self._constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def integers(self, value: ArrayLike) -> Tensor:
        """Add a constant of indices, axes or lengths."""
        return self.constant(value, np.int64)

    def apply(self, operator: str, *inputs: Tensor, **attributes: Any) -> Tensor:
        """Add a node with one output."""
        return self.apply_many(operator, 1, *inputs, **attributes)[0]

    def apply_many(
        self, operator: str, count: int, *inputs: Tensor, **attributes: Any
    ) -> list[Tensor]:
        """Add a node with ``count`` outputs. An attribute that is an array becomes a tensor."""
        names = [self.free_name(f"{operator}_{len(self._nodes)}") for _ in range(count)]
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = numpy_helper.from_array(value)
        domain = ML_DOMAIN if operator in ML_OPERATORS else None
        self._nodes.append(helper.make_node(operator, inputs, names, domain=domain, **attributes))
        return names

    def cast(self, tensor: Tensor, dtype: DTypeLike) -> Tensor:
        return self.apply("Cast", tensor, to=_type(dtype))

    def columns(self, table: Tensor, positions: ArrayLike) -> Tensor:
        """Select columns of a table."""
        return self.apply("Gather", table, self.integers(positions), axis=1)

    def replace_nan(self, tensor: Tensor, value: float) -> Tensor:
        return self.apply("Where", self.apply("IsNaN", tensor), self.constant(value), tensor)

    def finish(self, version: str, metadata: dict[str, str]) -> ModelProto:
        graph = helper.make_graph(
            self._nodes, "boostcore", self._inputs, self._outputs, self._constants
        )
        model = helper.make_model(
            graph,
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
            producer_name="boostcore",
            producer_version=version,
        )
        helper.set_model_props(model, metadata)
        return model

    def free_name(self, name: str) -> str:
        """Reserve a name, with underscores after it if it is taken."""
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


@dataclass(frozen=True)
class Numbers:
    """A float64 tensor with Python's arithmetic, which adds nodes to its graph."""

    graph: Graph
    tensor: Tensor

    def __add__(self, other: "Numbers | ArrayLike") -> "Numbers":
        return self._apply("Add", other)

    def __sub__(self, other: "Numbers | ArrayLike") -> "Numbers":
        return self._apply("Sub", other)

    def __mul__(self, other: "Numbers | ArrayLike") -> "Numbers":
        return self._apply("Mul", other)

    def __truediv__(self, other: ArrayLike) -> "Numbers":
        return self._apply("Div", other)

    def __floordiv__(self, other: float) -> "Numbers":
        return Numbers(self.graph, self.graph.apply("Floor", (self / other).tensor))

    def __mod__(self, other: float) -> "Numbers":
        return self - self // other * other

    def missing_unless_within(self, low: float, high: float) -> "Numbers":
        """Return NaN in place of any number that is not strictly between these."""
        graph = self.graph
        sides = self._apply("Greater", low).tensor, self._apply("Less", high).tensor
        inside = graph.apply(
            "Where", graph.apply("And", *sides), self.tensor, graph.constant(np.nan)
        )
        return Numbers(graph, inside)

    def _apply(self, operator: str, other: "Numbers | ArrayLike") -> "Numbers":
        second = other.tensor if isinstance(other, Numbers) else self.graph.constant(other)
        return Numbers(self.graph, self.graph.apply(operator, self.tensor, second))


def _type(dtype: DTypeLike) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
