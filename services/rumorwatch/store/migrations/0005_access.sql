CREATE TYPE store.role AS ENUM ('viewer', 'moderator', 'admin');

-- An account is disabled and never deleted, so that a name in the audit log stays one person.
CREATE TABLE store.users (
    name       text PRIMARY KEY,
    role       store.role NOT NULL,
    -- Argon2. Null until its owner sets one.
    password   text,
    disabled   boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- Sessions, API tokens and one-time links, each by the hash of its secret.
CREATE TABLE store.passes (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    digest     bytea NOT NULL UNIQUE,
    kind       text NOT NULL CHECK (kind IN ('session', 'token', 'link')),
    owner      text NOT NULL REFERENCES store.users,
    label      text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz
);
CREATE INDEX passes_owner ON store.passes (owner);

-- Attempts that have not succeeded. The name is hashed: people type passwords into it.
CREATE TABLE store.login_attempts (
    name    bytea NOT NULL,
    address text NOT NULL,
    at      timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX login_attempts_at ON store.login_attempts (at);

-- It holds ids and names, never post text or notes.
CREATE TABLE store.audit (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at      timestamptz NOT NULL DEFAULT now(),
    actor   text NOT NULL,
    action  text NOT NULL,
    case_id bigint,
    details jsonb NOT NULL
);
CREATE INDEX audit_case ON store.audit (case_id, id) WHERE case_id IS NOT NULL;
CREATE INDEX audit_actor ON store.audit (actor, id);

CREATE FUNCTION store.refuse_change() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN RAISE EXCEPTION 'the audit log is append-only'; END $$;
CREATE TRIGGER audit_is_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON store.audit
    EXECUTE FUNCTION store.refuse_change();
