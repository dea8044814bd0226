"""Serves the console on a thread of this process."""

import ipaddress
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import uvicorn

from rumorwatch.console.address import PORT, console_url, note_port
from rumorwatch.console.app import create_app
from rumorwatch.console.backend import Backend
from rumorwatch.errors import UserError
from rumorwatch.settings import ConsoleSettings

log = logging.getLogger(__name__)


def _listen(settings: ConsoleSettings) -> socket.socket:
    """With no port set, any free one will do if the usual one is taken."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    if not settings.port:
        with suppress(OSError):
            return socket.create_server((settings.host, PORT), family=family)
    try:
        return socket.create_server((settings.host, settings.port or 0), family=family)
    except OSError as error:
        problem = (error.strerror or str(error)).partition(" (while")[0]
        raise UserError(
            f"The console cannot listen on console.host and console.port: {problem}."
        ) from None


@contextmanager
def serving(backend: Backend) -> Iterator[str]:
    """Gives the console's address."""
    settings = backend.settings
    config = uvicorn.Config(
        create_app(backend),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(config)
    backend.warm_up()
    with _listen(settings.console) as listener, closing(backend):
        # Accepted sockets inherit it. Without it, a short answer is held back for 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host, port = listener.getsockname()[:2]
        note_port(settings, port)
        if not ipaddress.ip_address(host).is_loopback and not console_url(settings).startswith(
            "https"
        ):
            log.warning(
                "The console is on the network without TLS. "
                "Put an HTTPS proxy before it, and set console.url."
            )
        threads = [
            threading.Thread(target=server.run, args=[[listener]], daemon=True),
            backend.changes,
        ]
        for thread in threads:
            thread.start()
        try:
            yield console_url(settings)
        finally:
            backend.stopping.set()
            server.should_exit = True
            for thread in threads:
                thread.join(10)
