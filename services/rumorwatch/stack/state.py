"""What a home's running stack is made of, and where other commands find its servers."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field

from rumorwatch.settings import Settings
from rumorwatch.stack.processes import Process


@dataclass
class State:
    supervisor: Process
    # In the order they were started.
    children: dict[str, Process] = field(default_factory=dict)
    kafka: str | None = None
    triton: str | None = None
    ready: bool = False

    def save(self, settings: Settings) -> None:
        partial = settings.folder("stack") / "state.partial"
        partial.write_text(json.dumps(asdict(self)))
        partial.replace(partial.with_suffix(".json"))


def read_state(settings: Settings) -> State | None:
    try:
        saved = json.loads((settings.home / "stack" / "state.json").read_text())
    except FileNotFoundError:
        return None
    children = {name: Process(**child) for name, child in saved["children"].items()}
    return State(**saved | {"supervisor": Process(**saved["supervisor"]), "children": children})


def forget_state(settings: Settings) -> None:
    (settings.home / "stack" / "state.json").unlink(missing_ok=True)


def with_local_servers(settings: Settings) -> Settings:
    """Fills in Kafka and Triton from this home's running stack, where the settings name none."""
    state = read_state(settings)
    if state is None or not state.supervisor.alive():
        return settings
    kafka = settings.kafka.model_copy(update={"servers": settings.kafka.servers or state.kafka})
    triton = settings.triton.model_copy(update={"address": settings.triton.address or state.triton})
    return settings.model_copy(update={"kafka": kafka, "triton": triton})


@contextmanager
def postgres_url(settings: Settings) -> Iterator[Callable[[], str]]:
    """Gives the address of the configured database, or else keeps the private one running."""
    if settings.postgres.url:
        yield settings.postgres.url.get_secret_value
    else:
        from rumorwatch.stack.postgres import PrivatePostgres

        with PrivatePostgres(settings) as private:
            yield private.url
