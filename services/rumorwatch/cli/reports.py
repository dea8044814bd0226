"""What commands tell the person who runs them."""

import json
import logging
import math
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from rumorwatch.errors import UserError
from rumorwatch.records import UNSAFE, DeadLetter

log = logging.getLogger(__name__)

FILE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)

_LETTERS_SHOWN = 10
# The seconds until a live source first tells its counts, and the most between two times.
_FIRST_REMINDER, _REMINDERS = 10, 600
_NONE_USABLE = "No record could be used."


def printable(text: str) -> str:
    """One line that cannot move the cursor or restyle a terminal."""
    return UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def print_table(rows: Iterable[Iterable[object]], names: Sequence[str]) -> None:
    from tabulate import tabulate

    cells = [[printable("" if cell is None else str(cell)) for cell in row] for row in rows]
    click.echo(tabulate(cells, list(map(printable, names)), disable_numparse=True))


def print_json(value: object) -> None:
    sys.stdout.write(json.dumps(value) + "\n")


class Summary:
    """Counts what became of each record, and names the first few bad ones as they appear."""

    def __init__(self, if_all_bad: str = _NONE_USABLE) -> None:
        self.counts: Counter[str] = Counter()
        self._if_all_bad = if_all_bad
        self._bad, self._started = 0, time.monotonic()
        self._remind_at, self.undated = math.inf, 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def refuse(self, letters: Iterable[DeadLetter]) -> None:
        for letter in letters:
            self._bad += 1
            if self._bad <= _LETTERS_SHOWN:
                log.warning("Bad record at %s", printable(str(letter)))

    @contextmanager
    def following(self, live: bool) -> Iterator[None]:
        """Ctrl-C is how a live source ends. A file that breaks off still gets its count."""
        self._remind_at = _FIRST_REMINDER if live else math.inf
        try:
            yield
        except KeyboardInterrupt:
            if not live:
                raise
        except UserError:
            if self.counts.total():
                self._tell()
            raise

    def remind(self) -> None:
        if self.seconds > self._remind_at:
            self._remind_at = self.seconds + min(self.seconds, _REMINDERS)
            self._tell()

    def _tell(self) -> None:
        seconds, good = self.seconds, self.counts.total()
        parts = [f"{count:,} {name}" for name, count in self.counts.items()] + [
            f"{self._bad:,} bad"
        ]
        log.info("%s records in %.1f s: %s.", f"{good + self._bad:,}", seconds, ", ".join(parts))

    def close(self, note_on_bad: str = "") -> None:
        """Fails the command if there were records and none was usable."""
        self._tell()
        if self.undated:
            log.warning(
                "%d posts count as undated, since their created_at is absurd or ambiguous. "
                "--dates says how to read 01/02/2024; for stored posts, remove their import first.",
                self.undated,
            )
        if self._bad and note_on_bad:
            log.info(note_on_bad)
        if self._bad and not self.counts.total():
            raise UserError(self._if_all_bad)


DEAD_LETTERS = 'Bad records are kept: rumorwatch sql "SELECT * FROM dead_letters"'
