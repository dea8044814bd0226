CREATE DOMAIN store.side AS text CHECK (VALUE IN ('asserts', 'disputes', 'questions'));
CREATE DOMAIN store.verdict AS text CHECK (VALUE IN ('supports', 'refutes', 'not_enough_info'));

-- Written only under the advisory lock of store/claims.py, and so are its members and marks.
CREATE TABLE store.claims (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- A merged claim keeps its row and points at an older one, so its id stays good.
    merged_into   bigint REFERENCES store.claims CHECK (merged_into < id),
    created_at    timestamptz NOT NULL DEFAULT now(),
    -- The member that words it, with its text and side. Null once edits have emptied the claim.
    post          bigint REFERENCES store.posts,
    text          text,
    side          store.side,
    -- The event time of the post that opened it, and whether that post reports an event.
    at            timestamptz,
    perishable    boolean NOT NULL DEFAULT false,

    -- Sums over its members.
    posts         integer NOT NULL DEFAULT 0,
    asserting     integer NOT NULL DEFAULT 0 CHECK (asserting >= 0),
    disputing     integer NOT NULL DEFAULT 0 CHECK (disputing >= 0),
    authors       integer NOT NULL DEFAULT 0 CHECK (authors >= 0),
    anonymous     integer NOT NULL DEFAULT 0,
    roots         integer NOT NULL DEFAULT 0,
    rumor_sum     numeric NOT NULL DEFAULT 0,
    replies       integer NOT NULL DEFAULT 0,
    backing       integer NOT NULL DEFAULT 0,
    doubting      integer NOT NULL DEFAULT 0,
    first_seen_at timestamptz,
    last_seen_at  timestamptz,
    -- Its posts in the hour that ends at last_seen_at.
    speed         integer NOT NULL DEFAULT 0,
    verdict       store.verdict,

    -- The parts of its risk, which docs/claims.md explains. Together they are at most 1.
    risk_rumor    real GENERATED ALWAYS AS (CASE WHEN verdict = 'supports' THEN 0
                      ELSE 0.3 * rumor_sum / greatest(roots, 1) END) STORED,
    risk_spread   real GENERATED ALWAYS AS (
                      0.15 * least(log(greatest(authors + anonymous, 1)) / 3, 1)
                      + 0.1 * least(log(greatest(speed, 1)) / 2, 1)) STORED,
    risk_dispute  real GENERATED ALWAYS AS (CASE WHEN verdict = 'supports' THEN 0
                      ELSE 0.15 * least(2.0 * (posts - asserting + doubting) / (posts + replies + 4), 1)
                      END) STORED,
    risk_verdict  real GENERATED ALWAYS AS (0.3 * CASE verdict
                      WHEN 'refutes' THEN least(asserting, 1)
                      WHEN 'supports' THEN disputing::real / greatest(posts, 1)
                      ELSE 0 END) STORED
) WITH (fillfactor = 80);

-- Apart from the claims, since every new version of a row would enter the index again.
CREATE TABLE store.claim_vectors (
    claim    bigint PRIMARY KEY REFERENCES store.claims,
    encoder  text NOT NULL,
    -- The time of a report of an event, so that a search can pass over those that have closed.
    event_at timestamptz,
    vector   halfvec(384) NOT NULL
);
CREATE INDEX claim_vectors_nearest ON store.claim_vectors
    USING hnsw (vector halfvec_ip_ops) WITH (m = 12, ef_construction = 48);

CREATE TABLE store.members (
    post     bigint PRIMARY KEY REFERENCES store.posts,
    claim    bigint NOT NULL REFERENCES store.claims,
    side     store.side NOT NULL,
    -- Event time. Null for a post that is undated or dated in the future.
    at       timestamptz,
    -- A hash of platform and author.
    author   bigint,
    -- Of a root's conversation, as last added to the claim's sums.
    rumor    numeric,
    replies  integer NOT NULL DEFAULT 0,
    backing  integer NOT NULL DEFAULT 0,
    doubting integer NOT NULL DEFAULT 0
);
CREATE INDEX members_time ON store.members (claim, at, post);
CREATE INDEX members_author ON store.members (author, claim) WHERE author IS NOT NULL;

-- The hashes of members' texts and links.
CREATE TABLE store.marks (
    mark  bigint,
    claim bigint REFERENCES store.claims,
    PRIMARY KEY (mark, claim)
);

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
CREATE INDEX alerts_conversation ON store.alerts (conversation_id, platform);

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
