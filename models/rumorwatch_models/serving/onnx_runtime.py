"""The CPU path: int8 graphs in ONNX Runtime, built once on the machine that runs them."""

import os
import pickle
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime
from filelock import FileLock

from rumorwatch_models.arrays import Array, Rows
from rumorwatch_models.errors import ModelError
from rumorwatch_models.folder import ModelFolder

# Raise it when build.py writes other graphs, so that cached ones are not used.
_FORMAT = 1
# Enough rows for a matrix product to run at full speed, and few enough to stay in a core's cache.
_TOKENS_A_RUN = 384


def open_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    """One thread a run: whole runs side by side use the cores better than one split among them."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class OnnxRuntime:
    def __init__(self, folder: ModelFolder, cache: Path) -> None:
        self._folder, self._cache = folder, cache
        self._threads = ThreadPoolExecutor(os.cpu_count())

    def post_files(self) -> Path:
        return self._built("posts", self._folder.version)

    def verifier_files(self) -> Path:
        return self._built("verifier", self._folder.verifier_version)

    def _built(self, part: str, version: str) -> Path:
        target = self._cache / f"{part}-{version}-{_FORMAT}-ort{onnxruntime.__version__}"
        self._cache.mkdir(parents=True, exist_ok=True)
        with FileLock(self._cache / f"{part}.lock"):
            if not target.exists():
                # In a process of its own, so that torch's gigabyte is given back afterwards.
                command = [sys.executable, "-m", "rumorwatch_models.serving.build"]
                job = pickle.dumps((part, self._folder, target))
                if subprocess.run(command, input=job, stdout=sys.__stderr__).returncode:
                    raise ModelError(f"Could not build the {part} model; the cause is above.")
        return target

    @cached_property
    def _encoder(self) -> onnxruntime.InferenceSession:
        return open_session(self.post_files() / "encoder.onnx")

    @cached_property
    def _posts(self) -> onnxruntime.InferenceSession:
        return open_session(self.post_files() / "posts.onnx")

    @cached_property
    def _rumors(self) -> onnxruntime.InferenceSession:
        return open_session(self.post_files() / "rumors.onnx")

    @cached_property
    def _verifier(self) -> onnxruntime.InferenceSession:
        return open_session(self.verifier_files() / "verifier.onnx")

    def encode(self, tokens: Rows) -> Array:
        return self._by_length(self._encoder, tokens, _TOKENS_A_RUN)

    def score_posts(self, vectors: Array, places: Array, words: Array) -> Sequence[Array]:
        inputs = {"vectors": vectors.astype(np.float32), "places": places, "words": words}
        return list(self._posts.run(None, inputs))

    def score_rumors(self, roots: Array, tallies: Array) -> Array:
        inputs = {"roots": roots.astype(np.float32), "tallies": tallies.astype(np.float32)}
        return np.asarray(self._rumors.run(None, inputs)[0])

    def score_pairs(self, tokens: Rows) -> Array:
        # The graph takes one pair, which is work enough for a core.
        return self._by_length(self._verifier, tokens, 1)

    def _by_length(self, session: onnxruntime.InferenceSession, tokens: Rows, limit: int) -> Array:
        """Runs rows of equal length together, longest first, so that nothing is padded."""
        alike = defaultdict(list)
        for index, row in enumerate(tokens):
            alike[len(row)].append(index)
        runs = [
            indices[start : start + max(1, limit // length)]
            for length, indices in sorted(alike.items(), reverse=True)
            for start in range(0, len(indices), max(1, limit // length))
        ]
        outputs = self._threads.map(
            lambda run: session.run(None, {"ids": np.array([tokens[i] for i in run])})[0], runs
        )
        return np.asarray(np.concatenate(list(outputs))[np.argsort(np.concatenate(runs))])
