"""Playing records back at the pace at which they were written."""

import pickle
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress

from rumorwatch.dates import read_time
from rumorwatch.errors import BadRecordError, UserError
from rumorwatch.records import Record

# A quoted post may be years older than the rest.
_LONGEST_PAUSE = 60


def _timed(records: Iterable[Record]) -> Iterator[tuple[float, bytes]]:
    """One with no date goes with the newest before it."""
    newest = 0.0
    for record in records:
        written = None
        with suppress(BadRecordError):
            fields = record.fields()
            written = read_time(fields.get("edited_at") or fields.get("created_at"))
        newest = max(newest, at := written.timestamp() if written else newest)
        yield at, pickle.dumps(record)


def in_event_time(records: Iterable[Record], speed: float) -> Iterator[Record]:
    """Sorted on disk first, so that a file may be in any order and of any size."""
    with closing(sqlite3.connect("", check_same_thread=False)) as db:
        db.execute("CREATE TABLE records (at, record)")
        fault = None
        try:
            db.executemany("INSERT INTO records VALUES (?, ?)", _timed(records))
        except UserError as error:  # What came before is played all the same.
            fault = error
        before = due = 0.0
        for at, record in db.execute("SELECT at, record FROM records ORDER BY at, rowid"):
            pause = min((at - before) / speed, _LONGEST_PAUSE)
            before, due = at, due + pause if before else time.monotonic()
            time.sleep(max(0, due - time.monotonic()))
            yield pickle.loads(record)
        if fault:
            raise fault
