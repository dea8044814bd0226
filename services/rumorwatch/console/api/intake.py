"""Taking posts in over HTTP."""

import io
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from rumorwatch.console.access import Moderator
from rumorwatch.console.backend import Backend, Served
from rumorwatch.pipeline.labelling import chunks
from rumorwatch.sources.files import read_stream
from rumorwatch.store import imports

router = APIRouter(tags=["posts"])

MOST_BYTES, _MOST_RECORDS = 10_000_000, 10_000
_BODY = {
    "required": True,
    "description": "Posts and deletions, in any format that a file may have.",
    "content": {"application/json": {"schema": {"type": "array", "items": {"type": "object"}}}},
}


class Refusal(BaseModel):
    position: int = Field(description="Its line, or its place in an array, from 1.")
    id: str | None
    reason: str


class Receipt(BaseModel):
    new: int = 0
    updated: int = 0
    unchanged: int = 0
    deletions: int = 0
    private: int = Field(0, description="These are not stored.")
    refused: list[Refusal] = []


def _take(backend: Backend, body: bytes, name: str) -> Receipt:
    read = read_stream(io.BytesIO(body), "the request", "recent-or-undated", name)
    records, weight = [], 0
    for record in read:
        records.append(record)
        if (
            len(records) > _MOST_RECORDS
            or (weight := weight + len(record.payload)) > 5 * MOST_BYTES
        ):
            raise HTTPException(413, f"Send at most {_MOST_RECORDS:,} records, of 50 MB unpacked.")
    receipt = Receipt()
    for some in chunks(records, 1_024):
        outcome = backend.process(some)
        for count, value in outcome.counts.items():
            setattr(receipt, count, getattr(receipt, count) + value)
        receipt.refused += [
            Refusal(position=letter.record.position, id=letter.id, reason=letter.reason)
            for letter in outcome.letters
        ]
    return receipt


@router.post("/posts", openapi_extra={"requestBody": _BODY})
async def add_posts(
    request: Request,
    backend: Served,
    me: Moderator,
    name: Annotated[
        str, Query(pattern=r"^[^\x00-\x1f]{1,200}$", description="The import's.")
    ] = "http",
) -> Receipt:
    """Answers once they are labelled and committed. After any error, send the batch again."""
    return await run_in_threadpool(_take, backend, await request.body(), name)


@router.get("/imports")
def list_imports(backend: Served) -> list[str]:
    return backend.run(imports.names)
