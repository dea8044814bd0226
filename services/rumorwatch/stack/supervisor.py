"""`up` and `down`: starts the servers that the settings do not name, and keeps them running."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from filelock import FileLock, Timeout

from rumorwatch.accounts import first_link
from rumorwatch.alerts.rulebook import Rulebook
from rumorwatch.console import address
from rumorwatch.errors import UnavailableError, UserError
from rumorwatch.inference.client import TritonModels
from rumorwatch.settings import Settings
from rumorwatch.stack import kafka, processes, triton
from rumorwatch.stack.processes import LOOPBACK, SELF, Launch, Process
from rumorwatch.stack.state import State, forget_state, postgres_url, read_state, with_local_servers
from rumorwatch.store.database import connect
from rumorwatch.stream import broker

log = logging.getLogger(__name__)


@contextmanager
def _only_stack(settings: Settings) -> Iterator[None]:
    try:
        with FileLock(settings.folder("stack") / "up.lock", timeout=0):
            yield
    except Timeout:
        raise UserError("This home's stack is already up. `rumorwatch down` stops it.") from None


def _stop_children(settings: Settings) -> None:
    """The workers first, so that they finish their batch while the servers still answer."""
    if state := read_state(settings):
        for child in reversed(state.children.values()):
            child.stop()
    triton.clear_remains(settings)
    forget_state(settings)


def _passes(check: Callable[[], object]) -> bool:
    try:
        return bool(check())
    except UnavailableError:
        return False


class _Supervisor:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._logs = settings, settings.folder("logs")
        self._state = State(Process.of(os.getpid()))
        self._state.save(settings)
        self._launches: dict[str, Launch] = {}

    def _start(self, name: str, launch: Launch) -> None:
        self._launches[name] = launch
        self._state.children[name] = processes.start(launch, self._logs / f"{name}.log")
        self._state.save(self._settings)

    def _await(self, name: str, ready: Callable[[], bool]) -> None:
        if name in self._state.children:
            processes.await_ready(self._state.children[name], ready, self._logs / f"{name}.log")

    def start(self, workers: int, url: Callable[[], str]) -> None:
        settings, state = self._settings, self._state
        if not settings.kafka.servers:
            port = processes.free_port(kafka.PORT)
            state.kafka = f"{LOOPBACK}:{port}"
            self._start("kafka", kafka.prepare(settings.cache, settings.folder("kafka"), port))
        if not settings.triton.address:
            port = processes.free_port(triton.PORT)
            state.triton = f"{LOOPBACK}:{port}"
            self._start("triton", triton.prepare(settings, port))
        self._await("kafka", partial(processes.listening, str(state.kafka)))
        self._await("triton", partial(processes.listening, str(state.triton)))

        reachable = with_local_servers(settings)
        broker.create_topics(reachable.kafka)
        TritonModels(reachable.triton).pin()
        worker = Launch([*SELF, "worker"], {"RUMORWATCH_HOME": str(settings.home)})
        names = [f"worker-{number}" for number in range(1, workers + 1)]
        for name in names:
            self._start(name, worker)
        port = settings.console.port or processes.free_port(address.PORT)
        noted = address.forget_port(settings)
        variables = {**worker.environment, "RUMORWATCH_CONSOLE_PORT": str(port)}
        self._start("console", Launch([*SELF, "console", "--no-link"], variables))
        self._await("console", noted.exists)
        for name in names:
            self._await(name, lambda: _passes(partial(broker.is_consuming, reachable.kafka)))
        if settings.adapt.enabled:
            self._start("adapt", Launch([*SELF, "adapt"], worker.environment))
        log.info(
            "Rumorwatch is up. Kafka: %s  Triton: %s  Logs: %s\n"
            "Send posts with `rumorwatch ingest FILE`, and stop with `rumorwatch down`.",
            *(reachable.kafka.servers, reachable.triton.address, self._logs),
        )
        with connect(url()) as db, db.transaction():
            link = first_link(db, console := address.console_url(settings))
        address.announce(console, link)
        state.ready = True
        state.save(settings)

    def restart_the_dead(self) -> None:
        for name, child in list(self._state.children.items()):
            if not child.alive():
                log.warning("%s stopped, and is started again. See its log in %s", name, self._logs)
                if name == "triton":
                    triton.clear_remains(self._settings)
                self._start(name, self._launches[name])


def up(settings: Settings, workers: int) -> None:
    """Runs until interrupted, and leaves nothing behind."""
    with _only_stack(settings), postgres_url(settings) as url:
        Rulebook(settings)  # A broken file is named now, and not in a worker's log.
        _stop_children(settings)  # those of a run that was killed
        try:
            supervisor = _Supervisor(settings)
            connect(url()).close()
            supervisor.start(workers, url)
            while True:
                time.sleep(1)
                supervisor.restart_the_dead()
        finally:
            _stop_children(settings)


def up_detached(settings: Settings, workers: int) -> None:
    """Returns once the stack is ready. Until then its messages are passed on."""
    with _only_stack(settings):
        file = settings.folder("logs") / "up.log"
        file.write_bytes(b"")
    launch = Launch([*SELF, "up", f"--workers={workers}"], {"RUMORWATCH_HOME": str(settings.home)})
    supervisor = processes.start(launch, file)
    with file.open(errors="replace") as messages:

        def settled() -> bool:
            state, alive = read_state(settings), supervisor.alive()
            sys.stderr.write(messages.read())
            return not alive or bool(
                state and state.ready and state.supervisor.pid == supervisor.pid
            )

        try:
            processes.wait_until(settled, float("inf"))
        except KeyboardInterrupt:
            supervisor.stop(seconds=120)
            raise
    if not supervisor.alive():
        raise UserError("The stack did not start.")


def down(settings: Settings) -> None:
    """Also clears up after an `up` that was killed."""
    state = read_state(settings)
    # Leaving this block stops the private Postgres, unless another command still uses it.
    with postgres_url(settings):
        if state:
            state.supervisor.stop(seconds=120)
        with _only_stack(settings):
            _stop_children(settings)
    log.info("Stopped." if state else "The stack was not up.")
