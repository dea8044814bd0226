"""The CPU path: int8 graphs in ONNX Runtime, built once on the machine that runs them."""

import os
import pickle
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from filelock import FileLock

from rumorwatch_models.arrays import Array, Rows
from rumorwatch_models.errors import ModelError
from rumorwatch_models.folder import ModelFolder, Part

# Raise it when build.py writes other graphs, so that cached ones are not used.
_FORMAT = 2
# Enough rows for a matrix product to run at full speed, and few enough to stay in a core's cache.
_TOKENS_A_RUN, _PAIR_TOKENS_A_RUN = 384, 256


def open_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    """One thread a run: whole runs side by side use the cores better than one split among them."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class OnnxRuntime:
    def __init__(self, folder: ModelFolder, cache: Path) -> None:
        self._folder, self._cache = folder, cache
        self._sessions: dict[tuple[Part, str], onnxruntime.InferenceSession] = {}
        self._threads = ThreadPoolExecutor(os.cpu_count())
        # Pair models never hold up labelling. On Linux each thread has a priority of its own.
        self._spare_threads = ThreadPoolExecutor(os.cpu_count(), initializer=partial(os.nice, 10))

    def _built(self, part: Part) -> Path:
        name = f"{part}-{self._folder.digest(part)}-{_FORMAT}-ort{onnxruntime.__version__}"
        return self._cache / name

    def prepare(self, *parts: Part) -> None:
        if all(self._built(part).exists() for part in parts):
            return
        self._cache.mkdir(parents=True, exist_ok=True)
        with FileLock(self._cache / "build.lock"):
            if missing := {p: self._built(p) for p in parts if not self._built(p).exists()}:
                # In a process of its own, so that torch's gigabyte is given back afterwards.
                command = [sys.executable, "-m", "rumorwatch_models.serving.build"]
                job = pickle.dumps((self._folder, missing))
                if subprocess.run(command, input=job, stdout=sys.__stderr__).returncode:
                    raise ModelError("Could not build the models; the cause is above.")

    def tokenizer(self, part: Part) -> Path:
        self.prepare(part)
        return self._built(part)

    def _session(self, part: Part, network: str = "model") -> onnxruntime.InferenceSession:
        if (part, network) not in self._sessions:
            self.prepare(part)
            self._sessions[part, network] = open_session(self._built(part) / f"{network}.onnx")
        return self._sessions[part, network]

    def encode(self, tokens: Rows) -> Array:
        return _by_length(self._session("encoder"), self._threads, tokens, _TOKENS_A_RUN)

    def run(self, part: Part, network: str, inputs: dict[str, Array]) -> Sequence[Array]:
        return list(self._session(part, network).run(None, inputs))

    def score_pairs(self, part: Part, tokens: Rows) -> Array:
        return _by_length(self._session(part), self._spare_threads, tokens, _PAIR_TOKENS_A_RUN)


def _by_length(
    session: onnxruntime.InferenceSession, threads: ThreadPoolExecutor, tokens: Rows, limit: int
) -> Array:
    """Runs rows of equal length together, longest first, so that nothing is padded."""
    alike = defaultdict(list)
    for index, row in enumerate(tokens):
        alike[len(row)].append(index)
    runs = [
        indices[start : start + max(1, limit // length)]
        for length, indices in sorted(alike.items(), reverse=True)
        for start in range(0, len(indices), max(1, limit // length))
    ]
    outputs = threads.map(
        lambda run: session.run(None, {"ids": np.array([tokens[i] for i in run])})[0], runs
    )
    return np.asarray(np.concatenate(list(outputs))[np.argsort(np.concatenate(runs))])
