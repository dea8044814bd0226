"""The facts that rules ask about, for subjects as they stand now and as they once stood."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any

from rumorwatch.alerts.subjects import FACTS, Sight, Subject
from rumorwatch.store.database import Connection, columns
from rumorwatch.store.labels import INSULT
from rumorwatch_models.text import READ_CHARACTERS

# No rule sees a target in an hour in which fewer posts take a side on it.
_FEWEST_POSTS = 5

_CLAIMS = """
    SELECT c.id AS ref, {at} AS at, {live} AS live, n.asserting AS size,
           n.posts + n.replies AS reach, NULL::bigint AS within, c.text,
           coalesce(c.verdict, c.former_verdict) AS verdict,
           n.posts, n.asserting, n.disputing, n.posts - n.asserting - n.disputing AS questioning,
           n.authors + n.anonymous AS authors, n.speed, n.replies, n.backing, n.doubting,
           n.disputing + n.doubting AS doubts,
           n.rumor_sum / greatest(n.roots, 1) AS rumor,
           store.risk_rumor(c.verdict, n.rumor_sum, n.roots)
           + store.risk_spread(n.authors + n.anonymous, n.speed)
           + store.risk_dispute(c.verdict, n.posts - n.asserting + n.doubting, n.posts + n.replies)
           + store.risk_verdict(c.verdict, n.posts, n.asserting, n.disputing) AS risk
    FROM {sums} n JOIN store.claims c USING (id)"""
_POSTS = f"""
    SELECT p.number AS ref, coalesce(store.time(p), p.ingested_at) AS at,
           p.live AND p.ingested_at > now() - interval '24h' AS live, 1 AS size,
           1 AS reach, CASE WHEN l.hostility >= {INSULT}::real THEN (
               SELECT conversation FROM store.insults WHERE post = p.number) END AS within,
           left(p.text, {READ_CHARACTERS}) AS text, p.platform, p.author, store.server(p), l.stance,
           l.topic, l.discourse, l.abuse, l.hostility, l.checkable, l.is_root,
           l.topic IS NULL AND NOT (p.deleted OR p.is_repost) AS unread
    FROM store.posts p JOIN store.labels l ON l.post = p.number"""
_CONVERSATIONS = f"""
    SELECT c.number AS ref, {{at}} AS at, false AS live, n.insults AS size,
           n.insults AS reach, NULL::bigint AS within,
           left(root.text, {READ_CHARACTERS}) AS text, c.platform, root.author, store.server(root),
           n.replies, n.supports, n.denies, n.queries, n.insults, n.insulters, c.rumor, n.hostility
    FROM store.conversations c
    LEFT JOIN store.posts root ON (root.id, root.platform) = (c.root_id, c.platform), {{sums}} n"""
# `k` gives the ten minutes that end each hour. What is usual includes the posts that are still
# unread, so that a backlog does not look like a quiet day. It leaves out the hours in which nothing
# was watched: those with no post at all, and those before the target's scan begins.
_TARGETS = f"""
    SELECT t.id AS ref, k.at, hour.live, hour.posts AS size, hour.posts AS reach,
           NULL::bigint AS within, t.name, hour.posts, day.posts AS earlier_posts,
           hours, (day.posts + day.unread) / greatest(hours, 1.0) AS usual,
           hour.against / greatest(hour.posts, 1.0) AS against,
           day.against / greatest(day.posts, 1.0) AS earlier_against
    FROM {{ends}} k JOIN store.targets t ON t.id = k.target, LATERAL (
        SELECT bool_or(live) AS live, sum(favor + against) AS posts, sum(against) AS against
        FROM store.target_counts WHERE target = t.id AND at > k.at - interval '1h' AND at <= k.at
        HAVING sum(favor + against) >= {_FEWEST_POSTS}) hour, LATERAL (
        SELECT sum(favor + against) AS posts, sum(against) AS against, sum(unread) AS unread
        FROM store.target_counts
        WHERE target = t.id AND at > k.at - interval '25h' AND at <= k.at - interval '1h'
          AND hour.posts > 0) day, LATERAL (
        SELECT count(*) AS hours
        FROM generate_series(k.at - interval '24:50', k.at - interval '1:50', '1h') AS start
        WHERE hour.posts > 0 AND (
            SELECT number >= t.scanned_from FROM store.posts
            WHERE least(created_at, ingested_at) >= start
              AND least(created_at, ingested_at) < start + interval '1h'
            ORDER BY least(created_at, ingested_at) LIMIT 1)) watched
    WHERE k.at > 'epoch' """

_NOW: dict[Subject, str] = {
    "claim": _CLAIMS.format(
        sums="store.claims",
        at="coalesce(c.last_seen_at, now())",
        live="""coalesce((
                SELECT live AND ingested_at > now() - interval '24h' FROM store.posts
                WHERE number = (
                    SELECT post FROM store.members WHERE claim = c.id
                    ORDER BY at DESC, post DESC LIMIT 1)), false)""",
    )
    + " WHERE c.merged_into IS NULL",
    "post": _POSTS,
    "conversation": _CONVERSATIONS.format(
        at="now()",
        sums="""LATERAL (
            SELECT c.posts - (c.root_id IS NOT NULL)::int AS replies, c.supports, c.denies,
                   c.queries, count(*) AS insults, max(hostility) AS hostility,
                   count(DISTINCT author) + count(*) - count(author) AS insulters
            FROM store.insults WHERE conversation = c.number)""",
    ),
}

# A row for each post, with the sums as they were once it had arrived.
_PAST: dict[Subject, str] = {
    "claim": _CLAIMS.format(
        at="n.at",
        live="false",
        sums="""(
            SELECT *, first_value(recent) OVER (PARTITION BY id, posts ORDER BY at, post) AS speed
            FROM (
                SELECT claim AS id, at, post, count(*) FILTER (WHERE NOT is_reply) OVER w AS posts,
                       count(*) FILTER (WHERE act = 'asserts') OVER w AS asserting,
                       count(*) FILTER (WHERE act = 'disputes') OVER w AS disputing,
                       count(*) FILTER (WHERE is_first AND NOT is_reply) OVER w AS authors,
                       0 AS anonymous, count(rumor) OVER w AS roots,
                       coalesce(sum(rumor) OVER w, 0) AS rumor_sum,
                       count(*) FILTER (WHERE is_reply) OVER w AS replies,
                       count(*) FILTER (WHERE act = 'backs') OVER w AS backing,
                       count(*) FILTER (WHERE act = 'doubts') OVER w AS doubting,
                       count(*) FILTER (WHERE is_dated AND NOT is_reply) OVER (
                           PARTITION BY claim ORDER BY at
                           RANGE interval '59:59.999999' PRECEDING) AS recent
                FROM (
                    SELECT claim, post, act, is_reply, rumor, a.at IS NOT NULL AS is_dated,
                           coalesce(a.at, (
                               SELECT ingested_at FROM store.posts WHERE number = post)) AS at,
                           author IS NULL OR row_number() OVER (
                               PARTITION BY claim, author ORDER BY a.at, post) = 1 AS is_first
                    FROM store.acts a) acts
                WINDOW w AS (PARTITION BY claim ORDER BY at, post)) sums
            WHERE posts > 0)""",
    ),
    "post": _POSTS,
    "conversation": _CONVERSATIONS.format(
        at="n.at",
        sums="""(
            SELECT conversation_id, platform, at,
                   count(*) FILTER (WHERE NOT is_root) OVER w AS replies,
                   count(*) FILTER (WHERE NOT is_root AND stance = 'support') OVER w AS supports,
                   count(*) FILTER (WHERE NOT is_root AND stance = 'deny') OVER w AS denies,
                   count(*) FILTER (WHERE NOT is_root AND stance = 'query') OVER w AS queries,
                   count(hostility) OVER w AS insults, max(hostility) OVER w AS hostility,
                   count(hostility) FILTER (WHERE is_first) OVER w AS insulters
            FROM (
                SELECT p.number, p.conversation_id, p.platform, l.is_root, l.stance, i.hostility,
                       coalesce(store.time(p), p.ingested_at) AS at,
                       i.author IS NULL OR row_number() OVER (
                           PARTITION BY i.conversation, i.author
                           ORDER BY store.time(p), p.number) = 1 AS is_first
                FROM store.posts p JOIN store.labels l ON l.post = p.number
                LEFT JOIN store.insults i ON i.post = p.number) posts
            WINDOW w AS (PARTITION BY conversation_id, platform ORDER BY at, number))""",
    )
    + " WHERE (n.conversation_id, n.platform) = (c.id, c.platform)",
    "target": _TARGETS.format(ends="store.target_counts"),
}

# A real is rounded, or a stored 0.9 would be just under a rule's 0.9.
_CASTS = {
    str: "coalesce({}::text, '')",
    int: "coalesce({}, 0)::int",
    float: "round(coalesce({}, 0)::float8 * 10000) / 10000",
    bool: "{}",
}


def _select(subject: Subject, source: str, rest: str) -> str:
    facts = ", ".join(_CASTS[kind].format(name) for name, kind in FACTS[subject].items())
    return f"SELECT ref, at, live, size::int, reach::int, within, {facts} FROM ({source}) f {rest}"


def _sights(subject: Subject, rows: Any) -> Iterator[Sight]:
    names = [f"{subject}.{name}" for name in FACTS[subject]]
    for ref, at, live, size, reach, within, *facts in rows:
        known = dict(zip(names, facts, strict=True))
        yield Sight(subject, ref, at, live, size, reach, within, known)


def current(db: Connection, subject: Subject, refs: Collection[int]) -> list[Sight]:
    if not refs:
        return []
    query = _select(subject, _NOW[subject], "WHERE ref = ANY(%b::bigint[]) ORDER BY ref")
    return list(_sights(subject, db.execute(query, [list(refs)], binary=True).fetchall()))


def of_targets(db: Connection, changed: Sequence[tuple[int, datetime]]) -> list[Sight]:
    """Each target at every time that these changed counts bear on, oldest first."""
    ends = """(SELECT DISTINCT n.target, n.at
               FROM unnest(%s::int[], %s::timestamptz[]) AS k (target, at)
               JOIN store.target_counts n
                   ON n.target = k.target AND n.at >= k.at AND n.at < k.at + interval '25h')"""
    query = _select("target", _TARGETS.format(ends=ends), "ORDER BY at, ref")
    return list(_sights("target", db.execute(query, columns(changed, 2)).fetchall()))


def history(db: Connection, subject: Subject) -> Iterator[Sight]:
    """Each subject after each of its posts, a subject at a time. It reads whole tables."""
    for setting in ("seqscan", "hashjoin", "mergejoin", "material"):
        db.execute(f"SET LOCAL enable_{setting} = on")
    with db.cursor("history", binary=True) as cursor:
        cursor.itersize = 5_000
        rows = cursor.execute(_select(subject, _PAST[subject], "ORDER BY ref, at, reach"))
        yield from _sights(subject, rows)
