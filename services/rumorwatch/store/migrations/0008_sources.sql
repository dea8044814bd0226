ALTER TABLE store.posts
    ADD original_id store.id,
    ADD is_repost   boolean NOT NULL DEFAULT false,
    ADD account     store.id,
    ADD edit_ids    text[],
    -- Its row stays, with no text or author, to keep the conversation's shape.
    ADD deleted     boolean NOT NULL DEFAULT false;
UPDATE store.posts SET account = left(nullif(author, ''), 512);
CREATE INDEX posts_original ON store.posts (original_id) WHERE original_id IS NOT NULL;
CREATE INDEX posts_account ON store.posts (account) WHERE account IS NOT NULL;
CREATE INDEX posts_edit ON store.posts USING gin (edit_ids) WITH (fastupdate = off) WHERE edit_ids IS NOT NULL;

-- A post with nothing to read has no topic, and no score unless a moderator gives it one.
ALTER TABLE store.labels
    ALTER topic DROP NOT NULL, ALTER discourse DROP NOT NULL, ALTER abuse DROP NOT NULL,
    ALTER hostility DROP NOT NULL, ALTER checkable DROP NOT NULL;

-- It is in the claim because its original is, and moves with it.
ALTER TABLE store.members ADD follows boolean NOT NULL DEFAULT false;
CREATE INDEX claims_post ON store.claims (post);
CREATE INDEX marks_claim ON store.marks (claim);

CREATE OR REPLACE VIEW store.acts AS
SELECT claim, post, at, side::text AS act, false AS is_reply, author, rumor FROM store.members
UNION ALL
SELECT m.claim, r.number, store.time(r), store.act(m.side, l.stance), true, NULL, NULL
FROM store.members m
JOIN store.posts p ON p.number = m.post
JOIN store.posts r ON (r.conversation_id, r.platform) = (p.conversation_id, p.platform)
JOIN store.labels l ON l.post = r.number
WHERE m.replies > 0 AND NOT l.is_root AND l.stance IS NOT NULL;

CREATE TABLE store.imports (
    id       integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name     text NOT NULL UNIQUE,
    -- The file or folder that it is named after, if nobody named it.
    source   text,
    began_at timestamptz NOT NULL DEFAULT now()
);

-- A post belongs to each import that brought it, and stays until the last of them is removed.
CREATE TABLE store.imported (
    post   bigint,
    import integer,
    PRIMARY KEY (post, import)
);
CREATE INDEX imported_import ON store.imported (import, post);

-- How far each live source is safely read.
CREATE TABLE store.positions (
    source   text PRIMARY KEY,
    position text NOT NULL
);

-- The end of an id, which is how a platform's own payload would give it.
CREATE FUNCTION store.tail(id text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN regexp_replace(id, '^(.*/|t[13]_)', '') COLLATE "C";
CREATE INDEX tombstones_tail ON store.tombstones (store.tail(id));

-- `names` holds whatever in the payload may be an id, so that a deletion finds it.
ALTER TABLE store.dead_letters ADD import_name text, ADD names text[] NOT NULL DEFAULT '{}';
CREATE INDEX dead_letters_names ON store.dead_letters USING gin (names) WITH (fastupdate = off);

CREATE INDEX examples_text ON store.examples USING hash (text);
CREATE INDEX examples_root ON store.examples USING hash (root) WHERE root <> '';

-- Why a post has no stance.
CREATE FUNCTION store.stance_reason(p store.posts, l store.labels) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN l.stance IS NOT NULL THEN NULL WHEN l.topic IS NOT NULL THEN 'root_unknown'
            WHEN p.deleted THEN 'deleted' WHEN p.is_repost THEN 'repost' ELSE 'unread' END;

-- A repost holds no copy of its original's text. It shows that text, and the labels of it.
CREATE OR REPLACE VIEW labeled_posts AS
SELECT p.id::text, p.platform::text, p.conversation_id::text, p.parent_id::text, p.author,
       coalesce(o.text, p.text) AS text, store.uri(p), store.url(p), store.server(p),
       p.created_at, p.unread_date, p.edited_at, p.ingested_at, l.is_root,
       l.stance, l.stance_probability, store.stance_reason(p, l),
       (SELECT coalesce(jsonb_object_agg(t.name, CASE WHEN s.id IS NULL THEN 'none' ELSE s.stance END), '{}')
        FROM store.targets t
        LEFT JOIN store.target_stances s ON (s.post, s.target) = (p.number, t.id)
        WHERE p.number >= t.scanned_from OR s.id IS NOT NULL) AS targets,
       coalesce(l.topic, ol.topic) AS topic, coalesce(l.discourse, ol.discourse) AS discourse,
       coalesce(l.abuse, ol.abuse) AS abuse, coalesce(l.hostility, ol.hostility) AS hostility,
       coalesce(l.checkable, ol.checkable) AS checkable,
       CASE WHEN l.is_root THEN c.rumor END AS rumor,
       m.claim AS claim_id, m.side::text AS claim_side, l.model_version,
       NOT p.deleted AND coalesce(l.topic, ol.topic) IS NULL AS unread, p.deleted,
       CASE WHEN p.is_repost THEN p.original_id::text END AS repost_of,
       CASE WHEN NOT p.is_repost THEN p.original_id::text END AS quote_of,
       ARRAY(SELECT name FROM store.imported JOIN store.imports i ON i.id = import
             WHERE post = p.number ORDER BY i.id) AS imports,
       p.number
FROM store.posts p
JOIN store.labels l ON l.post = p.number
LEFT JOIN store.posts o ON p.is_repost AND p.text = '' AND (o.id, o.platform) = (p.original_id, p.platform)
LEFT JOIN store.labels ol ON ol.post = o.number
LEFT JOIN store.conversations c ON (c.id, c.platform) = (p.conversation_id, p.platform)
LEFT JOIN store.members m ON m.post = p.number;

CREATE VIEW imports AS
SELECT name, began_at, (SELECT count(*) FROM store.imported WHERE import = i.id) AS posts
FROM store.imports i;

CREATE OR REPLACE VIEW dead_letters AS
SELECT source, position, reason, encode(payload, 'escape') AS record, received_at, import_name
FROM store.dead_letters;
