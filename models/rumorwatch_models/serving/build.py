"""Merges the adapters into their backbones and writes the graphs of the CPU path.

Run as a module, with the job on standard input.
"""

import logging
import pickle
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
import transformers
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from torch import Tensor, nn
from torch.export import Dim
from tqdm import tqdm

from rumorwatch_models.arrays import Array
from rumorwatch_models.encoder.graph import encoder_graph
from rumorwatch_models.encoder.network import Encoder
from rumorwatch_models.encoder.tokens import PostTokenizer
from rumorwatch_models.errors import ModelError
from rumorwatch_models.folder import ModelFolder, Part
from rumorwatch_models.pairs.network import PairModel
from rumorwatch_models.pairs.tokens import PairTokenizer
from rumorwatch_models.serving.networks import LOADERS
from rumorwatch_models.serving.onnx_runtime import open_session

_PROBES = (
    "Reports say the bridge on the north road has collapsed, two people hurt http://example.org",
    "is this confirmed? who is the source??",
    "That's not true. The photo is from 2011 and was taken in another city.",
    "The bridge opened to traffic in 1964 and is still in use.",
)


class _Unpadded(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor) -> Tensor:
        output: Tensor = self.model(ids, torch.ones_like(ids, dtype=torch.bool))
        return output


def _export(model: nn.Module, path: Path, free: tuple[int, ...], inputs: dict[str, Tensor]) -> None:
    """`free` lists the axes of the inputs that vary from call to call."""
    shapes = {name: dict.fromkeys(free, Dim.DYNAMIC) for name in inputs}
    program = torch.onnx.export(model.eval(), kwargs=inputs, dynamic_shapes=shapes, verbose=False)
    assert program is not None
    program.save(path, external_data=False)


def _outputs(model: nn.Module, graph: Path, rows: list[list[int]]) -> tuple[Array, Array]:
    """What torch in fp32 and the graph each give for the same rows."""
    session = open_session(graph)
    exact = [_Unpadded(model)(torch.tensor([row])).numpy() for row in rows]
    built = [session.run(None, {"ids": np.array([row])})[0] for row in rows]
    return np.concatenate(exact), np.concatenate(built)


def _build_encoder(folder: ModelFolder, out: Path) -> None:
    shutil.copy(folder.backbone("encoder") / "tokenizer.json", out)
    encoder, graph = Encoder.load(folder), out / "model.onnx"
    # Processors without VNNI overflow on 8-bit weights, so each form is checked where it will run.
    for top in (127, 63, None):
        graph.write_bytes(encoder_graph(encoder, top).SerializeToString())
        exact, built = _outputs(encoder, graph, PostTokenizer(out)(_PROBES))
        if (exact * built)[:, : encoder.meaning_size].sum(1).mean() > 0.98:
            return
    raise ModelError("ONNX Runtime does not reproduce the encoder. Is its backbone a BERT?")


def _build_pair_model(folder: ModelFolder, part: Part, out: Path) -> None:
    shutil.copy(folder.backbone(part) / "tokenizer.json", out)
    model, full, graph = PairModel.load(folder, part), out / "fp32.onnx", out / "model.onnx"
    rows = [pair[0] for pair in PairTokenizer(out)(_PROBES, _PROBES[-1:] * len(_PROBES))]
    _export(_Unpadded(model), full, (0, 1), {"ids": torch.tensor(2 * rows[:1])})
    # The word table, then the products. DeBERTa's activations have outliers: one scale a tensor
    # changes one verdict in six, so they are scaled in blocks.
    quantize_dynamic(full, graph, op_types_to_quantize=["Gather"])
    blocks = MatMulNBitsQuantizer(str(graph), bits=8, is_symmetric=True, accuracy_level=4)
    blocks.process()
    onnx.save(blocks.model.model, graph)
    exact, built = _outputs(model, graph, rows)
    if np.abs(exact - built).mean() < 0.15:
        full.unlink()
    else:
        full.replace(graph)


@torch.no_grad()
def build(folder: ModelFolder, targets: dict[Part, Path]) -> None:
    """Each target appears whole or not at all. The caller holds the lock on them."""
    print(f"Building for this machine, once: {', '.join(targets)}.", file=sys.stderr)
    for part, target in tqdm(targets.items(), unit="model", leave=False, disable=None):
        partial = target.with_name(f"{part}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        if part == "encoder":
            _build_encoder(folder, partial)
        elif part in LOADERS:
            for name, (network, inputs) in LOADERS[part](folder).items():
                _export(network, partial / f"{name}.onnx", (0,), inputs)
        else:
            _build_pair_model(folder, part, partial)
        partial.rename(target)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    transformers.logging.disable_progress_bar()
    try:
        build(*pickle.load(sys.stdin.buffer))
    except ModelError as error:
        sys.exit(str(error))
