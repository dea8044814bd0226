"""What people do to the active version: roll it back, pin it, and let it go."""

from rumorwatch.errors import UserError
from rumorwatch.store import audit, versions
from rumorwatch.store.database import Connection
from rumorwatch.store.versions import Active


def roll_back(db: Connection, actor: str, base: str, name: str | None = None) -> Active:
    """To the version before the active one, unless another is named. A pin stays in force."""
    was = versions.lock(db, base)
    if not (version := versions.find(db, base, name) if name else versions.before(db, was.version)):
        raise UserError("The base model is active, and there is nothing before it.")
    versions.switch(db, base, was.version, now := Active(version, was.pinned))
    audit.record(db, actor, "model.rolled_back", version=version, was=was.version)
    return now


def set_pin(db: Connection, actor: str, base: str, pinned: bool, name: str | None = None) -> Active:
    was = versions.lock(db, base)
    version = versions.find(db, base, name) if name else was.version
    if (now := Active(version, pinned)) != was:
        versions.switch(db, base, was.version, now)
        action = "model.pinned" if pinned else "model.unpinned"
        audit.record(db, actor, action, version=version, was=was.version)
    return now
