"""A home's private Postgres, shared by the commands that run there."""

import fcntl
import os
import secrets
import shutil
import signal
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil
import psycopg
from filelock import FileLock

from rumorwatch.errors import UserError
from rumorwatch.settings import Settings
from rumorwatch.stack import processes
from rumorwatch.stack.downloads import from_conda_forge
from rumorwatch.stack.processes import LOOPBACK, Launch, Process

_PORT = 15432
_NOBODY = 65534
_OPTIONS = {
    "listen_addresses": LOOPBACK,
    # TCP with a password, since a socket's path may be only about 100 bytes long.
    "unix_socket_directories": "",
    "shared_buffers": "192MB",
    # The default leaves files in /dev/shm after a kill.
    "dynamic_shared_memory_type": "mmap",
    "timezone": "UTC",
    # A failed statement's values are posts, which do not belong in a log.
    "log_error_verbosity": "terse",
    "log_min_error_statement": "panic",
}


def _unprivileged() -> list[str]:
    """Postgres must not run as root. For root it runs as `nobody`, keeping the one capability
    that lets it reach its files, so that no folder above them has to be opened to other users.
    """
    if os.geteuid() != 0:
        return []
    identity = [f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"]
    keep = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
    return ["setpriv", *identity, *keep, "--securebits=+no_setuid_fixup"]


class PrivatePostgres:
    """The first command in starts it, or adopts one left by a killed run. The last out stops it."""

    def __init__(self, settings: Settings) -> None:
        self._cache, self._folder = settings.cache, settings.folder("postgres")
        self._data, self._log = self._folder / "data", settings.folder("logs") / "postgres.log"
        self._password, self._port = self._folder / "password", self._folder / "port"
        self._turn = FileLock(self._folder / "turn.lock")

    def __enter__(self) -> Self:
        # The kernel drops this shared lock however its holder dies.
        self._using = (self._folder / "users.lock").open("w")
        fcntl.flock(self._using, fcntl.LOCK_SH)
        return self

    def __exit__(self, *_: object) -> None:
        with self._turn, self._using:
            try:
                fcntl.flock(self._using, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            if server := self.server():
                server.stop(signal.SIGINT, seconds=60)

    def url(self) -> str:
        """Starts the server if it is not running."""
        with self._turn:
            server = self.server() or self._start()
            password, port = self._password.read_text(), self._port.read_text()
            url = f"postgresql://rumorwatch:{password}@{LOOPBACK}:{port}/postgres"
            processes.await_ready(server, lambda: _answers(url), self._log)
        return url

    def server(self) -> Process | None:
        """Found by its command line, so that there is no moment at which it runs unrecorded."""
        for process in psutil.process_iter(["name"]):
            with suppress(psutil.Error):
                if process.info["name"] == "postgres" and str(self._data) in process.cmdline():
                    return Process.of(process.pid)
        return None

    def _start(self) -> Process:
        programs = from_conda_forge(
            self._cache, "postgres-18", ["postgresql 18.*", "pgvector >=0.8"]
        )
        if not self._data.exists():
            self._create(programs / "bin" / "initdb")
        self._clear_remains()
        port = processes.free_port(int(self._port.read_text()) if self._port.exists() else _PORT)
        self._port.write_text(str(port))
        options = [f"--{name}={value}" for name, value in (_OPTIONS | {"port": port}).items()]
        command = [*_unprivileged(), f"{programs}/bin/postgres", "-D", str(self._data), *options]
        return processes.start(Launch(command), self._log)

    def _create(self, initdb: Path) -> None:
        """The data folder appears whole or not at all."""
        for stopped in self._folder.glob("partial-*"):
            shutil.rmtree(stopped, ignore_errors=True)
        partial = self._folder / f"partial-{os.getpid()}"
        self._password.write_text(secrets.token_hex(24))
        options = ["--username=rumorwatch", f"--pwfile={self._password}", "--auth=scram-sha-256"]
        text = [
            "--encoding=UTF8",
            "--locale=C",
            "--locale-provider=builtin",
            "--builtin-locale=C.UTF-8",
        ]
        processes.run("create the database", [*_unprivileged(), initdb, partial, *options, *text])
        partial.rename(self._data)

    def _clear_remains(self) -> None:
        """A killed server's children leave by themselves. A new one must wait until they have."""
        lock = self._data / "postmaster.pid"
        if lock.exists():
            if not processes.wait_until(lambda: not self._in_use(), 30):
                raise UserError(f"Another Postgres is using {self._data}. Stop it first.")
            lock.unlink()

    def _in_use(self) -> bool:
        running = psutil.process_iter(["name", "cwd"])
        return any(p.info == {"name": "postgres", "cwd": str(self._data)} for p in running)


def _answers(url: str) -> bool:
    try:
        psycopg.connect(url, connect_timeout=5).close()
    except psycopg.OperationalError:
        return False
    return True
