CREATE DOMAIN store.side AS text CHECK (VALUE IN ('asserts', 'disputes', 'questions'));
CREATE DOMAIN store.verdict AS text CHECK (VALUE IN ('supports', 'refutes', 'not_enough_info'));

-- The parts of a claim's risk, which docs/claims.md explains. Together they are at most 1.
CREATE FUNCTION store.risk_rumor(verdict text, total numeric, roots bigint) RETURNS real LANGUAGE sql IMMUTABLE
RETURN CASE WHEN verdict = 'supports' THEN 0 ELSE 0.3 * total / greatest(roots, 1) END;

CREATE FUNCTION store.risk_spread(authors bigint, speed bigint) RETURNS real LANGUAGE sql IMMUTABLE
RETURN 0.15 * least(log(greatest(authors, 1)) / 3, 1) + 0.1 * least(log(greatest(speed, 1)) / 2, 1);

CREATE FUNCTION store.risk_dispute(verdict text, doubts bigint, reach bigint) RETURNS real LANGUAGE sql IMMUTABLE
RETURN CASE WHEN verdict = 'supports' THEN 0 ELSE 0.15 * least(2.0 * doubts / (reach + 4), 1) END;

CREATE FUNCTION store.risk_verdict(verdict text, posts bigint, asserting bigint, disputing bigint)
RETURNS real LANGUAGE sql IMMUTABLE
RETURN 0.3 * CASE verdict WHEN 'refutes' THEN least(asserting, 1)
                          WHEN 'supports' THEN disputing::real / greatest(posts, 1) ELSE 0 END;

-- Written only under the advisory lock of store/claims.py, and so are its members and marks.
CREATE TABLE store.claims (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- A merged claim keeps its row, words and vector, so its id stays good and its paraphrases
    -- still find their way. It points at a claim that is not merged.
    merged_into   bigint REFERENCES store.claims,
    -- A moderator wrote it. It keeps those words, and never closes.
    typed         boolean NOT NULL DEFAULT false,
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
    -- From before its words changed. The rules go by it until the new words are checked.
    former_verdict store.verdict,

    risk_rumor    real GENERATED ALWAYS AS (store.risk_rumor(verdict, rumor_sum, roots)) STORED,
    risk_spread   real GENERATED ALWAYS AS (store.risk_spread(authors + anonymous, speed)) STORED,
    risk_dispute  real GENERATED ALWAYS AS (
                      store.risk_dispute(verdict, posts - asserting + doubting, posts + replies)) STORED,
    risk_verdict  real GENERATED ALWAYS AS (store.risk_verdict(verdict, posts, asserting, disputing)) STORED
) WITH (fillfactor = 80);
CREATE INDEX claims_merged ON store.claims (merged_into) WHERE merged_into IS NOT NULL;
CREATE INDEX claims_typed ON store.claims (id) WHERE typed;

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
    doubting integer NOT NULL DEFAULT 0,
    -- A moderator took it out of another claim, so no edit moves it.
    pinned   boolean NOT NULL DEFAULT false
);
CREATE INDEX members_time ON store.members (claim, at, post) INCLUDE (side);
CREATE INDEX members_answered ON store.members (claim, replies) INCLUDE (post) WHERE replies > 0;
CREATE INDEX members_author ON store.members (author, claim) WHERE author IS NOT NULL;

-- The hashes of members' texts and links.
CREATE TABLE store.marks (
    mark  bigint,
    claim bigint REFERENCES store.claims,
    PRIMARY KEY (mark, claim)
);

-- Each claim's posts and the replies to them. To support a post that disputes a claim is to doubt the claim.
CREATE FUNCTION store.act(side text, stance text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN stance = 'query' THEN 'doubts' WHEN stance = 'comment' THEN 'comments'
            WHEN (stance = 'deny') = (side = 'disputes') THEN 'backs' ELSE 'doubts' END;

CREATE VIEW store.acts AS
SELECT claim, post, at, side::text AS act, false AS is_reply, author, rumor FROM store.members
UNION ALL
SELECT m.claim, r.number, store.time(r), store.act(m.side, l.stance), true, NULL, NULL
FROM store.members m
JOIN store.posts p ON p.number = m.post
JOIN store.posts r ON (r.conversation_id, r.platform) = (p.conversation_id, p.platform)
JOIN store.labels l ON l.post = r.number
WHERE m.replies > 0 AND NOT l.is_root;
