CREATE TYPE store.severity AS ENUM ('low', 'medium', 'high', 'critical');

-- A row of the queue: one claim, post, conversation or surge, with its alerts and its decision.
-- Cases, alerts and decisions are written only under the claims' lock.
CREATE TABLE store.cases (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    subject     text NOT NULL CHECK (subject IN ('claim', 'post', 'conversation', 'target')),
    -- The number or id of the subject's row.
    ref         bigint NOT NULL,
    merged_into bigint REFERENCES store.cases,
    -- In event time. A target has a case for each surge, and these tell them apart.
    began_at    timestamptz NOT NULL,
    last_at     timestamptz NOT NULL,
    opened_at   timestamptz NOT NULL DEFAULT now(),
    status      text NOT NULL DEFAULT 'open' CHECK (status IN ('open', 'investigating', 'closed', 'merged')),
    -- The latest decision that stands. A reopened case keeps it.
    decision    text,
    reopened    text,
    taken_by    text,
    -- Counts the changes that a moderator must have seen before deciding.
    version     integer NOT NULL DEFAULT 1,
    score       real NOT NULL DEFAULT 0,
    -- Its subject's text in lower case, so that a search reads no other table.
    searched    text,
    -- Its posts, and those with their replies: now, and as the decision saw them.
    size        integer NOT NULL DEFAULT 0,
    reach       integer NOT NULL DEFAULT 0,
    seen_size   integer NOT NULL DEFAULT 0,
    seen_reach  integer NOT NULL DEFAULT 0,
    seen_evidence bigint[] NOT NULL DEFAULT '{}'
);
CREATE INDEX cases_subject ON store.cases (ref, subject);
CREATE UNIQUE INDEX cases_one_each ON store.cases (ref, subject) WHERE subject <> 'target';
CREATE INDEX cases_status ON store.cases (status);

CREATE FUNCTION store.tell_consoles() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN NOTIFY cases; RETURN NULL; END $$;
CREATE TRIGGER cases_changed AFTER INSERT OR UPDATE ON store.cases
    EXECUTE FUNCTION store.tell_consoles();

-- Hashes of the authors and servers of each case's posts, for the queue's filters.
CREATE TABLE store.case_sources (
    source  bigint,
    case_id bigint REFERENCES store.cases,
    PRIMARY KEY (source, case_id)
);
CREATE INDEX case_sources_case ON store.case_sources (case_id);
CREATE FUNCTION store.source(kind text, name text) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN hashtextextended(kind || lower(ltrim(name, '@')), 0);

-- The posts that a decision on a case is about. Those that dispute a claim never are.
CREATE VIEW store.case_posts AS
SELECT c.id AS case_id, m.post FROM store.cases c JOIN store.members m ON m.claim = c.ref
WHERE c.subject = 'claim' AND m.side = 'asserts'
UNION ALL
SELECT id, ref FROM store.cases WHERE subject = 'post'
UNION ALL
SELECT c.id, i.post FROM store.cases c JOIN store.insults i ON i.conversation = c.ref
WHERE c.subject = 'conversation' AND NOT EXISTS (
    SELECT FROM store.cases own WHERE (own.ref, own.subject) = (i.post, 'post') AND own.decision IS NOT NULL
        AND own.merged_into IS NULL);

CREATE TABLE store.alerts (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    case_id      bigint NOT NULL REFERENCES store.cases,
    kind         text NOT NULL,
    rule         text NOT NULL,
    reason       text NOT NULL,
    score        real NOT NULL,
    severity     store.severity NOT NULL,
    -- Whether a rule of its kind still fires.
    holds        boolean NOT NULL DEFAULT true,
    -- Whether Slack, Discord and webhooks have heard of it, and its case's reach when last announced.
    paged        boolean NOT NULL,
    told_reach   integer NOT NULL,
    -- Event time, by which the budgets count.
    at           timestamptz NOT NULL,
    raised_at    timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- Set where a merge would have given a case two of a kind.
    folded       boolean NOT NULL DEFAULT false
);
CREATE UNIQUE INDEX alerts_one_each ON store.alerts (case_id, kind) WHERE NOT folded;
CREATE INDEX alerts_budget ON store.alerts (kind, at) WHERE NOT folded;

CREATE TABLE store.shadow_alerts (
    rule      text,
    subject   text,
    ref       bigint,
    -- A target can surge again.
    day       date,
    kind      text NOT NULL,
    reason    text NOT NULL,
    score     real NOT NULL,
    raised_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (rule, ref, subject, day)
);
CREATE INDEX shadow_alerts_newest ON store.shadow_alerts (raised_at);

CREATE TABLE store.decisions (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    case_id    bigint NOT NULL REFERENCES store.cases,
    decision   text NOT NULL CHECK (
        decision IN ('false', 'misleading', 'true', 'abusive', 'harmless', 'investigating')),
    moderator  text NOT NULL,
    note       text,
    decided_at timestamptz NOT NULL DEFAULT now(),
    undone_by  text,
    undone_at  timestamptz
);
CREATE INDEX decisions_case ON store.decisions (case_id);

-- Only for the decisions that stand.
CREATE TABLE store.decided_posts (
    post      bigint REFERENCES store.posts,
    decision  bigint REFERENCES store.decisions,
    -- It came to the claim after the decision, so no moderator saw it.
    inherited boolean NOT NULL,
    PRIMARY KEY (post, decision)
);
CREATE INDEX decided_posts_decision ON store.decided_posts (decision, inherited);

-- They replace the model's label until the post is edited.
CREATE TABLE store.corrections (
    post         bigint NOT NULL REFERENCES store.posts,
    label        text NOT NULL CHECK (label IN ('stance', 'abuse', 'rumor', 'side', 'target')),
    target       integer REFERENCES store.targets ON DELETE CASCADE,
    value        text NOT NULL,
    moderator    text NOT NULL,
    corrected_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE NULLS NOT DISTINCT (post, label, target)
);

CREATE TABLE store.channels (
    id           integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name         text NOT NULL UNIQUE,
    type         text NOT NULL CHECK (type IN ('webhook', 'slack', 'discord', 'mastodon', 'ozone')),
    -- These two hold secrets, so no view shows them.
    url          text NOT NULL,
    secrets      jsonb NOT NULL,
    -- Whether it may be on a private network.
    internal     boolean NOT NULL,
    -- Empty for all.
    kinds        text[] NOT NULL,
    severity     store.severity NOT NULL,
    cap          integer NOT NULL,
    -- The alerts sent in the hour that ends then.
    hour_ends_at timestamptz NOT NULL DEFAULT now(),
    sent         integer NOT NULL DEFAULT 0,
    -- One courier holds it, or it backs off, until then.
    busy_until   timestamptz NOT NULL DEFAULT now(),
    failures     integer NOT NULL DEFAULT 0,
    stopped      boolean NOT NULL DEFAULT false,
    last_error   text,
    last_sent_at timestamptz
);

-- Messages commit with what they announce, and leave once sent. They hold ids, never post text.
CREATE TABLE store.outbox (
    number     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Null for Kafka.
    channel    integer REFERENCES store.channels ON DELETE CASCADE,
    message    jsonb NOT NULL,
    state      text NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'for_digest', 'refused')),
    refusals   integer NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX outbox_next ON store.outbox (channel, state, number);

-- Filed with a platform. `number` is null while the request is under way.
CREATE TABLE store.reports (
    post      bigint REFERENCES store.posts,
    channel   text,
    moderator text NOT NULL,
    number    text,
    filed_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (post, channel)
);
