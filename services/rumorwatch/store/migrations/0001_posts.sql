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
    -- As given. The functions below fill in what follows from a platform's ids.
    uri             text,
    url             text,
    -- False for a post of an old file, whose alerts page nobody.
    live            boolean NOT NULL,
    ingested_at     timestamptz NOT NULL DEFAULT now(),
    UNIQUE (id, platform)
);
-- Finds a conversation's posts, a post's replies, and the replies that wait.
CREATE INDEX posts_thread ON store.posts (conversation_id, parent_id, platform) INCLUDE (number);
CREATE INDEX posts_time ON store.posts (least(created_at, ingested_at));

-- Event time. Null for a post that is undated, or dated in the future.
CREATE FUNCTION store.time(p store.posts) RETURNS timestamptz LANGUAGE sql STABLE
RETURN CASE WHEN p.created_at <= p.ingested_at + interval '10 minutes' THEN p.created_at END;

-- Where a person can read the original. Always http or https.
CREATE FUNCTION store.url(p store.posts) RETURNS text LANGUAGE sql IMMUTABLE
RETURN coalesce(p.url, CASE
    WHEN coalesce(p.uri, p.id) LIKE 'http%'
        THEN substring(coalesce(p.uri, p.id) FROM '^https?://[A-Za-z0-9.:-]+(?:/\S*)?$')
    WHEN coalesce(p.uri, p.id) LIKE 'at://%/app.bsky.feed.post/%' THEN 'https://bsky.app/profile/'
        || replace(substr(coalesce(p.uri, p.id), 6), '/app.bsky.feed.post/', '/post/')
    WHEN lower(p.platform) IN ('twitter', 'x') AND ltrim(p.id, '0123456789') = ''
        THEN 'https://x.com/i/status/' || p.id END) COLLATE "default";

-- What its platform calls it.
CREATE FUNCTION store.uri(p store.posts) RETURNS text LANGUAGE sql IMMUTABLE
RETURN coalesce(p.uri, CASE WHEN p.id LIKE '%://%' THEN p.id END, store.url(p)) COLLATE "default";

-- From an author such as ann@example.social, or else from the post's address.
CREATE FUNCTION store.server(p store.posts) RETURNS text LANGUAGE sql IMMUTABLE
RETURN lower(coalesce(nullif(split_part(ltrim(p.author, '@'), '@', 2), ''), split_part(store.url(p), '/', 3)));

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
    -- What is left of `abuse` without the post's mere swearing.
    hostility          real NOT NULL,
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
CREATE INDEX target_stances_target ON store.target_stances (target, stance, post);
CREATE INDEX target_stances_waiting ON store.target_stances (post) WHERE stance IS NULL;

-- The posts about each target, by ten minutes of event time. Undated ones are at the epoch.
CREATE TABLE store.target_counts (
    target  integer REFERENCES store.targets ON DELETE CASCADE,
    at      timestamptz,
    unread  integer NOT NULL,
    favor   integer NOT NULL,
    against integer NOT NULL,
    live    boolean NOT NULL,
    -- Whether the rules have yet to see these counts.
    unseen  boolean NOT NULL DEFAULT true,
    PRIMARY KEY (target, at)
);
CREATE INDEX target_counts_unseen ON store.target_counts (target, at) WHERE unseen;

-- Its row is the lock on everything that depends on a conversation's posts.
CREATE TABLE store.conversations (
    number   bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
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
    PRIMARY KEY (id, platform)
);

-- The hostile posts of each conversation, so that counting them does not read the rest.
CREATE TABLE store.insults (
    post         bigint PRIMARY KEY REFERENCES store.labels ON DELETE CASCADE,
    conversation bigint NOT NULL,
    author       text,
    hostility    real NOT NULL
);
CREATE INDEX insults_conversation ON store.insults (conversation);

-- Keyed by name, not by row: a deletion may arrive before the post or account it names.
CREATE TABLE store.tombstones (
    platform   store.id NOT NULL,
    kind       text NOT NULL CHECK (kind IN ('post', 'account')),
    id         store.id NOT NULL,
    deleted_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (id, platform, kind)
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
