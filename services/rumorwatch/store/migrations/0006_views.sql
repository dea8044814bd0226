-- The analyst's contract.
CREATE VIEW labeled_posts AS
SELECT p.id::text, p.platform::text, p.conversation_id::text, p.parent_id::text, p.author, p.text,
       store.uri(p), store.url(p), store.server(p),
       p.created_at, p.unread_date, p.edited_at, p.ingested_at, l.is_root,
       l.stance, l.stance_probability,
       CASE WHEN l.stance IS NULL THEN 'root_unknown' END AS stance_reason,
       (SELECT coalesce(jsonb_object_agg(t.name, CASE WHEN s.id IS NULL THEN 'none' ELSE s.stance END), '{}')
        FROM store.targets t
        LEFT JOIN store.target_stances s ON (s.post, s.target) = (p.number, t.id)
        WHERE p.number >= t.scanned_from OR s.id IS NOT NULL) AS targets,
       l.topic, l.discourse, l.abuse, l.hostility, l.checkable,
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
WHERE c.merged_into IS NULL AND (c.posts > 0 OR EXISTS (
    SELECT FROM store.cases WHERE (ref, subject) = (c.id, 'claim')));

CREATE VIEW claim_posts AS
SELECT m.claim AS claim_id, p.id::text, p.platform::text, p.conversation_id::text, p.author, p.text,
       p.created_at, m.side::text,
       CASE m.side WHEN 'asserts' THEN c.verdict::text WHEN 'disputes' THEN CASE c.verdict
           WHEN 'supports' THEN 'refutes' WHEN 'refutes' THEN 'supports' ELSE c.verdict::text END
       END AS verdict
FROM store.members m
JOIN store.claims c ON c.id = m.claim
JOIN store.posts p ON p.number = m.post;

CREATE VIEW claim_hours AS
SELECT claim AS claim_id, date_trunc('hour', at, 'UTC') AS hour,
       count(*) FILTER (WHERE act = 'asserts') AS asserting,
       count(*) FILTER (WHERE act = 'disputes') AS disputing,
       count(*) FILTER (WHERE act = 'questions') AS questioning,
       count(*) FILTER (WHERE is_reply) AS replies,
       count(*) FILTER (WHERE act = 'backs') AS backing,
       count(*) FILTER (WHERE act = 'doubts') AS doubting
FROM store.acts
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

-- The post that stands for a case: a claim's wording, or a conversation's root.
CREATE VIEW store.case_subjects AS
SELECT c.*, p.number AS post, p.platform::text, p.conversation_id::text, p.id::text AS post_id, p.author,
       store.uri(p), store.url(p), t.name AS target, coalesce(k.text, p.text, t.name) AS text,
       k.verdict::text, k.id AS claim_id
FROM store.cases c
LEFT JOIN store.claims k ON c.subject = 'claim' AND k.id = c.ref
LEFT JOIN store.targets t ON c.subject = 'target' AND t.id = c.ref
LEFT JOIN store.posts p ON p.number = CASE c.subject
    WHEN 'claim' THEN k.post WHEN 'post' THEN c.ref WHEN 'conversation' THEN (
        SELECT coalesce(root.number, (SELECT min(post) FROM store.insults WHERE conversation = c.ref))
        FROM store.conversations v
        LEFT JOIN store.posts root ON (root.id, root.platform) = (v.root_id, v.platform)
        WHERE v.number = c.ref) END;

CREATE VIEW alerts AS
SELECT a.id, a.kind, a.case_id, c.subject, c.claim_id, c.target, c.platform, c.conversation_id, c.post_id,
       c.url, c.text, a.rule, a.reason, a.score, a.severity::text, a.holds, c.status, c.decision,
       c.taken_by, a.at AS happened_at, a.raised_at
FROM store.alerts a JOIN store.case_subjects c ON c.id = a.case_id
WHERE NOT a.folded;

CREATE VIEW shadow_alerts AS
SELECT s.rule, s.kind, s.subject, k.id AS claim_id, coalesce(k.text, p.text, root.text, t.name) AS text,
       s.reason, s.score, s.raised_at
FROM store.shadow_alerts s
LEFT JOIN store.claims k ON s.subject = 'claim' AND k.id = s.ref
LEFT JOIN store.posts p ON s.subject = 'post' AND p.number = s.ref
LEFT JOIN store.conversations v ON s.subject = 'conversation' AND v.number = s.ref
LEFT JOIN store.posts root ON (root.id, root.platform) = (v.root_id, v.platform)
LEFT JOIN store.targets t ON s.subject = 'target' AND t.id = s.ref;

CREATE VIEW decisions AS
SELECT d.id, d.case_id, c.subject, c.claim_id, c.text, d.decision, d.moderator, d.note, d.decided_at,
       d.undone_by, d.undone_at
FROM store.decisions d JOIN store.case_subjects c ON c.id = d.case_id;

CREATE VIEW decided_posts AS
SELECT d.id AS decision_id, d.case_id, d.decision, k.inherited, p.id::text, p.platform::text, store.uri(p),
       p.author, p.text
FROM store.decided_posts k
JOIN store.decisions d ON d.id = k.decision
JOIN store.posts p ON p.number = k.post;

-- What moderators have said of posts that they could see. A reopened decision is in doubt.
CREATE VIEW training_labels AS
SELECT p.id::text, p.platform::text, p.text, l.label, l.target, l.value, l.moderator, l.labelled_at
FROM (
    SELECT k.post, 'decision' AS label, NULL AS target, d.decision AS value, d.moderator,
           d.decided_at AS labelled_at
    FROM store.decided_posts k
    JOIN store.decisions d ON d.id = k.decision
    JOIN store.cases c ON c.id = d.case_id
    WHERE NOT k.inherited AND c.status = 'closed'
    UNION ALL
    SELECT c.post, c.label, t.name, c.value, c.moderator, c.corrected_at
    FROM store.corrections c LEFT JOIN store.targets t ON t.id = c.target) l
JOIN store.posts p ON p.number = l.post AND p.text <> '';

CREATE VIEW audit_log AS
SELECT id, at, actor, action, case_id, details FROM store.audit;

CREATE VIEW dead_letters AS
SELECT source, position, reason, encode(payload, 'escape') AS record, received_at
FROM store.dead_letters;
