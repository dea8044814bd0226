import httpx
import pytest

from rumorwatch import accounts
from rumorwatch.alerts.rulebook import Rulebook
from rumorwatch.console.backend import Backend
from rumorwatch.console.server import serving
from rumorwatch.settings import Settings


class Console:
    """The real server, on a real port, with an account named after each role."""

    def __init__(self, store, url):
        self.store, self.url, self.clients = store, url, []
        for role in accounts.ROLES:
            store.do(accounts.add_user, role, role, "test")

    def link(self, name):
        return self.store.do(accounts.login_link, name, self.url, "test")

    def client(self, name=None):
        """With an API token."""
        self.clients.append(client := httpx.Client(base_url=self.url, trust_env=False, timeout=60))
        if name:
            token = self.store.do(accounts.add_token, name, "test", "test")[1]
            client.headers["authorization"] = f"Bearer {token}"
        return client


@pytest.fixture
def console(store, tmp_path):
    settings = Settings(home=tmp_path)
    backend = Backend(settings, lambda: store.url, store.models, store.matcher, Rulebook(settings))
    with serving(backend) as url:
        yield (made := Console(store, url))
        for client in made.clients:
            client.close()
