"""From text to labels, in this process. Each part loads when it is first needed."""

import shutil
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from rumorwatch_models.arrays import Array, Rows, softmax, texts_array
from rumorwatch_models.encoder.tokens import PostTokenizer
from rumorwatch_models.errors import ModelError
from rumorwatch_models.folder import ModelFolder, Part
from rumorwatch_models.pairs.tokens import PairTokenizer
from rumorwatch_models.serving.interface import (
    Encoded,
    PostLabels,
    Probes,
    Rumors,
    TargetStances,
    Verification,
    Versions,
    WordMarks,
)
from rumorwatch_models.targets.catalogue import Catalogue, grams
from rumorwatch_models.text import words
from rumorwatch_models.topics.lexicon import NO_TOPIC, Lexicon
from rumorwatch_models.verification.debiasing import ClaimOnly, debias
from rumorwatch_models.verification.relevance import discount

Device = Literal["auto", "cpu", "cuda"]


class Runtime(Protocol):
    """Runs the networks. A part is made ready when it is first used, or sooner by `prepare`."""

    def prepare(self, *parts: Part) -> None: ...
    def tokenizer(self, part: Part) -> Path: ...
    def encode(self, tokens: Rows) -> Array: ...
    def run(self, part: Part, network: str, inputs: dict[str, Array]) -> Sequence[Array]: ...
    def score_pairs(self, part: Part, tokens: Rows) -> Array: ...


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


def as_read(texts: Array, vectors: Array) -> Array:
    """As in training, a parent or root with no text counts as missing."""
    present = texts != ""
    present[:, 0] = True
    return np.asarray(vectors.astype(np.float32) * present[..., None])


class Models:
    def __init__(self, folder: ModelFolder, runtime: Runtime) -> None:
        self.folder, self.runtime = folder, runtime

    @cached_property
    def _post_tokenizer(self) -> PostTokenizer:
        return PostTokenizer(self.runtime.tokenizer("encoder"))

    @cached_property
    def _reader_tokenizer(self) -> PairTokenizer:
        return PairTokenizer(self.runtime.tokenizer("reader"))

    @cached_property
    def _verifier_tokenizer(self) -> PairTokenizer:
        return PairTokenizer(self.runtime.tokenizer("verifier"))

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon.load(self.folder.lexicon)

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue.load(self.folder.catalogue)

    @cached_property
    def _claim_only(self) -> ClaimOnly:
        return ClaimOnly.load(self.folder.claim_only)

    def pin(self) -> Versions:
        return Versions(self.folder.version, self.folder.digest("encoder"))

    def encode(self, texts: Array) -> Encoded:
        return Encoded(self.runtime.encode(self._post_tokenizer(texts)).astype(np.float16))

    def label(self, texts: Array, vectors: Array, places: Array) -> PostLabels:
        lexicon = self.lexicon
        bags = lexicon.bags(texts.flat).reshape(*texts.shape, -1)
        inputs = {"vectors": as_read(texts, vectors), "places": places, "words": bags}
        stances, topics, roles, abuse, checkable = self.runtime.run("heads", "posts", inputs)
        names = texts_array([*lexicon.topics, NO_TOPIC])[topics], texts_array(lexicon.roles)[roles]
        return PostLabels(stances, *names, roles, abuse, checkable)

    def mark(self, texts: Array, topics: Array, roles: Array) -> WordMarks:
        lexicon, found = self.lexicon, [words(text) for text in texts]
        lengths = list(map(len, found))
        if not any(lengths):
            return WordMarks(texts_array([""] * len(texts)))
        # A name from another model version counts as no topic, or as the first role.
        topic_ids = {name: n for n, name in enumerate(lexicon.topics)}
        role_ids = {name: n for n, name in enumerate(lexicon.roles)}
        inputs = {
            "words": np.array([lexicon.ids.get(word, 0) for each in found for word in each]),
            "topics": np.repeat([topic_ids.get(name, len(topic_ids)) for name in topics], lengths),
            "roles": np.repeat([role_ids.get(name, 0) for name in roles], lengths),
        }
        (marks,) = self.runtime.run("heads", "marks", inputs)
        letters, ends = "".join(np.where(marks, "d", "t")), accumulate(lengths, initial=0)
        return WordMarks(texts_array(letters[start:end] for start, end in pairwise(ends)))

    def rumor(self, texts: Array, roots: Array, tallies: Array) -> Rumors:
        bags, counts = self.lexicon.bags(texts), tallies.astype(np.float32)
        inputs = {"roots": roots.astype(np.float32), "words": bags, "tallies": counts}
        return Rumors(*self.runtime.run("heads", "rumors", inputs))

    def probe(self, targets: Array, vectors: Array) -> Probes:
        known = self._catalogue.numbers(list(targets))
        inputs = {"vectors": vectors.astype(np.float32), "known": known}
        return Probes(*self.runtime.run("targets", "probes", inputs))

    def read(self, pairs: Sequence[tuple[str, str]]) -> Array:
        """The pair model's logits for each post and target, before any head."""
        return self.runtime.score_pairs("reader", self._reader_tokenizer.toward(pairs))

    def reread(self, texts: Array, vectors: Array) -> TargetStances:
        pairs = [(post, target) for post, target in texts]
        nodes, kinds, links = self._catalogue.commonsense.graphs(pairs)
        inputs = {
            "vectors": vectors.astype(np.float32),
            "readings": self.read(pairs),
            "nodes": nodes,
            "kinds": kinds,
            "links": links,
            "grams": grams(list(texts[:, 0])),
            "known": self._catalogue.numbers(list(texts[:, 1])),
        }
        return TargetStances(*self.runtime.run("targets", "stances", inputs))

    def verify(self, claims: Array, evidence: Array) -> Verification:
        pairs = self._verifier_tokenizer(list(claims), list(evidence))
        windows = [window for pair in pairs for window in pair]
        read = softmax(self.runtime.score_pairs("verifier", windows))
        # Long evidence is read in windows, and the one that says most about the claim answers.
        spans = pairwise(accumulate(map(len, pairs), initial=0))
        plain = np.stack([read[start + read[start:end, 2].argmin()] for start, end in spans])
        plain[[not text.strip() for text in evidence]] = (0, 0, 1)
        margins = self._claim_only.margins(list(claims))
        debiased = debias(plain, self._claim_only.strength * margins)
        debiased = discount(debiased, list(claims), list(evidence))
        versions = texts_array([self.folder.digest("verifier")] * len(claims))
        return Verification(plain, 1 / (1 + np.exp(-margins)), debiased, versions)
