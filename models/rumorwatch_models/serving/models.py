"""From text to labels, in this process. Each part loads when it is first needed."""

import copy
import shutil
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from rumorwatch_models.adaptation.rows import target_evidence
from rumorwatch_models.adaptation.version import Adaptation
from rumorwatch_models.arrays import Array, Rows, softmax, texts_array
from rumorwatch_models.encoder.tokens import PostTokenizer
from rumorwatch_models.errors import ModelError
from rumorwatch_models.folder import ModelFolder, Part
from rumorwatch_models.labels import Place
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

_UNADAPTED = Adaptation("")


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


class _Loaded:
    """What all the adaptations of one base model share."""

    def __init__(self, folder: ModelFolder, runtime: Runtime) -> None:
        self._folder, self._runtime = folder, runtime

    @cached_property
    def post_tokenizer(self) -> PostTokenizer:
        return PostTokenizer(self._runtime.tokenizer("encoder"))

    @cached_property
    def reader_tokenizer(self) -> PairTokenizer:
        return PairTokenizer(self._runtime.tokenizer("reader"))

    @cached_property
    def verifier_tokenizer(self) -> PairTokenizer:
        return PairTokenizer(self._runtime.tokenizer("verifier"))

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon.load(self._folder.lexicon)

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue.load(self._folder.catalogue)

    @cached_property
    def claim_only(self) -> ClaimOnly:
        return ClaimOnly.load(self._folder.claim_only)


class Models:
    def __init__(self, folder: ModelFolder, runtime: Runtime) -> None:
        self.folder, self.runtime = folder, runtime
        self._loaded, self._adaptation = _Loaded(folder, runtime), _UNADAPTED

    @property
    def lexicon(self) -> Lexicon:
        return self._loaded.lexicon

    def pin(self) -> Versions:
        base = self.folder.version
        return Versions(
            base if self._adaptation is _UNADAPTED else self._adaptation.version,
            self.folder.digest("encoder"),
            base,
        )

    def adapted(self, adaptation: Adaptation | None) -> "Models":
        models = copy.copy(self)
        models._adaptation = adaptation or _UNADAPTED
        return models

    def encode(self, texts: Array) -> Encoded:
        return Encoded(self.runtime.encode(self._loaded.post_tokenizer(texts)).astype(np.float16))

    def label(self, texts: Array, vectors: Array, places: Array) -> PostLabels:
        lexicon = self.lexicon
        bags = lexicon.bags(texts.flat).reshape(*texts.shape, -1)
        inputs = {"vectors": as_read(texts, vectors), "places": places, "words": bags}
        stances, topics, roles, abuse, checkable = self.runtime.run("heads", "posts", inputs)
        adaptation, own = self._adaptation, (texts[:, 0], vectors[:, 0])
        named = texts_array([*lexicon.topics, NO_TOPIC])[topics]
        return PostLabels(
            # Stance is adapted on replies. A root's is toward the claim that it reports.
            np.where(
                places[:, None] == Place.ROOT, stances, adaptation.answer("stance", *own, stances)
            ),
            adaptation.topics.pick(texts) if adaptation.topics else named,
            texts_array(lexicon.roles)[roles],
            roles,
            adaptation.answer("abuse", *own, abuse),
            checkable,
        )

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
        (scores,) = self.runtime.run("heads", "rumors", inputs)
        return Rumors(self._adaptation.answer("rumor", texts, roots, scores))

    def probe(self, targets: Array, vectors: Array) -> Probes:
        known = self._loaded.catalogue.numbers(list(targets))
        inputs = {"vectors": vectors.astype(np.float32), "known": known}
        return Probes(*self.runtime.run("targets", "probes", inputs))

    def read(self, pairs: Sequence[tuple[str, str]]) -> Array:
        """The pair model's logits for each post and target, before any head."""
        return self.runtime.score_pairs("reader", self._loaded.reader_tokenizer.toward(pairs))

    def reread(self, texts: Array, vectors: Array) -> TargetStances:
        pairs = [(post, target) for post, target in texts]
        nodes, kinds, links = self._loaded.catalogue.commonsense.graphs(pairs)
        inputs = {
            "vectors": vectors.astype(np.float32),
            "readings": self.read(pairs),
            "nodes": nodes,
            "kinds": kinds,
            "links": links,
            "grams": grams(list(texts[:, 0])),
            "known": self._loaded.catalogue.numbers(list(texts[:, 1])),
        }
        (stances,) = self.runtime.run("targets", "stances", inputs)
        evidence = target_evidence(stances, inputs["readings"])
        return TargetStances(self._adaptation.toward(texts, vectors[:, 0], evidence), evidence)

    def verify(self, claims: Array, evidence: Array) -> Verification:
        pairs = self._loaded.verifier_tokenizer(list(claims), list(evidence))
        windows = [window for pair in pairs for window in pair]
        read = softmax(self.runtime.score_pairs("verifier", windows))
        # Long evidence is read in windows, and the one that says most about the claim answers.
        spans = pairwise(accumulate(map(len, pairs), initial=0))
        plain = np.stack([read[start + read[start:end, 2].argmin()] for start, end in spans])
        plain[[not text.strip() for text in evidence]] = (0, 0, 1)
        margins = self._loaded.claim_only.margins(list(claims))
        debiased = debias(plain, self._loaded.claim_only.strength * margins)
        debiased = discount(debiased, list(claims), list(evidence))
        versions = texts_array([self.folder.digest("verifier")] * len(claims))
        return Verification(plain, 1 / (1 + np.exp(-margins)), debiased, versions)
