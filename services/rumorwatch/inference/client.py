"""The models, asked through Triton over gRPC."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from tritonclient import grpc
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from rumorwatch.errors import UnavailableError
from rumorwatch.inference.repository import version_number
from rumorwatch.inference.signatures import SIGNATURES, VERSION, WEIGHTS, model_name
from rumorwatch.inference.tensors import from_wire, to_wire
from rumorwatch.settings import TritonSettings
from rumorwatch_models.adaptation.version import Adaptation
from rumorwatch_models.arrays import Array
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

_ANSWER_SECONDS = 300
_CHANNEL = [
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    # By default gRPC waits up to two minutes before it notices that a server is back.
    ("grpc.max_reconnect_backoff_ms", 2_000),
    # Posts do not go to a web proxy that happens to be set in the environment.
    ("grpc.enable_http_proxy", 0),
]


def _input(name: str, wire: Array) -> grpc.InferInput:
    return grpc.InferInput(name, wire.shape, np_to_triton_dtype(wire.dtype)).set_data_from_numpy(
        wire
    )


class TritonModels:
    def __init__(self, settings: TritonSettings) -> None:
        self._address, self._version = settings.address, ""
        self._adaptation: Adaptation | None = None
        self._client = grpc.InferenceServerClient(
            settings.address,
            ssl=settings.tls,
            root_certificates=settings.ca_file,
            private_key=settings.key_file,
            certificate_chain=settings.cert_file,
            channel_args=_CHANNEL,
        )

    def pin(self) -> Versions:
        with self._reaching():
            config = self._client.get_model_config(model_name("encode"), client_timeout=10).config
        version, encoder = (config.parameters[name].string_value for name in ("version", "encoder"))
        self._version = version_number(version)
        return Versions(self._adaptation.version if self._adaptation else version, encoder, version)

    def adapted(self, adaptation: Adaptation | None) -> "TritonModels":
        models = copy.copy(self)
        models._adaptation = adaptation
        return models

    def encode(self, texts: Array) -> Encoded:
        return Encoded(**self._ask("encode", self._version, texts))

    def label(self, texts: Array, vectors: Array, places: Array) -> PostLabels:
        return PostLabels(**self._ask("label", self._version, texts, vectors, places))

    def mark(self, texts: Array, topics: Array, roles: Array) -> WordMarks:
        return WordMarks(**self._ask("mark", self._version, texts, topics, roles))

    def rumor(self, texts: Array, roots: Array, tallies: Array) -> Rumors:
        return Rumors(**self._ask("rumor", self._version, texts, roots, tallies))

    def probe(self, targets: Array, vectors: Array) -> Probes:
        return Probes(**self._ask("probe", self._version, targets, vectors))

    def reread(self, texts: Array, vectors: Array) -> TargetStances:
        return TargetStances(**self._ask("reread", self._version, texts, vectors))

    def verify(self, claims: Array, evidence: Array) -> Verification:
        return Verification(**self._ask("verify", "", claims, evidence))

    def _ask(self, method: str, version: str, *arrays: Array) -> dict[str, Array]:
        signature, results = SIGNATURES[method], []
        for start in range(0, len(arrays[0]), signature.max_batch):
            some = (values[start : start + signature.max_batch] for values in arrays)
            named = zip(signature.inputs, some, strict=True)
            inputs = [_input(name, to_wire(signature.inputs, name, rows)) for name, rows in named]
            results.append(self._infer(method, version, inputs))
        return {
            name: from_wire(
                signature.outputs, name, np.concatenate([r.as_numpy(name) for r in results])
            )
            for name in signature.outputs
        }

    def _infer(self, method: str, version: str, inputs: list[grpc.InferInput]) -> grpc.InferResult:
        adaptation = self._adaptation if SIGNATURES[method].adapts else None
        infer = partial(
            self._client.infer,
            model_name(method),
            model_version=version,
            client_timeout=_ANSWER_SECONDS,
            parameters={VERSION: adaptation.version} if adaptation else None,
        )
        with self._reaching():
            result = infer(inputs)
            if adaptation and not result.get_response().outputs:
                weights = np.full((inputs[0].shape()[0], 1), b"", object)
                weights[0, 0] = adaptation.packed
                result = infer([*inputs, _input(WEIGHTS, weights)])
        return result

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except InferenceServerException as error:
            problem = error.message().splitlines()[0]
            raise UnavailableError(
                f"Triton at {self._address} is not available: {problem}."
            ) from None
