ALTER TABLE store.conversations ADD model_version text;

-- What the `base` model made of the pair. Any adaptation of it answers from that alone.
ALTER TABLE store.target_stances ADD evidence real[], ADD base text;
CREATE INDEX target_stances_newest ON store.target_stances (target, post);

-- The stances of posts below this number may be from another model, and are being answered again.
ALTER TABLE store.targets ADD stale_below bigint NOT NULL DEFAULT 0;

-- The adaptations of each base model, which is a model folder's own version.
CREATE TABLE store.versions (
    version    text PRIMARY KEY,
    base       text NOT NULL,
    -- The one that was active before it.
    parent     text NOT NULL,
    -- Null once it is pruned. The row stays, since labels name it.
    weights    bytea,
    -- By subject: a digest of what the version holds, and how far it has learned each source.
    digests    jsonb NOT NULL,
    learned    jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp()
);

-- Its row is the lock on changing the version. With no row, the base itself is active.
CREATE TABLE store.active_versions (
    base        text PRIMARY KEY,
    version     text NOT NULL,
    pinned      boolean NOT NULL DEFAULT false,
    switched_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE store.rounds (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    started_at timestamptz NOT NULL DEFAULT now(),
    ended_at   timestamptz,
    outcome    text NOT NULL DEFAULT 'running' CHECK (
        outcome IN ('running', 'promoted', 'unchanged', 'overtaken', 'failed', 'interrupted')),
    active     text NOT NULL,
    promoted   text,
    reports    jsonb NOT NULL DEFAULT '[]',
    error      text
);

-- How each subject stood when a round last finished with it.
CREATE TABLE store.studied (
    base    text,
    subject text,
    mark    jsonb NOT NULL,
    PRIMARY KEY (base, subject)
);

CREATE TABLE store.label_queue (
    target integer REFERENCES store.targets ON DELETE CASCADE,
    place  integer,
    post   bigint NOT NULL REFERENCES store.posts ON DELETE CASCADE,
    PRIMARY KEY (target, place)
);

CREATE INDEX corrections_target ON store.corrections (target) WHERE target IS NOT NULL;

CREATE TABLE store.label_files (
    id       integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name     text NOT NULL UNIQUE,
    added_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE store.examples (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    file     integer NOT NULL REFERENCES store.label_files ON DELETE CASCADE,
    subject  store.id NOT NULL,
    target   text,
    text     text NOT NULL,
    root     text NOT NULL,
    value    text NOT NULL,
    -- Filled in by the first round that reads it.
    base     text,
    vector   halfvec,
    evidence real[]
);
CREATE INDEX examples_subject ON store.examples (subject, file, id);

-- What moderators have taught. The posts of one decision are a `batch`, of which a few stand for
-- all. Any answer but `false` or `misleading` says that a claim is no rumor to look into.
CREATE VIEW store.taught AS
SELECT coalesce('target ' || t.key, c.label) COLLATE "C" AS subject, c.moderator, c.post, c.value,
       c.corrected_at AS at, -c.post AS batch
FROM store.corrections c
JOIN store.labels l USING (post)
LEFT JOIN store.targets t ON t.id = c.target
WHERE c.label <> 'side' AND l.topic IS NOT NULL AND NOT (c.label = 'stance' AND l.is_root)
UNION ALL
SELECT a.label, d.moderator, k.post,
       CASE WHEN d.decision IN ('true', 'harmless') THEN 'no' ELSE 'yes' END, d.decided_at, d.id
FROM store.decisions d
JOIN store.cases c ON c.id = d.case_id AND c.status = 'closed'
JOIN LATERAL (SELECT CASE
    WHEN c.subject = 'claim' AND d.decision <> 'abusive' THEN 'rumor'
    WHEN c.subject <> 'claim' AND d.decision IN ('abusive', 'harmless') THEN 'abuse'
    END AS label) a ON a.label IS NOT NULL,
LATERAL (
    SELECT post FROM store.decided_posts k JOIN store.labels l USING (post)
    WHERE k.decision = d.id AND NOT k.inherited AND l.topic IS NOT NULL
      AND (l.is_root OR a.label = 'abuse')
      AND NOT EXISTS (SELECT FROM store.corrections WHERE (post, label) = (k.post, a.label))
    ORDER BY post LIMIT 16) k
WHERE d.undone_at IS NULL;

CREATE OR REPLACE VIEW conversations AS
SELECT c.id::text AS conversation_id, c.platform::text, c.root_id::text, root.author, root.text,
       root.created_at, c.posts, c.posts - (c.root_id IS NOT NULL)::int AS replies,
       c.supports, c.denies, c.queries, c.comments, c.rumor, m.claim AS claim_id, c.model_version
FROM store.conversations c
LEFT JOIN store.posts root ON (root.id, root.platform) = (c.root_id, c.platform)
LEFT JOIN store.members m ON m.post = root.number;

CREATE VIEW model_versions AS
SELECT v.version AS model_version, v.base, v.parent, v.created_at,
       a.version IS NOT NULL AS active, coalesce(a.pinned, false) AS pinned,
       v.weights IS NULL AS pruned, ARRAY(SELECT jsonb_object_keys(v.digests) ORDER BY 1) AS adapted
FROM store.versions v LEFT JOIN store.active_versions a USING (base, version);

CREATE VIEW adaptation_rounds AS
SELECT id, started_at, ended_at, outcome, active, promoted, reports, error FROM store.rounds;
