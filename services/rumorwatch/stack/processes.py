"""Starting a server, knowing it again later, and ending it."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from rumorwatch.errors import UserError

LOOPBACK = "127.0.0.1"
# -P keeps the working folder's files from shadowing modules.
SELF = (sys.executable, "-P", "-m", "rumorwatch")
_LOG_BYTES = 20_000_000
_START_SECONDS = 180


@dataclass(frozen=True)
class Launch:
    command: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict)
    folder: Path | None = None


@dataclass(frozen=True)
class Process:
    """A process id with its start time, so that a reused id is never taken for it."""

    pid: int
    started: float

    @classmethod
    def of(cls, pid: int) -> "Process":
        # Counted from boot, which a change of the clock does not move.
        return cls(pid, psutil.Process(pid).create_time() - psutil.boot_time())

    def alive(self) -> bool:
        with suppress(psutil.NoSuchProcess):
            if abs(Process.of(self.pid).started - self.started) < 1.5:
                with suppress(ChildProcessError):
                    os.waitpid(self.pid, os.WNOHANG)
                return psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        return False

    def stop(self, polite: int = signal.SIGTERM, seconds: float = 20) -> None:
        """Asks, waits, and then kills."""
        for ending, patience in ((polite, seconds), (signal.SIGKILL, 5)):
            if self.alive():
                with suppress(ProcessLookupError):
                    os.kill(self.pid, ending)
                wait_until(lambda: not self.alive(), patience)


def start(launch: Launch, log: Path) -> Process:
    """In a session of its own, so that Ctrl-C reaches only the command that will stop it."""
    if log.exists() and log.stat().st_size > _LOG_BYTES:
        log.replace(log.with_suffix(".log.1"))
    with log.open("ab") as output:
        child = subprocess.Popen(
            launch.command,
            cwd=launch.folder,
            env={**os.environ, **launch.environment},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    process = Process.of(child.pid)
    child.returncode = 0  # Process.alive() reaps it from here on.
    return process


def run(what: str, command: Sequence[str | Path], folder: Path | None = None) -> None:
    """Runs a set-up step quietly, and shows its last words if it fails."""
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise UserError(f"Could not {what}:\n{_tail(done.stdout + done.stderr)}")


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def await_ready(process: Process, ready: Callable[[], bool], log: Path) -> None:
    settled = wait_until(lambda: not process.alive() or ready(), _START_SECONDS)
    if not settled or not process.alive():
        raise UserError(f"{log.stem} did not start. The end of {log}:\n{_tail(log.read_bytes())}")


def _tail(output: bytes) -> str:
    return "\n".join(output.decode(errors="replace").splitlines()[-12:])


def listening(address: str) -> bool:
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def free_port(preferred: int = 0) -> int:
    """The preferred port if nothing holds it, else any free one."""
    with suppress(OSError), socket.create_server((LOOPBACK, preferred)) as probe:
        return int(probe.getsockname()[1])
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])
