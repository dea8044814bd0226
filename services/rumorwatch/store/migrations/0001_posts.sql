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
    PRIMARY KEY (id, platform)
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
