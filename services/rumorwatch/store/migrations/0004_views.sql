-- The analyst's contract.
CREATE VIEW labeled_posts AS
SELECT p.id::text, p.platform::text, p.conversation_id::text, p.parent_id::text, p.author, p.text,
       p.created_at, p.unread_date, p.edited_at, p.ingested_at, l.is_root,
       l.stance, l.stance_probability,
       CASE WHEN l.stance IS NULL THEN 'root_unknown' END AS stance_reason,
       (SELECT coalesce(jsonb_object_agg(t.name, CASE WHEN s.id IS NULL THEN 'none' ELSE s.stance END), '{}')
        FROM store.targets t
        LEFT JOIN store.target_stances s ON (s.post, s.target) = (p.number, t.id)
        WHERE p.number >= t.scanned_from OR s.id IS NOT NULL) AS targets,
       l.topic, l.discourse, l.abuse, l.checkable,
       CASE WHEN l.is_root THEN c.rumor END AS rumor,
       m.claim AS claim_id, m.side::text AS claim_side,
       l.model_version
FROM store.posts p
JOIN store.labels l ON l.post = p.number
LEFT JOIN store.conversations c ON (c.id, c.platform) = (p.conversation_id, p.platform)
LEFT JOIN store.members m ON m.post = p.number;

CREATE VIEW target_stances AS
SELECT t.name AS target, p.id::text, p.platform::text, p.conversation_id::text, p.author, p.text,
       p.created_at, s.stance, s.probability, s.model_version
FROM store.target_stances s
JOIN store.targets t ON t.id = s.target
JOIN store.posts p ON p.number = s.post;

CREATE VIEW targets AS
SELECT t.name AS target, t.added_at,
       count(*) FILTER (WHERE s.stance = 'favor') AS favor,
       count(*) FILTER (WHERE s.stance = 'against') AS against,
       count(s.target) FILTER (WHERE s.stance IS NULL) AS waiting
FROM store.targets t
LEFT JOIN store.target_stances s ON s.target = t.id
GROUP BY t.id;

CREATE VIEW conversations AS
SELECT c.id::text AS conversation_id, c.platform::text, c.root_id::text, root.author, root.text,
       root.created_at, c.posts, c.posts - (c.root_id IS NOT NULL)::int AS replies,
       c.supports, c.denies, c.queries, c.comments, c.rumor, m.claim AS claim_id
FROM store.conversations c
LEFT JOIN store.posts root ON (root.id, root.platform) = (c.root_id, c.platform)
LEFT JOIN store.members m ON m.post = root.number;

CREATE VIEW claims AS
SELECT c.id AS claim_id, c.text, c.side::text AS text_side, c.verdict::text,
       EXISTS (SELECT FROM store.checks WHERE claim = c.id) AS waiting,
       risk_rumor + risk_spread + risk_dispute + risk_verdict AS risk,
       risk_rumor, risk_spread, risk_dispute, risk_verdict,
       posts, authors, speed, asserting, disputing, posts - asserting - disputing AS questioning,
       replies, backing, doubting, round(rumor_sum / nullif(roots, 0), 4)::real AS rumor,
       first_seen_at, last_seen_at, first.platform::text AS first_platform, first.id::text AS first_post_id
FROM store.claims c
LEFT JOIN LATERAL (
    SELECT p.platform, p.id FROM store.members m JOIN store.posts p ON p.number = m.post
    WHERE m.claim = c.id ORDER BY m.at, m.post LIMIT 1) first ON true
WHERE c.posts > 0 OR EXISTS (SELECT FROM store.alerts WHERE claim_id = c.id);

CREATE VIEW claim_posts AS
SELECT m.claim AS claim_id, p.id::text, p.platform::text, p.conversation_id::text, p.author, p.text,
       p.created_at, m.side::text,
       CASE m.side WHEN 'asserts' THEN c.verdict::text WHEN 'disputes' THEN CASE c.verdict
           WHEN 'supports' THEN 'refutes' WHEN 'refutes' THEN 'supports' ELSE c.verdict::text END
       END AS verdict
FROM store.members m
JOIN store.claims c ON c.id = m.claim
JOIN store.posts p ON p.number = m.post;

-- To support a post that disputes a claim is to doubt the claim.
CREATE VIEW claim_hours AS
SELECT claim AS claim_id, date_trunc('hour', at, 'UTC') AS hour,
       count(*) FILTER (WHERE act = 'asserts') AS asserting,
       count(*) FILTER (WHERE act = 'disputes') AS disputing,
       count(*) FILTER (WHERE act = 'questions') AS questioning,
       count(*) FILTER (WHERE is_reply) AS replies,
       count(*) FILTER (WHERE act = 'backs') AS backing,
       count(*) FILTER (WHERE act = 'doubts') AS doubting
FROM (
    SELECT claim, at, side::text AS act, false AS is_reply FROM store.members
    UNION ALL
    SELECT m.claim, CASE WHEN r.created_at <= r.ingested_at + interval '10 minutes' THEN r.created_at END,
           CASE WHEN l.stance = 'query' THEN 'doubts'
                WHEN l.stance = 'comment' THEN 'comments'
                WHEN (l.stance = 'deny') = (m.side = 'disputes') THEN 'backs' ELSE 'doubts' END, true
    FROM store.members m
    JOIN store.posts p ON p.number = m.post
    JOIN store.posts r ON (r.conversation_id, r.platform) = (p.conversation_id, p.platform)
    JOIN store.labels l ON l.post = r.number
    WHERE m.replies > 0 AND NOT l.is_root) acts
GROUP BY 1, 2;

CREATE VIEW evidence AS
SELECT id AS evidence_id, CASE WHEN is_passage THEN 'passage' ELSE 'factcheck' END AS kind,
       name AS id, text, title, url, publisher, rating, rating_text, published, source, imported_at
FROM store.evidence;

CREATE VIEW claim_evidence AS
SELECT f.claim AS claim_id, e.*, f.score, f.reason AS related_only, f.verdict::text,
       f.plain[1] AS plain_supports, f.plain[2] AS plain_refutes, f.claim_only,
       f.debiased[1] AS debiased_supports, f.debiased[2] AS debiased_refutes, f.model_version
FROM store.findings f
JOIN evidence e ON e.evidence_id = f.evidence;

CREATE VIEW alerts AS
SELECT a.id, a.kind, a.claim_id, c.platform, c.conversation_id, c.root_id, c.text, a.reason,
       c.rumor, c.replies, c.denies, c.queries, a.raised_at
FROM store.alerts a
JOIN conversations c ON (c.conversation_id, c.platform) = (a.conversation_id, a.platform);

CREATE VIEW decisions AS
SELECT id, claim_id, alert_id, decision, moderator, note, decided_at FROM store.decisions;

CREATE VIEW dead_letters AS
SELECT source, position, reason, encode(payload, 'escape') AS record, received_at
FROM store.dead_letters;
