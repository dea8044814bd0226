"""Copied into each model of the repository, as the file that Triton loads."""

import os
import sys

# Triton's interpreter ignores PYTHONPATH, and would import from its working folder.
sys.path[:] = filter(None, [*os.environ.get("PYTHONPATH", "").split(os.pathsep), *sys.path])

from rumorwatch.inference.backend import TritonPythonModel  # noqa: E402

__all__ = ["TritonPythonModel"]
