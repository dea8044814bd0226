"""The rules in force. They follow their file, and outlast a broken edit."""

import logging
import threading
import time
import uuid
from pathlib import Path

from rumorwatch.alerts.rulefile import parse_rules, read_bytes
from rumorwatch.alerts.rules import Rules
from rumorwatch.errors import UserError
from rumorwatch.settings import Settings

log = logging.getLogger(__name__)

_LOOK_SECONDS, _SETTLE_SECONDS = 1, 0.1


def rules_file(settings: Settings) -> Path:
    return settings.alerts.rules or settings.home / "rules.toml"


class Rulebook:
    def __init__(self, settings: Settings) -> None:
        self.path = rules_file(settings)
        # So that a process which starts during a broken edit, or was idle during the last good
        # one, has the same rules as the others.
        self._last_good = settings.folder("rules") / "last-good.toml"
        self.problem: str | None = None
        self._lock, self._looked_at = threading.Lock(), time.monotonic()
        self._content = self._read()
        if not self._adopt() and not self._fall_back():
            raise UserError(self.problem)

    def __call__(self) -> Rules:
        with self._lock:
            if time.monotonic() - self._looked_at >= _LOOK_SECONDS:
                self._follow()
                self._looked_at = time.monotonic()
            return self._rules

    def _read(self) -> bytes | str:
        """The file's content, or why it cannot be read."""
        try:
            return read_bytes(self.path)
        except FileNotFoundError:
            return b""
        except OSError as error:
            return f"Cannot read {self.path}: {error.strerror}."

    def _follow(self) -> None:
        if (content := self._read()) == self._content:
            return
        time.sleep(_SETTLE_SECONDS)  # An editor empties the file before it writes it.
        if content == self._read():
            self._content = content
            if self._adopt():
                log.info("Loaded the rules in %s.", self.path)
            else:
                self._fall_back()

    def _adopt(self) -> bool:
        try:
            if isinstance(self._content, str):
                raise UserError(self._content)
            self._rules, self.problem = parse_rules(self._content, str(self.path)), None
        except UserError as error:
            self.problem = str(error)
            return False
        partial = self._last_good.with_name(uuid.uuid4().hex)
        partial.write_bytes(self._content)
        partial.replace(self._last_good)
        return True

    def _fall_back(self) -> bool:
        if is_kept := self._last_good.exists():
            self._rules = parse_rules(self._last_good.read_bytes(), str(self._last_good))
            log.warning("%s The rules from before this edit stay in force.", self.problem)
        return is_kept
