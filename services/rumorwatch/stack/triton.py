"""NVIDIA's Triton server, from the wheel that NVIDIA publishes it in."""

import hashlib
import os
import shutil
import signal
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

import psutil

from rumorwatch.errors import UserError
from rumorwatch.inference.local import open_models
from rumorwatch.inference.repository import write_repository
from rumorwatch.settings import Settings
from rumorwatch.stack import processes
from rumorwatch.stack.downloads import cached
from rumorwatch.stack.processes import LOOPBACK, Launch, Process
from rumorwatch_models.folder import FOR_POSTS, FOR_TARGETS

PORT = 18001
_VERSION = "0.7.0"
_STUB = "triton_python_backend_stub"
_PYTHON = sysconfig.get_python_version()


def _fetch(target: Path) -> None:
    # Its Python backend needs NumPy 1, which goes beside it and shadows ours there alone.
    wheels = [f"nvidia-pytriton=={_VERSION}", "numpy==1.26.4"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", str(target)]
    processes.run("fetch Triton", [*pip, *wheels])
    server = target / "pytriton" / "tritonserver"
    stub = server / "python_backend_stubs" / _PYTHON / _STUB
    Path(shutil.copy(stub, server / "backends" / "python")).chmod(0o755)
    (server / "bin" / "tritonserver").chmod(0o755)


def _shared_memory(settings: Settings) -> str:
    return f"rumorwatch_{hashlib.sha256(bytes(settings.home)).hexdigest()[:12]}_"


def clear_remains(settings: Settings) -> None:
    """A killed server leaves its shared memory behind, and may leave a model's process too."""
    prefix = _shared_memory(settings)
    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error):
            if process.info["name"] == _STUB and prefix in " ".join(process.cmdline()):
                Process.of(process.pid).stop(signal.SIGKILL)
    for region in Path("/dev/shm").glob(f"{prefix}*"):
        region.unlink(missing_ok=True)


def prepare(settings: Settings, port: int) -> Launch:
    """Fetches the server, builds the models for this machine, and writes their repository."""
    libdir = sysconfig.get_config_var("LIBDIR")
    if sys.platform != "linux" or not Path(libdir, f"libpython{_PYTHON}.so.1.0").exists():
        raise UserError(
            "A local Triton needs Linux and a Python with a shared library (on Debian, the package "
            f"libpython{_PYTHON}). Or set triton.address to a server, or use `rumorwatch watch`."
        )
    programs = cached(settings.cache, f"triton-{_VERSION}-python{_PYTHON}", _fetch)
    models = open_models(settings.models, settings.cache)
    models.runtime.prepare(*FOR_POSTS, *FOR_TARGETS, "verifier")
    folder, server = settings.folder("triton"), programs / "pytriton" / "tritonserver"
    write_repository(models.folder, folder / "models")

    def link(name: str, target: Path) -> str:
        """Triton hands paths to a shell unquoted, and its Python takes only ASCII ones."""
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(target)
        return f"/proc/self/cwd/{name}"

    libraries = [libdir, str(programs / "nvidia_pytriton.libs")]
    libraries += filter(None, [os.environ.get("LD_LIBRARY_PATH")])
    options = {
        "model-repository": "models",
        "backend-directory": link("backends", server / "backends"),
        "backend-config": f"python,shm-region-prefix-name={_shared_memory(settings)}",
        "disable-auto-complete-config": None,
        "grpc-address": LOOPBACK,
        "grpc-port": port,
        "allow-http": "false",
        "allow-metrics": "false",
        "pinned-memory-pool-byte-size": 0,
        "exit-timeout-secs": 5,
        "log-info": "false",
    }
    flags = [
        f"--{name}" + ("" if value is None else f"={value}") for name, value in options.items()
    ]
    environment = {
        "LD_LIBRARY_PATH": os.pathsep.join(libraries),
        # The backend takes its environment from the first python3 on the path.
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
        "PYTHONPATH": link("programs", programs),
        "RUMORWATCH_CACHE": link("cache", settings.cache),
        "RUMORWATCH_MODELS_FOLDER": "",  # The repository has its own copy.
        "RUMORWATCH_MODELS_DEVICE": settings.models.device,
        "RUMORWATCH_MODELS_ENCODER_BACKBONE": link("encoder", models.folder.backbone("encoder")),
        "RUMORWATCH_MODELS_VERIFIER_BACKBONE": link("verifier", models.folder.backbone("verifier")),
    }
    return Launch([server / "bin" / "tritonserver", *flags], environment, folder)
