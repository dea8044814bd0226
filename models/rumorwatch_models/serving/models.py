"""From text to labels, in this process. Each part loads when it is first needed."""

import shutil
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from rumorwatch_models.arrays import Array, Rows, pad, softmax
from rumorwatch_models.encoder.tokens import PostTokenizer
from rumorwatch_models.errors import ModelError
from rumorwatch_models.folder import ModelFolder
from rumorwatch_models.serving.interface import Encoded, PostLabels, Rumors, Verification, Versions
from rumorwatch_models.topics.lexicon import Lexicon
from rumorwatch_models.verification.debiasing import ClaimOnly, debias
from rumorwatch_models.verification.pairs import PairTokenizer

Device = Literal["auto", "cpu", "cuda"]


class Runtime(Protocol):
    """Runs the networks. `*_files` makes a part ready, and gives its tokenizer's folder."""

    def post_files(self) -> Path: ...
    def verifier_files(self) -> Path: ...
    def encode(self, tokens: Rows) -> Array: ...
    def score_posts(self, vectors: Array, places: Array, words: Array) -> Sequence[Array]: ...
    def score_rumors(self, roots: Array, tallies: Array) -> Array: ...
    def score_pairs(self, tokens: Rows) -> Array: ...


def open_runtime(folder: ModelFolder, cache: Path, device: Device) -> Runtime:
    # torch takes seconds to import, so it is asked only where a driver is installed.
    if device == "cuda" or (device == "auto" and shutil.which("nvidia-smi")):
        import torch

        if torch.cuda.is_available():
            from rumorwatch_models.serving.torch_runtime import TorchRuntime

            return TorchRuntime(folder, torch.device("cuda"))
        if device == "cuda":
            raise ModelError('models.device is "cuda", but torch sees no GPU. Set it to "auto".')
    from rumorwatch_models.serving.onnx_runtime import OnnxRuntime

    return OnnxRuntime(folder, cache)


class Models:
    def __init__(self, folder: ModelFolder, runtime: Runtime) -> None:
        self.folder, self.runtime = folder, runtime

    @cached_property
    def _post_tokenizer(self) -> PostTokenizer:
        return PostTokenizer(self.runtime.post_files())

    @cached_property
    def _pair_tokenizer(self) -> PairTokenizer:
        return PairTokenizer(self.runtime.verifier_files())

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon.load(self.folder.lexicon)

    @cached_property
    def _claim_only(self) -> ClaimOnly:
        return ClaimOnly.load(self.folder.claim_only)

    def pin(self) -> Versions:
        return Versions(self.folder.version, self.folder.encoder_id)

    def encode(self, texts: Array) -> Encoded:
        return Encoded(self.runtime.encode(self._post_tokenizer(texts)).astype(np.float16))

    def label(self, texts: Array, vectors: Array, places: Array) -> PostLabels:
        lexicon = self._lexicon
        rows: dict[str, int] = {}
        positions = [rows.setdefault(text, len(rows)) for text in texts.flat]
        bags, _ = pad([lexicon.bag(text) for text in rows])
        words = bags[positions].reshape(*texts.shape, -1)
        # As in training, a parent or root with no text counts as missing.
        present = texts != ""
        present[:, 0] = True
        vectors = vectors * present[..., None]
        stances, topics, roles, abuse = self.runtime.score_posts(vectors, places, words)
        names = lexicon.name_topics(topics, words), np.array(lexicon.roles, object)[roles]
        return PostLabels(stances, *names, abuse)

    def rumor(self, roots: Array, tallies: Array) -> Rumors:
        return Rumors(self.runtime.score_rumors(roots, tallies))

    def verify(self, claims: Array, evidence: Array) -> Verification:
        pairs = self._pair_tokenizer(list(claims), list(evidence))
        read = softmax(self.runtime.score_pairs([window for pair in pairs for window in pair]))
        # Long evidence is read in windows, and the one that says most about the claim answers.
        spans = pairwise(accumulate(map(len, pairs), initial=0))
        plain = np.stack([read[start + read[start:end, 2].argmin()] for start, end in spans])
        plain[[not text.strip() for text in evidence]] = (0, 0, 1)
        margins = self._claim_only.margins(list(claims))
        debiased = debias(plain, self._claim_only.strength * margins)
        return Verification(plain, 1 / (1 + np.exp(-margins)), debiased)
