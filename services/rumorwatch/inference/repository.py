"""Writes the Triton model repository."""

import shutil
from pathlib import Path

from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from rumorwatch.inference.signatures import SIGNATURES, WEIGHTS, Tensors, model_name
from rumorwatch_models.folder import ModelFolder

_WEIGHTS: dict[str, object] = {
    "name": WEIGHTS,
    "data_type": "TYPE_STRING",
    "dims": [1],
    "optional": True,
}


def version_number(version: str) -> str:
    """Triton numbers versions. Deriving the number lets a client ask for exactly these weights."""
    return str(int(version, 16))


def write_repository(folder: ModelFolder, target: Path) -> None:
    """Replaces Rumorwatch's own models in `target`, and leaves any others alone."""
    for method, signature in SIGNATURES.items():
        verifies = method == "verify"
        version = folder.digest("verifier") if verifies else folder.version
        parameters = {"method": method, "version": version, "encoder": folder.digest("encoder")}
        config = ModelConfig(
            name=model_name(method),
            backend="python",
            max_batch_size=signature.max_batch,
            input=_tensors(signature.inputs) + [_WEIGHTS] * signature.adapts,
            output=_tensors(signature.outputs),
            # With no delay: requests that queue while a batch runs form the next one.
            dynamic_batching={},
            # The model moves itself to a GPU; this says only where its inputs arrive.
            instance_group=[{"kind": "KIND_CPU"}],
            parameters={name: {"string_value": value} for name, value in parameters.items()},
        )
        model = target / model_name(method)
        shutil.rmtree(model, ignore_errors=True)
        weights = model / version_number(version) / "weights"
        weights.mkdir(parents=True)
        for file in folder.files:
            shutil.copyfile(file, weights / file.name)
        shutil.copy(Path(__file__).with_name("model.py"), weights.parent)
        (model / "config.pbtxt").write_text(text_format.MessageToString(config))


def _tensors(tensors: Tensors) -> list[dict[str, object]]:
    return [
        {"name": name, "data_type": f"TYPE_{kind}", "dims": shape or [1]}
        for name, (kind, shape) in tensors.items()
    ]
