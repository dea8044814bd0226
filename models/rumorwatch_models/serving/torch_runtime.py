"""The GPU path: half precision, with the encoder replayed as CUDA graphs over length buckets."""

import threading
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from rumorwatch_models.arrays import Array, Rows, pad
from rumorwatch_models.encoder.network import Encoder
from rumorwatch_models.encoder.tokens import MAX_TOKENS
from rumorwatch_models.folder import ModelFolder, Part
from rumorwatch_models.pairs.network import PairModel
from rumorwatch_models.serving.networks import LOADERS

_WIDTHS = (16, 32, 48, 64, MAX_TOKENS)
_TOKENS_A_GRAPH = 8_192
_TOKENS_A_PAIR_BATCH = 32_768


class _Replay:
    """A model captured at one shape. Replaying it costs one launch, not one an operator."""

    def __init__(self, model: nn.Module, width: int) -> None:
        self._model = model  # The graph holds only the addresses of its weights.
        self._ids = torch.zeros(_TOKENS_A_GRAPH // width, width, dtype=torch.long, device="cuda")
        self._mask = torch.ones_like(self._ids, dtype=torch.bool)
        model(self._ids, self._mask)  # Libraries set themselves up outside the capture.
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
            self._output: Tensor = model(self._ids, self._mask)

    def __call__(self, ids: Tensor, mask: Tensor) -> Tensor:
        # Rows past the batch keep their last contents; rows never affect each other.
        self._ids[: len(ids)] = ids
        self._mask[: len(ids)] = mask
        self._graph.replay()
        return self._output[: len(ids)].clone()


class TorchRuntime:
    """On torch's CPU device it runs in fp32 with no graphs, as the reference for the int8 path."""

    def __init__(self, folder: ModelFolder, device: torch.device) -> None:
        self._folder, self._device = folder, device
        self._type = torch.float16 if device.type == "cuda" else torch.float32
        self._encoding = threading.Lock()  # A replayed graph has one set of buffers.
        self._networks = cache(self._load_networks)
        self._pair_models = cache(self._load_pair_model)

    def prepare(self, *parts: Part) -> None:
        """Nothing is built, so this only fetches the backbones."""
        for part in set(parts) - LOADERS.keys():
            self._folder.backbone(part)

    def tokenizer(self, part: Part) -> Path:
        return self._folder.backbone(part)

    @cached_property
    def _encoders(self) -> dict[int, Callable[[Tensor, Tensor], Tensor]]:
        encoder = Encoder.load(self._folder).to(self._device, self._type)
        with torch.no_grad():
            on_gpu = self._device.type == "cuda"
            return {width: _Replay(encoder, width) if on_gpu else encoder for width in _WIDTHS}

    def _load_networks(self, part: Part) -> dict[str, nn.Module]:
        loaded = LOADERS[part](self._folder)
        return {name: network.to(self._device) for name, (network, _) in loaded.items()}

    def _load_pair_model(self, part: Part) -> PairModel:
        return PairModel.load(self._folder, part).to(self._device, self._type)

    def _send(self, values: Array) -> Tensor:
        return torch.tensor(values, device=self._device)

    def encode(self, tokens: Rows) -> Array:
        with self._encoding, torch.no_grad():
            return self._encode(tokens)

    def _encode(self, tokens: Rows) -> Array:
        ids, mask = pad(tokens, MAX_TOKENS)
        buckets = np.searchsorted(_WIDTHS, mask.sum(1))
        order = np.argsort(buckets)
        sizes = np.bincount(buckets, minlength=len(_WIDTHS)).tolist()
        groups = zip(
            _WIDTHS,
            self._send(ids[order]).split(sizes),
            self._send(mask[order]).split(sizes),
            strict=True,
        )
        vectors = [
            self._encoders[width](
                some_ids[at : at + rows, :width], some_mask[at : at + rows, :width]
            )
            for width, some_ids, some_mask in groups
            for rows in [_TOKENS_A_GRAPH // width]
            for at in range(0, len(some_ids), rows)
        ]
        return np.asarray(torch.cat(vectors).cpu().numpy()[np.argsort(order)])

    @torch.no_grad()
    def run(self, part: Part, network: str, inputs: dict[str, Array]) -> Sequence[Array]:
        sent = {name: self._send(values) for name, values in inputs.items()}
        return [output.cpu().numpy() for output in self._networks(part)[network](**sent)]

    @torch.no_grad()
    def score_pairs(self, part: Part, tokens: Rows) -> Array:
        model = self._pair_models(part)
        order = sorted(range(len(tokens)), key=lambda index: -len(tokens[index]))
        logits, start = [], 0
        while start < len(order):
            end = start + _TOKENS_A_PAIR_BATCH // len(tokens[order[start]])
            logits.append(model(*map(self._send, pad([tokens[i] for i in order[start:end]]))))
            start = end
        return np.asarray(torch.cat(logits).float().cpu().numpy()[np.argsort(order)])
