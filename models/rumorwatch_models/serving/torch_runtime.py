"""The GPU path: half precision, with the encoder replayed as CUDA graphs over length buckets."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from rumorwatch_models.arrays import Array, Rows, pad
from rumorwatch_models.encoder.network import Encoder
from rumorwatch_models.encoder.tokens import MAX_TOKENS
from rumorwatch_models.folder import ModelFolder
from rumorwatch_models.heads import PostScores, load_scores
from rumorwatch_models.rumor.head import RumorHead
from rumorwatch_models.verification.network import PairModel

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
        with torch.cuda.graph(self._graph):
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

    def post_files(self) -> Path:
        return self._folder.encoder_backbone()

    def verifier_files(self) -> Path:
        return self._folder.verifier_backbone()

    @cached_property
    def _encoders(self) -> dict[int, Callable[[Tensor, Tensor], Tensor]]:
        encoder = Encoder.load(self._folder).to(self._device, self._type)
        with torch.no_grad():
            on_gpu = self._device.type == "cuda"
            return {width: _Replay(encoder, width) if on_gpu else encoder for width in _WIDTHS}

    @cached_property
    def _scores(self) -> tuple[PostScores, RumorHead]:
        posts, rumors = load_scores(self._folder)
        return posts.to(self._device), rumors.to(self._device)

    @cached_property
    def _verifier(self) -> PairModel:
        return PairModel.load(self._folder).to(self._device, self._type)

    def _send(self, values: Array) -> Tensor:
        return torch.tensor(values, device=self._device)

    @torch.no_grad()
    def encode(self, tokens: Rows) -> Array:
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
    def score_posts(self, vectors: Array, places: Array, words: Array) -> Sequence[Array]:
        scores = self._scores[0](self._send(vectors).float(), self._send(places), self._send(words))
        return [score.cpu().numpy() for score in scores]

    @torch.no_grad()
    def score_rumors(self, roots: Array, tallies: Array) -> Array:
        scores = self._scores[1](self._send(roots).float(), self._send(tallies).float())
        return np.asarray(scores.cpu().numpy())

    @torch.no_grad()
    def score_pairs(self, tokens: Rows) -> Array:
        order = sorted(range(len(tokens)), key=lambda index: -len(tokens[index]))
        logits, start = [], 0
        while start < len(order):
            end = start + _TOKENS_A_PAIR_BATCH // len(tokens[order[start]])
            logits.append(
                self._verifier(*map(self._send, pad([tokens[i] for i in order[start:end]])))
            )
            start = end
        return np.asarray(torch.cat(logits).float().cpu().numpy()[np.argsort(order)])
