"""The encoder as an ONNX graph of fused int8 operators.

The graph has no mask: it takes posts of one length, so no work is spent on padding.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from rumorwatch_models.encoder.calibration import quantize
from rumorwatch_models.encoder.network import Encoder

_FUSED = "com.microsoft"


class _Graph:
    """Collects nodes. An input that is not the name of a node becomes a constant."""

    def __init__(self, top: int | None) -> None:
        self.top = top
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: object, **attributes: Any) -> str:
        name = f"node{len(self.nodes)}"
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [name], **attributes))
        return name

    def _constant(self, value: object) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def norm(self, x: str, residual: str, layer: nn.LayerNorm) -> str:
        total = self.op("Add", x, residual)
        return self.op("LayerNormalization", total, layer.weight, layer.bias, epsilon=layer.eps)

    def exact(self, x: str, layer: nn.Linear) -> str:
        return self.op("Add", self.op("MatMul", x, layer.weight.T), layer.bias)

    def products(self, x: str, layers: Sequence[nn.Linear], steps: Tensor) -> list[str]:
        if self.top is None:
            return [self.exact(x, layer) for layer in layers]
        one, zero = np.float32(1), np.uint8(128)
        counted = self.op("QuantizeLinear", self.op("Mul", x, 1 / steps), one, zero)
        outputs = []
        for layer in layers:
            integers, scale = quantize(layer.weight, steps, self.top)
            inputs = (counted, integers.T.to(torch.int8), one, scale, zero, "", layer.bias)
            outputs.append(self.op("MatMulIntegerToFloat", *inputs, domain=_FUSED))
        return outputs


def encoder_graph(encoder: Encoder, top: int | None) -> onnx.ModelProto:
    """Ids (posts, tokens) to vectors (posts, size), with weights within ±top; None is fp32."""
    encoder.requires_grad_(False)
    graph = _Graph(top)
    op = graph.op
    products = encoder.products()
    steps = encoder.input_steps.split([layers[0].in_features for layers in products])
    remaining = zip(products, steps, strict=True)
    norms = (layer for layer in encoder.backbone.modules() if isinstance(layer, nn.LayerNorm))
    config, tables = encoder.backbone.config, encoder.backbone.embeddings

    offsets = tables.position_embeddings.weight + tables.token_type_embeddings.weight[0]
    positions = op("Slice", offsets, [0], op("Shape", "ids", start=1), [0])
    x = graph.norm(op("Gather", tables.word_embeddings.weight, "ids"), positions, next(norms))
    for _ in range(config.num_hidden_layers):
        qkv = graph.products(x, *next(remaining))
        mixed = op("MultiHeadAttention", *qkv, domain=_FUSED, num_heads=config.num_attention_heads)
        x = graph.norm(graph.products(mixed, *next(remaining))[0], x, next(norms))
        wide = op("Gelu", *graph.products(x, *next(remaining)), domain=_FUSED)
        x = graph.norm(graph.products(wide, *next(remaining))[0], x, next(norms))

    mean = op("ReduceMean", x, axes=[1], keepdims=0)
    pooled = op("Concat", op("Gather", x, 0, axis=1), mean, axis=-1)
    traits = op("Tanh", graph.exact(pooled, encoder.traits))
    vectors = op("Concat", op("LpNormalization", mean), traits, axis=-1)

    ids = helper.make_tensor_value_info("ids", TensorProto.INT64, ["posts", "tokens"])
    output = helper.make_tensor_value_info(vectors, TensorProto.FLOAT, ["posts", encoder.size])
    return helper.make_model(
        helper.make_graph(graph.nodes, "encoder", [ids], [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=9,
    )
