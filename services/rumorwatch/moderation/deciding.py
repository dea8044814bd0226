"""Taking a case, deciding it, and undoing that. No moderator overwrites another unawares."""

from rumorwatch.alerts.cases import Case, Decision
from rumorwatch.errors import ConflictError, NotFoundError
from rumorwatch.store import audit, cases, decisions
from rumorwatch.store import claims as claim_rows
from rumorwatch.store.database import Connection


def _locked(db: Connection, case_id: int) -> Case:
    claim_rows.lock(db)
    if not (found := cases.load(db, [case_id])):
        raise NotFoundError(f"There is no case {case_id}.")
    if found[0].merged_into:
        raise ConflictError(f"Case {case_id} has been merged into case {found[0].merged_into}.")
    return found[0]


def check_not_taken(case: Case, moderator: str) -> None:
    if case.taken_by not in (None, moderator):
        raise ConflictError(f"{case.taken_by} has taken case {case.id}. Take it over first.")


def _as_seen(db: Connection, case_id: int, version: int, moderator: str) -> Case:
    case = _locked(db, case_id)
    if case.version != version:
        now = f"is now decided as {case.decision}" if case.status == "closed" else "has changed"
        raise ConflictError(f"Case {case_id} {now}, since you loaded it. Look at it again.")
    check_not_taken(case, moderator)
    return case


def take(db: Connection, case_id: int, moderator: str, from_whom: str | None) -> None:
    """To take it from someone, the moderator must name them, and so have seen that they hold it."""
    case = _locked(db, case_id)
    if case.status == "closed":
        raise ConflictError(f"Case {case_id} is already decided as {case.decision}.")
    if case.taken_by != from_whom:
        check_not_taken(case, moderator)
    if case.taken_by != moderator:
        cases.assign(db, case_id, moderator)
        details = {"from": case.taken_by} if case.taken_by else {}
        audit.record(db, moderator, "case.taken", case_id, **details)


def release(db: Connection, case_id: int, moderator: str) -> None:
    check_not_taken(case := _locked(db, case_id), moderator)
    if case.taken_by:
        cases.assign(db, case_id, None)
        audit.record(db, moderator, "case.released", case_id)


def decide(
    db: Connection,
    case_id: int,
    version: int,
    decision: Decision,
    note: str,
    moderator: str,
    last_post: int | None = None,
) -> None:
    """`last_post` is the newest post that was stored when the moderator looked."""
    _as_seen(db, case_id, version, moderator)
    replaced = decisions.undo(db, case_id, moderator)
    number = decisions.add(db, case_id, decision, moderator, note.strip() or None, last_post)
    cases.settle(db, case_id, decision, moderator)
    details = {"decision": decision, "id": number} | ({"replaces": replaced} if replaced else {})
    audit.record(db, moderator, "case.decided", case_id, **details)


def undo(db: Connection, case_id: int, version: int, moderator: str) -> None:
    case = _as_seen(db, case_id, version, moderator)
    if not (undone := decisions.undo(db, case_id, moderator)):
        raise ConflictError(f"Case {case_id} has no decision to undo.")
    cases.settle(db, case_id, None, moderator)
    audit.record(db, moderator, "case.undone", case_id, decision=case.decision, ids=undone)
