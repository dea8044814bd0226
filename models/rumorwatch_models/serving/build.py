"""Merges the adapters into their backbones and writes the graphs of the CPU path.

Run as a module, with the job on standard input.
"""

import logging
import pickle
import shutil
import sys
import warnings
from collections.abc import Iterator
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
from rumorwatch_models.folder import ModelFolder
from rumorwatch_models.heads import load_scores
from rumorwatch_models.labels import STANCES
from rumorwatch_models.serving.onnx_runtime import open_session
from rumorwatch_models.verification.network import PairModel
from rumorwatch_models.verification.pairs import PairTokenizer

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


def _export(
    model: nn.Module, path: Path, free: dict[str, tuple[int, ...]], **inputs: Tensor
) -> None:
    """`free` lists the axes of each input that vary from call to call."""
    shapes = {name: dict.fromkeys(axes, Dim.DYNAMIC) for name, axes in free.items()}
    program = torch.onnx.export(model.eval(), kwargs=inputs, dynamic_shapes=shapes, verbose=False)
    assert program is not None
    program.save(path, external_data=False)


def _outputs(model: nn.Module, graph: Path, rows: list[list[int]]) -> tuple[Array, Array]:
    """What torch in fp32 and the graph each give for the same rows."""
    session = open_session(graph)
    exact = [_Unpadded(model)(torch.tensor([row])).numpy() for row in rows]
    built = [session.run(None, {"ids": np.array([row])})[0] for row in rows]
    return np.concatenate(exact), np.concatenate(built)


def _build_posts(folder: ModelFolder, out: Path) -> Iterator[None]:
    shutil.copy(folder.encoder_backbone() / "tokenizer.json", out)
    encoder, graph = Encoder.load(folder), out / "encoder.onnx"
    yield
    # Processors without VNNI overflow on 8-bit weights, so each form is checked where it will run.
    for top in (127, 63, None):
        graph.write_bytes(encoder_graph(encoder, top).SerializeToString())
        exact, built = _outputs(encoder, graph, PostTokenizer(out)(_PROBES))
        if (exact * built)[:, : encoder.meaning_size].sum(1).mean() > 0.98:
            break
    else:
        raise ModelError("ONNX Runtime does not reproduce the encoder. Is its backbone a BERT?")
    yield
    posts, rumors = load_scores(folder)
    _export(
        posts,
        out / "posts.onnx",
        {"vectors": (0,), "places": (0,), "words": (0, 2)},
        vectors=torch.zeros(2, 3, encoder.size),
        places=torch.zeros(2, dtype=torch.long),
        words=torch.zeros(2, 3, 5, dtype=torch.long),
    )
    roots, tallies = torch.zeros(2, encoder.size), torch.zeros(2, len(STANCES))
    _export(
        rumors, out / "rumors.onnx", {"roots": (0,), "tallies": (0,)}, roots=roots, tallies=tallies
    )
    yield


def _build_verifier(folder: ModelFolder, out: Path) -> Iterator[None]:
    shutil.copy(folder.verifier_backbone() / "tokenizer.json", out)
    model, full, graph = PairModel.load(folder), out / "fp32.onnx", out / "verifier.onnx"
    rows = [pair[0] for pair in PairTokenizer(out)(_PROBES, _PROBES[-1:] * len(_PROBES))]
    yield
    _export(_Unpadded(model), full, {"ids": (1,)}, ids=torch.tensor(rows[:1]))
    yield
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
    yield


@torch.no_grad()
def build(part: str, folder: ModelFolder, target: Path) -> None:
    """The target appears whole or not at all. The caller holds the lock on it."""
    partial = target.with_name(f"{part}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    print(f"Building the {part} model for this machine, once.", file=sys.stderr)
    steps = {"posts": _build_posts, "verifier": _build_verifier}[part](folder, partial)
    for _ in tqdm(steps, total=3, unit="step", leave=False, disable=None):
        pass
    partial.rename(target)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    transformers.logging.disable_progress_bar()
    try:
        build(*pickle.load(sys.stdin.buffer))
    except ModelError as error:
        sys.exit(str(error))
