"""A thin way to write an ONNX graph as expressions."""

from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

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
        """With a `default` the input may be left out.

        An initializer of the same name would do that too, but onnxruntime-web would then hide the input.
        """
        if default is None:
            self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
            return name
        optional = helper.make_optional_type_proto(helper.make_tensor_type_proto(kind, shape))
        self._inputs.append(helper.make_value_info(name, optional))

        def branch(operator: str, argument: str) -> GraphProto:
            result = helper.make_tensor_value_info(f"{name}_{operator}", kind, None)
            return helper.make_graph(
                [helper.make_node(operator, [argument], [result.name])], operator, [], [result]
            )

        given, left_out = branch("OptionalGetElement", name), branch("Identity", self._constant(default))
        return str(self("If", self("OptionalHasElement", name), then_branch=given, else_branch=left_out))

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

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        name = f"constant{len(self._constants)}"
        self._constants.append(
            numpy_helper.from_array(array.astype(np.float32) if array.dtype.kind == "f" else array, name)
        )
        return name
