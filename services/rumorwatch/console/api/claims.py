"""Claims: reading, finding, merging and splitting them, and their evidence."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, StringConstraints

from rumorwatch.console.access import Moderator
from rumorwatch.console.api import Body, Id, PageNumber
from rumorwatch.console.backend import Served
from rumorwatch.errors import BadRecordError, UserError
from rumorwatch.library.evidence import Evidence
from rumorwatch.library.factchecks import read_link
from rumorwatch.moderation.claims import CONSOLE
from rumorwatch.store import merges
from rumorwatch.store.database import Connection
from rumorwatch.store.pages import Page, claims, posts

router = APIRouter(tags=["claims"])

_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=3)]


class Typed(Body):
    text: _Words
    claims: list[Id] | None = Field(
        None, max_length=100, description="To merge into it. By default, those that are the same."
    )


class Chosen(Body):
    claims: list[Id] = Field(min_length=2, max_length=100)


class NewEvidence(Body):
    claim: _Words = Field(description="The claim as the source checked it.")
    rating: Literal["false", "mostly_false", "mixed", "unproven", "mostly_true", "true"]
    url: _Words
    title: str = Field("", description="What the source found.")


class ClaimId(BaseModel):
    claim_id: int


class CaseId(BaseModel):
    case_id: int


class EvidenceId(BaseModel):
    evidence_id: int


@router.get("/claims")
def find_claims(
    backend: Served, q: Annotated[str, Query(max_length=2_000)] = ""
) -> list[claims.Claim]:
    """Those nearest in meaning to `q`. Without it, the riskiest of the newest 5,000."""

    def search(db: Connection) -> list[claims.Claim]:
        near = backend.editor.similar(db, q)
        found = [c.model_copy(update={"same": near[c.id]}) for c in claims.by_ids(db, list(near))]
        return sorted(found, key=lambda claim: not claim.same)

    return backend.run(search if q.strip() else claims.riskiest)


@router.post("/claims", status_code=201)
def type_in_a_claim(backend: Served, me: Moderator, body: Typed) -> ClaimId:
    """It gets a case, the posts of the claims merged into it, and later posts that repeat it."""

    def step(db: Connection) -> int:
        chosen = body.claims
        if chosen is None:
            chosen = [
                claim for claim, same in backend.editor.similar(db, body.text).items() if same
            ]
        return backend.editor.type_in(db, body.text, chosen, me.name)

    return ClaimId(claim_id=backend.run(step))


@router.post("/claims/merge")
def merge_claims(backend: Served, me: Moderator, body: Chosen) -> ClaimId:
    return ClaimId(claim_id=backend.run(lambda db: backend.editor.merge(db, body.claims, me.name)))


@router.get("/claims/{claim_id}")
def read_claim(backend: Served, claim_id: Id) -> claims.Dossier:
    return backend.run(lambda db: claims.dossier(db, claim_id))


@router.get("/claims/{claim_id}/posts")
def list_claim_posts(backend: Served, claim_id: Id, page: PageNumber = 1) -> Page[posts.Post]:
    return backend.run(lambda db: claims.members(db, merges.home_of(db, claim_id), page))


@router.post("/claims/{claim_id}/case")
def open_a_case(backend: Served, me: Moderator, claim_id: Id) -> CaseId:
    """For a claim that raised no alert."""
    return CaseId(case_id=backend.run(lambda db: backend.editor.open_case(db, claim_id, me.name)))


@router.delete("/claims/{claim_id}/posts/{number}")
def take_a_post_out(backend: Served, me: Moderator, claim_id: Id, number: Id) -> ClaimId:
    """It becomes a claim of its own."""
    own = backend.run(lambda db: backend.editor.take_out(db, claim_id, number, me.name))
    return ClaimId(claim_id=own)


@router.post("/claims/{claim_id}/evidence", status_code=201)
def add_evidence(backend: Served, me: Moderator, claim_id: Id, body: NewEvidence) -> EvidenceId:
    try:
        url = read_link(body.url)
    except BadRecordError as error:
        raise UserError(f"{error}.") from None
    entry = Evidence(
        source=CONSOLE,
        is_passage=False,
        text=body.claim,
        title=body.title.strip(),
        url=url,
        publisher=f"added by {me.name}",
        rating=body.rating,
        rating_text=body.rating.replace("_", " "),
        published=datetime.now(UTC).date(),
    )
    number = backend.run(lambda db: backend.editor.add_evidence(db, claim_id, entry, me.name))
    return EvidenceId(evidence_id=number)


@router.delete("/evidence/{evidence_id}", status_code=204)
def remove_evidence(backend: Served, me: Moderator, evidence_id: Id) -> None:
    """Only what a moderator added."""
    backend.run(lambda db: backend.editor.remove_evidence(db, evidence_id, me.name))
