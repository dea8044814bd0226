"""Rounds at intervals, each in a process of its own, so that torch's memory is given back."""

import logging
import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rumorwatch.pipeline.background import in_background
from rumorwatch.settings import Settings
from rumorwatch.stack.processes import SELF

log = logging.getLogger(__name__)


@contextmanager
def adapting(settings: Settings, at_once: bool = False) -> Iterator[None]:
    """Leaving it stops a round that is under way, which then changes nothing."""
    stopping, seconds = threading.Event(), 60 * settings.adapt.minutes
    waits = iter([0] if at_once else [])
    environment = {**os.environ, "RUMORWATCH_HOME": str(settings.home)}

    def step() -> bool:
        if stopping.wait(next(waits, seconds)):
            return False
        command = [*SELF, "adapt", "--once", "--scheduled"]
        # In a session of its own, so that Ctrl-C reaches only the process that will stop it.
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=2, env=environment, start_new_session=True
        ) as child:
            while child.poll() is None and not stopping.wait(0.2):
                pass
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(5)
            child.kill()
        if child.returncode and not stopping.is_set():
            log.warning("A round of adaptation failed. The active model is as it was.")
        return True

    with in_background("adaptation", step, stopping):
        yield
