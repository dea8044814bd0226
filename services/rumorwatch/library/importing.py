"""Bringing the library up to date with what a source holds."""

import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from tqdm import tqdm

from rumorwatch.library.evidence import Evidence, same_review
from rumorwatch.pipeline.labelling import chunks
from rumorwatch.pipeline.retries import patiently
from rumorwatch.store import evidence as evidence_rows
from rumorwatch.store.database import Connection, Database
from rumorwatch_models.claims.matcher import Matcher, encode_entries
from rumorwatch_models.serving.interface import Inference

_CHUNK = 512


def _versions(
    db: Connection, entries: Sequence[Evidence], given: set[bytes]
) -> list[dict[int, Evidence]]:
    """For each entry, the stored versions of it that the source no longer gives."""
    holding = defaultdict[int, dict[int, Evidence]](dict)
    stored = evidence_rows.with_handles(db, {h for entry in entries for h in entry.handles})
    for number, old in stored.items():
        for handle in old.handles if old.digest not in given else ():
            holding[handle][number] = old
    return [
        {n: old for h in entry.handles for n, old in holding[h].items() if same_review(entry, old)}
        for entry in entries
    ]


class Importer:
    def __init__(self, database: Database, models: Inference, matcher: Matcher) -> None:
        self._database, self._models, self._matcher = database, models, matcher

    def load(self, entries: Sequence[Evidence], stopping: threading.Event) -> Counter[str]:
        """Counts what became of the entries. A run that was cut short may simply be repeated."""
        counts = Counter(dict.fromkeys(("new", "corrected", "unchanged"), 0))
        given = {entry.digest for entry in entries}
        with tqdm(total=len(entries), unit="entry", leave=False, disable=None, delay=1) as progress:
            for some in chunks(entries, _CHUNK):
                if stopping.is_set():
                    return counts
                counts.update(patiently(partial(self._store, some, given), stopping))
                progress.update(len(some))
        if entries and entries[0].is_passage:
            patiently(partial(self._drop_passages, entries[0].source, given), stopping)
        return counts

    def _store(self, entries: Sequence[Evidence], given: set[bytes]) -> list[str]:
        with self._database.transaction() as db:
            held = evidence_rows.held(db, [entry.digest for entry in entries], entries[0].source)
            unseen = [entry for entry in entries if entry.digest not in held]
            replacing = {
                entry: old
                for entry, old in zip(unseen, _versions(db, unseen, given), strict=True)
                if not any(map(entry.is_older_than, old.values()))
            }
        if replacing:
            encoder, new = self._models.pin().encoder, list(replacing)
            vectors = encode_entries(self._models, [each.entry for each in new])
            words = [self._matcher.bag(each.entry).terms for each in new]
            with self._database.transaction() as db:
                evidence_rows.add(db, new, vectors, words, encoder)
                replaced = {number for old in replacing.values() for number in old}
                evidence_rows.note_overruled(db, replaced, entries[0].source)
                evidence_rows.delete(db, replaced)
        return [
            "unchanged" if entry not in replacing else "corrected" if replacing[entry] else "new"
            for entry in entries
        ]

    def _drop_passages(self, source: str, given: set[bytes]) -> None:
        """A document is replaced whole. A feed is not: it may show only its latest fact-checks."""
        with self._database.transaction() as db:
            stored = evidence_rows.from_source(db, source).items()
            evidence_rows.delete(
                db, [n for n, (digest, passage) in stored if passage and digest not in given]
            )
