"""A model folder: what was trained, without the pretrained backbones that it adapts."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from safetensors import safe_open

from rumorwatch_models.errors import ModelError

SHIPPED = Path(__file__).parent / "shipped"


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


@dataclass(frozen=True)
class ModelFolder:
    """The files of one model version. The two overrides name local copies of its backbones."""

    path: Path = SHIPPED
    encoder_override: Path | None = None
    verifier_override: Path | None = None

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
    def claim_only(self) -> Path:
        return self.path / "claim_only.safetensors"

    @property
    def files(self) -> tuple[Path, ...]:
        return self.encoder, self.heads, self.topics, self.lexicon, self.verifier, self.claim_only

    @cached_property
    def encoder_id(self) -> str:
        """Vectors may be compared only when they carry the same one."""
        return _digest(self.encoder)

    @cached_property
    def version(self) -> str:
        """Names the models that label posts."""
        return _digest(self.encoder, self.heads, self.topics, self.lexicon)

    @cached_property
    def verifier_version(self) -> str:
        return _digest(self.verifier, self.claim_only)

    @cached_property
    def vector_size(self) -> int:
        with safe_open(self.heads, "np") as file:
            return int(file.get_slice("stance.post.weight").get_shape()[1])

    def encoder_backbone(self) -> Path:
        return self.encoder_override or _recorded_backbone(self.encoder).fetch()

    def verifier_backbone(self) -> Path:
        return self.verifier_override or _recorded_backbone(self.verifier).fetch()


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
