"""The class that Triton's Python backend runs for each model."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import triton_python_backend_utils as triton

from rumorwatch.inference.local import open_models
from rumorwatch.inference.signatures import SIGNATURES
from rumorwatch.inference.tensors import blank_row, from_wire, to_wire
from rumorwatch.settings import ServingSettings


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        parameters = json.loads(arguments["model_config"])["parameters"]
        method = parameters["method"]["string_value"]
        settings = ServingSettings()
        weights = Path(arguments["model_repository"], arguments["model_version"], "weights")
        models = open_models(settings.models.model_copy(update={"folder": weights}), settings.cache)
        self._answer, self._signature = getattr(models, method), SIGNATURES[method]
        # Answer once now, so that "ready" means loaded.
        self._answer(*blank_row(self._signature.inputs, models.folder.vector_size))

    def execute(self, requests: list[Any]) -> list[Any]:
        """Answers all the requests of a dynamic batch in one pass."""
        inputs, outputs = self._signature.inputs, self._signature.outputs
        given = {
            name: [triton.get_input_tensor_by_name(each, name).as_numpy() for each in requests]
            for name in inputs
        }
        answer = self._answer(*(from_wire(inputs, n, np.concatenate(given[n])) for n in inputs))
        ends = np.cumsum([len(part) for part in next(iter(given.values()))])[:-1]
        parts = [np.split(to_wire(outputs, name, getattr(answer, name)), ends) for name in outputs]
        return [
            triton.InferenceResponse(list(map(triton.Tensor, outputs, arrays)))
            for arrays in zip(*parts, strict=True)
        ]
