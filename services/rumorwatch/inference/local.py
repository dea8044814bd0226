"""The models in this process, as the settings choose them."""

from pathlib import Path

from rumorwatch.settings import ModelSettings
from rumorwatch_models.folder import SHIPPED, ModelFolder
from rumorwatch_models.serving.models import Models, open_runtime


def model_folder(settings: ModelSettings) -> ModelFolder:
    path = settings.folder or SHIPPED
    return ModelFolder(path, settings.encoder_backbone, settings.verifier_backbone)


def open_models(settings: ModelSettings, cache: Path) -> Models:
    folder = model_folder(settings)
    return Models(folder, open_runtime(folder, cache / "models", settings.device))
