-- Tables live in the schema `store` and may change. The views in `public` are the contract.
CREATE EXTENSION IF NOT EXISTS vector;

-- Ids compare byte by byte, as they do in Python, so that every process locks in one order.
CREATE DOMAIN store.id AS text COLLATE "C";

CREATE TABLE store.posts (
    number          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    platform        store.id NOT NULL,
    id              store.id NOT NULL,
    parent_id       store.id,
    -- Null while a reply waits for an ancestor that names the conversation. Set once.
    conversation_id store.id,
    author          text,
    text            text NOT NULL,
    created_at      timestamptz,
    unread_date     text,
    edited_at       timestamptz,
    ingested_at     timestamptz NOT NULL DEFAULT now(),
    UNIQUE (id, platform)
);
-- Finds a conversation's posts, a post's replies, and the replies that wait.
CREATE INDEX posts_thread ON store.posts (conversation_id, parent_id, platform);

-- Apart from the posts, so that relabelling rewrites neither text nor vectors.
CREATE TABLE store.post_vectors (
    post    bigint PRIMARY KEY REFERENCES store.posts ON DELETE CASCADE,
    encoder text NOT NULL,
    vector  halfvec NOT NULL
);

CREATE TABLE store.labels (
    post               bigint PRIMARY KEY REFERENCES store.posts ON DELETE CASCADE,
    is_root            boolean NOT NULL,
    stance             text CHECK (stance IN ('support', 'deny', 'query', 'comment')),
    stance_probability real,
    topic              text NOT NULL,
    discourse          text NOT NULL,
    -- The discourse role's number, by which a conversation counts it.
    role               smallint NOT NULL,
    abuse              real NOT NULL,
    checkable          real NOT NULL,
    model_version      text NOT NULL
);

CREATE TABLE store.targets (
    id           integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name         text NOT NULL,
    -- The name without its case and spacing.
    key          store.id NOT NULL UNIQUE,
    added_at     timestamptz NOT NULL DEFAULT now(),
    -- Post numbers. Every post from scanned_from on has been checked for being about the target,
    -- and a scan moves it back until it reaches wanted_from.
    wanted_from  bigint NOT NULL,
    scanned_from bigint NOT NULL
);

-- Only for the posts that are about a target. A checked post with no row is `none`.
CREATE TABLE store.target_stances (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    post          bigint NOT NULL REFERENCES store.posts ON DELETE CASCADE,
    target        integer NOT NULL REFERENCES store.targets ON DELETE CASCADE,
    -- Null while the post waits for the pair model.
    stance        text CHECK (stance IN ('favor', 'against', 'none')),
    probability   real,
    model_version text,
    leased_until  timestamptz NOT NULL DEFAULT '-infinity',
    UNIQUE (post, target)
);
CREATE INDEX target_stances_target ON store.target_stances (target, stance);
CREATE INDEX target_stances_waiting ON store.target_stances (post) WHERE stance IS NULL;

CREATE TABLE store.claims (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- A merged claim keeps its row and points at an older one, so its id stays good.
    merged_into bigint REFERENCES store.claims CHECK (merged_into < id),
    created_at  timestamptz NOT NULL DEFAULT now()
);

-- Its row is the lock on everything that depends on a conversation's posts.
CREATE TABLE store.conversations (
    platform store.id NOT NULL,
    id       store.id NOT NULL,
    root_id  store.id,
    posts    integer NOT NULL DEFAULT 0,
    supports integer NOT NULL DEFAULT 0 CHECK (supports >= 0),
    denies   integer NOT NULL DEFAULT 0 CHECK (denies >= 0),
    queries  integer NOT NULL DEFAULT 0 CHECK (queries >= 0),
    comments integer NOT NULL DEFAULT 0 CHECK (comments >= 0),
    -- Replies by discourse role.
    roles    integer[] NOT NULL,
    rumor    real,
    claim_id bigint REFERENCES store.claims,
    PRIMARY KEY (id, platform)
);
CREATE INDEX conversations_claim ON store.conversations (claim_id) WHERE claim_id IS NOT NULL;

CREATE TABLE store.alerts (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind            text NOT NULL,
    claim_id        bigint NOT NULL REFERENCES store.claims,
    platform        store.id NOT NULL,
    conversation_id store.id NOT NULL,
    reason          text NOT NULL,
    raised_at       timestamptz NOT NULL DEFAULT now(),
    UNIQUE (claim_id, kind),
    FOREIGN KEY (conversation_id, platform) REFERENCES store.conversations
);

-- Tied to the claim, so that a decision outlives merges and covers every alert on it.
CREATE TABLE store.decisions (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    claim_id   bigint NOT NULL REFERENCES store.claims,
    alert_id   bigint REFERENCES store.alerts,
    decision   text NOT NULL,
    moderator  text NOT NULL,
    note       text,
    decided_at timestamptz NOT NULL DEFAULT now()
);

-- Keyed by name, not by row: a deletion may arrive before the post or account it names.
CREATE TABLE store.tombstones (
    platform   store.id NOT NULL,
    kind       text NOT NULL CHECK (kind IN ('post', 'account')),
    id         store.id NOT NULL,
    deleted_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (id, platform, kind)
);

-- Messages commit with what they announce, and leave once sent. They hold ids, never post text.
CREATE TABLE store.outbox (
    number     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    channel    text NOT NULL,
    message    jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE store.dead_letters (
    -- Of source, position and payload, so that a replay adds nothing.
    digest      bytea PRIMARY KEY,
    source      text NOT NULL,
    position    bigint NOT NULL,
    reason      text NOT NULL,
    payload     bytea NOT NULL,
    received_at timestamptz NOT NULL DEFAULT now()
);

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
       CASE WHEN l.is_root THEN c.claim_id END AS claim_id,
       l.model_version
FROM store.posts p
JOIN store.labels l ON l.post = p.number
LEFT JOIN store.conversations c ON (c.id, c.platform) = (p.conversation_id, p.platform);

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
       c.supports, c.denies, c.queries, c.comments, c.rumor, c.claim_id
FROM store.conversations c
LEFT JOIN store.posts root ON (root.id, root.platform) = (c.root_id, c.platform);

CREATE VIEW claims AS
SELECT claim.id AS claim_id,
       (array_agg(c.text ORDER BY c.created_at))[1] AS text,
       min(c.created_at) AS first_seen_at,
       count(*) AS conversations, sum(c.posts) AS posts, max(c.rumor) AS rumor
FROM store.claims claim
JOIN conversations c ON c.claim_id = claim.id
GROUP BY claim.id;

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
