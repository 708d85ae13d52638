"""A thin way to write an ONNX graph as expressions."""

from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

OPSET = 17
IR_VERSION = 8  # The newest `onnx` would write one that older runtimes refuse.
END = 2**62

Shape = list[int | str]


class Graph:
    """Tensors are known by name. Any other argument becomes a constant, of float32 unless it holds integers."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []

    def __call__(self, operator: str, *arguments: Any, outputs: int = 1, **attributes: Any) -> Any:
        inputs = [item if isinstance(item, str) else self._constant(item) for item in arguments]
        names = [f"{operator}{len(self._nodes)}_{i}" for i in range(outputs)]
        self._nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names[0] if outputs == 1 else names

    def rows(self, tensor: str, first: Any, stop: Any = END) -> str:
        """`tensor[first:stop]`. A bound is a number, or a tensor of one."""
        bounds = ([bound] if isinstance(bound, int) else bound for bound in (first, stop))
        return str(self("Slice", tensor, *bounds))

    def length(self, tensor: str) -> str:
        return str(self("Shape", tensor, end=1))

    def input(self, name: str, shape: Shape, default: Any = None, kind: int = TensorProto.FLOAT) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        if default is not None:
            self._constant(default, name)
        return name

    def output(self, name: str, tensor: str, shape: Shape, kind: int = TensorProto.FLOAT) -> None:
        for node in self._nodes:  # Renaming saves an Identity node, which a one-row call would feel.
            for names in (node.input, node.output):
                names[:] = [name if other == tensor else other for other in names]
        self._outputs.append(helper.make_tensor_value_info(name, kind, shape))

    def model(self, metadata: dict[str, str]) -> ModelProto:
        graph = helper.make_graph(self._nodes, "edge-rbf", self._inputs, self._outputs, self._constants)
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="edge-rbf"
        )
        helper.set_model_props(model, metadata)
        return model

    def _constant(self, value: Any, name: str | None = None) -> str:
        array = np.asarray(value)
        name = name or f"constant{len(self._constants)}"
        self._constants.append(
            numpy_helper.from_array(array.astype(np.float32) if array.dtype.kind == "f" else array, name)
        )
        return name
