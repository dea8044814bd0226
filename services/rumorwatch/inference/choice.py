"""Where a command that needs no servers asks its questions."""

from rumorwatch.inference.client import TritonModels
from rumorwatch.inference.local import open_models
from rumorwatch.settings import Settings
from rumorwatch_models.folder import Part
from rumorwatch_models.serving.interface import Inference


def nearest_models(settings: Settings, *needed: Part) -> Inference:
    """Triton if there is one, so that the answers are those of the running system."""
    if settings.triton.address:
        return TritonModels(settings.triton)
    models = open_models(settings.models, settings.cache)
    models.runtime.prepare(*needed)
    return models
