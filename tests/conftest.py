import os
import uuid

import psycopg
import pytest
from hypothesis import HealthCheck, settings
from outside import Outside
from stores import Store
from support import Home

from rumorwatch.inference.local import open_matcher, open_models
from rumorwatch.settings import Settings
from rumorwatch.stack.postgres import PrivatePostgres

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A developer's own settings must not point the tests at real servers.
for name in list(os.environ):
    if name.startswith("RUMORWATCH_") and name != "RUMORWATCH_CACHE":
        del os.environ[name]
os.environ["RUMORWATCH_MODELS_DEVICE"] = "cpu"


@pytest.fixture(scope="session")
def defaults(tmp_path_factory):
    return Settings(home=tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def models(defaults):
    """The shipped models on the CPU path."""
    return open_models(defaults.models, defaults.cache)


@pytest.fixture(scope="session")
def matcher(defaults):
    return open_matcher(defaults.models)


@pytest.fixture(scope="session")
def postgres(defaults):
    with PrivatePostgres(defaults) as server:
        yield server


@pytest.fixture
def database(postgres):
    """The address of an empty database on a real server."""
    name, url = f"test_{uuid.uuid4().hex}", postgres.url()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield f"{url.rpartition('/')[0]}/{name}"
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def store(database, models, matcher):
    made = Store(database, models, matcher)
    yield made
    for opened in made.opened:
        opened.close()


@pytest.fixture
def home(tmp_path):
    made = Home(tmp_path / "a home")
    yield made
    if made.processes():
        made.run("down")


@pytest.fixture
def outside():
    with Outside() as server:
        yield server
