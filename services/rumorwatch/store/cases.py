"""Cases, the rows of the queue. Writing needs the claims' lock."""

from collections.abc import Collection, Sequence
from dataclasses import fields

from rumorwatch.alerts.cases import Case
from rumorwatch.alerts.subjects import Sight, Subject
from rumorwatch.store import alerts as alert_rows
from rumorwatch.store.database import Connection, columns

_FIELDS = ", ".join(field.name for field in fields(Case)[:-2])


def _select(db: Connection, where: str, values: list[object]) -> list[Case]:
    rows = db.execute(
        f"""SELECT {_FIELDS}, ARRAY(
                SELECT verdict::text FROM store.findings
                WHERE c.subject = 'claim' AND c.status = 'closed' AND claim = c.ref
                  AND verdict IS NOT NULL AND evidence <> ALL(c.seen_evidence))
            FROM store.cases c WHERE {where} ORDER BY id""",
        values,
    ).fetchall()
    cases = {row[0]: Case(*row) for row in rows}
    for alert in alert_rows.of_cases(db, cases):
        cases[alert.case_id].alerts[alert.kind] = alert
    return list(cases.values())


def find(db: Connection, subject: Subject, refs: Collection[int]) -> list[Case]:
    """Also those that are merged into another."""
    where = "ref = ANY(%b::bigint[]) AND subject = %s"
    return _select(db, where, [list(refs), subject]) if refs else []


def load(db: Connection, ids: Collection[int]) -> list[Case]:
    return _select(db, "id = ANY(%b::bigint[])", [list(ids)])


def having(db: Connection, subject: Subject, refs: Collection[int]) -> set[int]:
    """The subjects among these that have a case."""
    query = "SELECT ref FROM store.cases WHERE ref = ANY(%b::bigint[]) AND subject = %s"
    return {ref for (ref,) in db.execute(query, [list(refs), subject])} if refs else set()


def create(db: Connection, sight: Sight) -> Case:
    ((case_id,),) = db.execute(
        """INSERT INTO store.cases (subject, ref, began_at, last_at, size, reach)
           VALUES (%s, %s, %s, %s, %s, %s) RETURNING id""",
        [sight.subject, sight.ref, sight.at, sight.at, sight.size, sight.reach],
    ).fetchall()
    index_sources(db, [case_id])
    return load(db, [case_id])[0]


def _score(case: Case, sight: Sight) -> float:
    """That of its highest alert, or with none its claim's risk."""
    risk = float(sight.facts.get("claim.risk", 0))
    return max((alert.score for alert in case.alerts.values()), default=risk)


def save(db: Connection, cases: Sequence[tuple[Case, Sight]]) -> None:
    """An upheld pile-on that shrinks must reopen at its next abusive post all the same."""
    rows = (
        (c.id, c.began_at, c.last_at, c.size, c.reach, _score(c, sight), sight.text)
        for c, sight in cases
    )
    db.execute(
        """UPDATE store.cases c
           SET began_at = k.began_at, last_at = k.last_at, size = k.size, reach = k.reach,
               score = k.score, searched = lower(k.text), seen_size = CASE
                   WHEN subject = 'conversation' AND decision <> 'harmless'
                   THEN least(seen_size, k.size) ELSE seen_size END
           FROM unnest(%s::bigint[], %s::timestamptz[], %s::timestamptz[], %s::int[], %s::int[],
                       %s::real[], %b::text[])
               AS k (id, began_at, last_at, size, reach, score, text)
           WHERE c.id = k.id""",
        columns(rows, 7),
    )


def reopen(db: Connection, case: Case, why: str) -> None:
    case.status = "open"
    db.execute(
        """UPDATE store.cases
           SET status = 'open', reopened = %s, taken_by = NULL, version = version + 1
           WHERE id = %s""",
        [why, case.id],
    )


def outdate(db: Connection, ids: Collection[int]) -> None:
    """Whoever has one of these on their screen must look again before deciding."""
    if ids:
        query = "UPDATE store.cases SET version = version + 1 WHERE id = ANY(%b::bigint[])"
        db.execute(query, [list(ids)])


def assign(db: Connection, case_id: int, moderator: str | None) -> None:
    db.execute("UPDATE store.cases SET taken_by = %s WHERE id = %s", [moderator, case_id])


def settle(db: Connection, case_id: int, decision: str | None, moderator: str) -> None:
    """Notes the decision, and what it saw. None puts the case back in the queue."""
    status = {None: "open", "investigating": "investigating"}.get(decision, "closed")
    db.execute(
        """UPDATE store.cases c
           SET status = %s, decision = %s, taken_by = %s, reopened = NULL, version = version + 1,
               seen_size = size, seen_reach = reach, seen_evidence = ARRAY(
                   SELECT evidence FROM store.findings
                   WHERE c.subject = 'claim' AND claim = c.ref AND verdict IS NOT NULL)
           WHERE id = %s""",
        [status, decision, moderator if status == "investigating" else None, case_id],
    )


def absorb(db: Connection, case: Case, other: Case) -> None:
    """The other case's alerts and decisions become this one's, and its id leads here."""
    alert_rows.move(db, other.id, case.id)
    db.execute("UPDATE store.decisions SET case_id = %s WHERE case_id = %s", [case.id, other.id])
    db.execute(
        """UPDATE store.cases
           SET status = 'merged', merged_into = %(kept)s, searched = NULL, version = version + 1
           WHERE id = %(gone)s OR (status = 'merged' AND merged_into = %(gone)s)""",
        {"kept": case.id, "gone": other.id},
    )


def inherit(db: Connection, case_id: int, decided: Collection[int]) -> None:
    """After a merge: the decision of these cases, and all that they saw between them."""
    db.execute(
        """UPDATE store.cases c SET version = version + 1,
               (decision, status, reopened, seen_size, seen_reach, seen_evidence) = (
               SELECT (array_agg(decision ORDER BY id))[1], coalesce(max(was), 'open'),
                      max(reopened), coalesce(sum(seen_size), 0), coalesce(sum(seen_reach), 0),
                      ARRAY(SELECT unnest(seen_evidence) FROM store.cases
                            WHERE id = ANY(%(decided)s::bigint[]))
               FROM (SELECT *, CASE WHEN reopened IS NOT NULL THEN 'open'
                                    WHEN decision = 'investigating' THEN decision
                                    ELSE 'closed' END AS was
                     FROM store.cases WHERE id = ANY(%(decided)s::bigint[])) d)
           WHERE id = %(id)s""",
        {"id": case_id, "decided": list(decided)},
    )


def texts(db: Connection, ids: Collection[int]) -> dict[int, str]:
    """As they read now, also for a case that has since been merged."""
    query = """SELECT c.id, left(s.text, 2000) FROM store.cases c
               JOIN store.case_subjects s ON s.id = coalesce(c.merged_into, c.id)
               WHERE c.id = ANY(%s::bigint[]) AND s.text <> ''"""
    return dict(db.execute(query, [list(ids)]).fetchall())


def close_deleted(db: Connection, ids: list[int]) -> list[int]:
    """Those of the cases that are about no post any more."""
    query = """UPDATE store.cases c SET status = 'closed', taken_by = NULL, reopened = NULL,
                   decision = nullif(decision, 'investigating'), version = version + 1
               WHERE id = ANY(%s::bigint[]) AND status IN ('open', 'investigating') AND CASE subject
                   WHEN 'post' THEN (SELECT deleted FROM store.posts WHERE number = c.ref)
                   WHEN 'conversation' THEN NOT EXISTS (
                       SELECT FROM store.insults WHERE conversation = c.ref)
                   WHEN 'claim' THEN (
                       SELECT posts = 0 AND NOT typed FROM store.claims WHERE id = c.ref)
               END RETURNING id"""
    return [case for (case,) in db.execute(query, [ids])]


def undecided_within(db: Connection, conversation: int) -> list[Case]:
    """The open cases of a conversation's hostile posts."""
    where = """subject = 'post' AND status = 'open' AND decision IS NULL
               AND ref = ANY(ARRAY(SELECT post FROM store.insults WHERE conversation = %s))"""
    return _select(db, where, [conversation])


def index_sources(db: Connection, ids: list[int], posts: Collection[int] | None = None) -> None:
    """Notes the authors and servers of these posts of the cases, or of all their posts anew."""
    if posts is None:
        db.execute("DELETE FROM store.case_sources WHERE case_id = ANY(%s::bigint[])", [ids])
    # OFFSET 0 makes the search start from the few posts, and not from all of a large case.
    found = (
        "store.case_posts k"
        if posts is None
        else """unnest(%(posts)b::bigint[]) AS n, LATERAL (
                    SELECT * FROM store.case_posts WHERE post = n OFFSET 0) k"""
    )
    db.execute(
        f"""INSERT INTO store.case_sources
            SELECT DISTINCT source, k.case_id
            FROM {found} JOIN store.posts p ON p.number = k.post, unnest(ARRAY[
                store.source('author', p.author), store.source('server', store.server(p))]) source
            WHERE k.case_id = ANY(%(ids)s::bigint[]) AND source IS NOT NULL
            ON CONFLICT DO NOTHING""",
        {"ids": ids, "posts": list(posts or ())},
    )
