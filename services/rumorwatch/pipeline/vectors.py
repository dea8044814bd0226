"""Stored vectors. One from another encoder is never used, and is made again."""

import logging
from collections.abc import Callable, Iterator, Sequence

from rumorwatch.pipeline import labelling
from rumorwatch.pipeline.labelling import Encoded, chunks
from rumorwatch.posts import Key
from rumorwatch.store import claims as claim_rows
from rumorwatch.store import evidence as evidence_rows
from rumorwatch.store import posts as post_rows
from rumorwatch.store.database import Connection, Database
from rumorwatch_models.arrays import texts_array
from rumorwatch_models.claims.matcher import encode_entries
from rumorwatch_models.encoder.vectors import meanings
from rumorwatch_models.serving.interface import Inference, Versions

log = logging.getLogger(__name__)

_CHUNK = 256


def recall(
    db: Connection, models: Inference, keys: set[Key], versions: Versions
) -> dict[Key, Encoded]:
    found, outdated = post_rows.find_encoded(db, keys, versions.encoder)
    return found | labelling.encode(models, outdated)


def _outdated(
    database: Database, kind: str, find: Callable[[Connection, str], list[int]], encoder: str
) -> Iterator[Sequence[int]]:
    """A search would miss a row with an old vector, so all are made again before any search."""
    with database.transaction() as db:
        outdated = find(db, encoder)
    if outdated:
        log.info("The encoder has changed. Indexing %d %s again.", len(outdated), kind)
    return chunks(outdated, _CHUNK)


def renew_claims(database: Database, models: Inference, encoder: str) -> None:
    for some in _outdated(database, "claims", claim_rows.outdated, encoder):
        with database.transaction() as db:
            if texts := claim_rows.texts(db, some):
                vectors = meanings(models.encode(texts_array(texts.values())).vectors)
                claim_rows.save_vectors(db, zip(texts, vectors, strict=True), encoder)


def renew_evidence(database: Database, models: Inference, encoder: str) -> None:
    for some in _outdated(database, "pieces of evidence", evidence_rows.outdated, encoder):
        with database.transaction() as db:
            if found := evidence_rows.load(db, some):
                vectors = encode_entries(models, [each.entry for each in found.values()])
                evidence_rows.save_vectors(db, dict(zip(found, vectors, strict=True)), encoder)
