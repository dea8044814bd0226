"""A model folder: what was trained, without the pretrained backbones that it adapts."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from safetensors import safe_open

from rumorwatch_models.errors import ModelError

SHIPPED = Path(__file__).parent / "shipped"

Part = Literal["encoder", "heads", "reader", "targets", "matcher", "verifier"]
FOR_POSTS: tuple[Part, ...] = ("encoder", "heads")
FOR_TARGETS: tuple[Part, ...] = ("reader", "targets")


@dataclass(frozen=True)
class Backbone:
    """A Hugging Face model by name, or a folder that holds one."""

    name: str
    revision: str | None = None

    def fetch(self) -> Path:
        if Path(self.name).is_dir():
            return Path(self.name)
        from huggingface_hub import hf_hub_download

        try:
            for file in ("config.json", "tokenizer.json", "model.safetensors"):
                path = hf_hub_download(self.name, file, revision=self.revision)
        except (OSError, ValueError) as error:
            raise ModelError(
                f"Could not get the backbone {self.name}: {error}\nWithout access to Hugging Face, "
                "set models.encoder_backbone and models.verifier_backbone to folders with copies."
            ) from error
        return Path(path).parent

    def metadata(self) -> dict[str, str]:
        return {"backbone": self.name, "revision": self.revision or ""}


ENCODER_BACKBONE = Backbone(
    "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
)
VERIFIER_BACKBONE = Backbone(
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", "6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
)
# Only training uses it.
TOXICITY_BACKBONE = Backbone("unitary/toxic-bert", "4d6c22e74ba2fdd26bc4f7238f50766b045a0d94")


@dataclass(frozen=True)
class ModelFolder:
    """The files of one model version. The two overrides name local copies of its backbones."""

    path: Path = SHIPPED
    encoder_override: Path | None = None
    verifier_override: Path | None = None
    _digests: dict[tuple[Part, ...], str] = field(default_factory=dict, init=False, compare=False)

    @property
    def encoder(self) -> Path:
        return self.path / "encoder.safetensors"

    @property
    def heads(self) -> Path:
        return self.path / "heads.safetensors"

    @property
    def topics(self) -> Path:
        return self.path / "topics.safetensors"

    @property
    def lexicon(self) -> Path:
        return self.path / "lexicon.json"

    @property
    def verifier(self) -> Path:
        return self.path / "verifier.safetensors"

    @property
    def targets(self) -> Path:
        return self.path / "targets.safetensors"

    @property
    def catalogue(self) -> Path:
        return self.path / "catalogue.json"

    @property
    def reader(self) -> Path:
        return self.path / "reader.safetensors"

    @property
    def matcher(self) -> Path:
        return self.path / "matcher.json"

    @property
    def claim_only(self) -> Path:
        return self.path / "claim_only.safetensors"

    @property
    def sources(self) -> Path:
        """Only adaptation reads it, so it is no part of what is served."""
        return self.path / "sources.safetensors"

    @property
    def parts(self) -> dict[Part, tuple[Path, ...]]:
        """What is served together, and the files that it is made from."""
        return {
            "encoder": (self.encoder,),
            "heads": (self.heads, self.topics, self.lexicon),
            "reader": (self.reader,),
            "targets": (self.targets, self.catalogue),
            "matcher": (self.matcher,),
            "verifier": (self.verifier, self.claim_only),
        }

    @property
    def files(self) -> list[Path]:
        return [file for files in self.parts.values() for file in files]

    def digest(self, *parts: Part) -> str:
        """Names the weights of some parts. Vectors compare only under one digest of the encoder."""
        if parts not in self._digests:
            self._digests[parts] = _digest(*(file for part in parts for file in self.parts[part]))
        return self._digests[parts]

    @property
    def version(self) -> str:
        """Names the models that label posts."""
        return self.digest(*FOR_POSTS, *FOR_TARGETS)

    @cached_property
    def vector_size(self) -> int:
        with safe_open(self.encoder, "np") as file:
            traits, pooled = file.get_slice("traits.weight").get_shape()
        return int(pooled // 2 + traits)

    def backbone(self, part: Part) -> Path:
        """Of the encoder, or of a pair model. The reader and the verifier share theirs."""
        override = self.encoder_override if part == "encoder" else self.verifier_override
        return override or _recorded_backbone(self.parts[part][0]).fetch()


def _recorded_backbone(weights: Path) -> Backbone:
    with safe_open(weights, "np") as file:
        metadata = file.metadata()
    return Backbone(metadata["backbone"], metadata["revision"] or None)


def _digest(*files: Path) -> str:
    digest = hashlib.sha256()
    for file in files:
        if not file.is_file():
            raise ModelError(f"{file} is missing. `rumorwatch train` makes a whole model folder.")
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]
