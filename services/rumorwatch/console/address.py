"""Where people reach the console."""

import logging
from contextlib import suppress
from pathlib import Path

from rumorwatch.settings import Settings

log = logging.getLogger(__name__)

PORT = 18470


def _local(host: str, port: int) -> str:
    shown = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{shown}:{port}"


def note_port(settings: Settings, port: int) -> None:
    """So that the other commands of this home can link to it."""
    (settings.folder("console") / "url").write_text(_local(settings.console.host, port))


def forget_port(settings: Settings) -> Path:
    """Returns the file that the next console to start will write."""
    (file := settings.folder("console") / "url").unlink(missing_ok=True)
    return file


def announce(console: str, link: str | None) -> None:
    log.info("The console is at %s", console)
    if link:
        log.info("Log in with this link, which works once:\n\n  %s\n", link)


def console_url(settings: Settings) -> str:
    noted = ""
    with suppress(FileNotFoundError):
        noted = (settings.home / "console" / "url").read_text()
    chosen = settings.console
    return chosen.url or noted or _local(chosen.host, chosen.port or PORT)
