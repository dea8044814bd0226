"""The class that Triton's Python backend runs for each model."""

import json
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import triton_python_backend_utils as triton

from rumorwatch.inference.local import open_models
from rumorwatch.inference.signatures import SIGNATURES, VERSION, WEIGHTS
from rumorwatch.inference.tensors import blank_row, from_wire, to_wire
from rumorwatch.settings import ServingSettings
from rumorwatch_models.adaptation.version import Adaptation
from rumorwatch_models.serving.models import Models

_VERSIONS_HELD = 3


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        parameters = json.loads(arguments["model_config"])["parameters"]
        method = parameters["method"]["string_value"]
        settings = ServingSettings()
        weights = Path(arguments["model_repository"], arguments["model_version"], "weights")
        models = open_models(settings.models.model_copy(update={"folder": weights}), settings.cache)
        self._method, self._signature = method, SIGNATURES[method]
        self._base, self._versions = models, OrderedDict[str, Models]()
        # Answer once now, so that "ready" means loaded.
        getattr(models, method)(*blank_row(self._signature.inputs, models.folder.vector_size))

    def _models_for(self, request: Any) -> Models | None:
        """A version is named by its weights' digest, so no client can pass others off as it."""
        if not (version := json.loads(request.parameters()).get(VERSION)):
            return self._base
        weights = triton.get_input_tensor_by_name(request, WEIGHTS)
        if weights is not None and version not in self._versions:
            adaptation = Adaptation.unpack(weights.as_numpy()[0, 0])
            if adaptation.base == self._base.folder.version:
                self._versions[adaptation.version] = self._base.adapted(adaptation)
        if version in self._versions:
            self._versions.move_to_end(version)
        while len(self._versions) > _VERSIONS_HELD:
            self._versions.popitem(last=False)
        return self._versions.get(version)

    def _answer(self, models: Models, requests: list[Any]) -> Iterator[Any]:
        inputs, outputs = self._signature.inputs, self._signature.outputs
        given = {
            name: [triton.get_input_tensor_by_name(each, name).as_numpy() for each in requests]
            for name in inputs
        }
        arguments = (from_wire(inputs, name, np.concatenate(given[name])) for name in inputs)
        answer = getattr(models, self._method)(*arguments)
        ends = np.cumsum([len(part) for part in next(iter(given.values()))])[:-1]
        parts = [np.split(to_wire(outputs, name, getattr(answer, name)), ends) for name in outputs]
        for arrays in zip(*parts, strict=True):
            yield triton.InferenceResponse(list(map(triton.Tensor, outputs, arrays)))

    def execute(self, requests: list[Any]) -> list[Any]:
        """Answers the requests of a dynamic batch in one pass for each version."""
        chosen = list(map(self._models_for, requests))
        answers = {
            models: self._answer(
                models, [r for r, m in zip(requests, chosen, strict=True) if m is models]
            )
            for models in chosen
            if models
        }
        return [next(answers[each]) if each else triton.InferenceResponse([]) for each in chosen]
