"""The model version that the database names as active."""

from collections import deque
from typing import NamedTuple

from rumorwatch.store import versions as version_rows
from rumorwatch.store.database import Connection
from rumorwatch_models.adaptation.version import Adaptation
from rumorwatch_models.serving.interface import Inference, Versions

# A version is named by its contents, so one copy serves every thread and database.
_loaded = deque[Adaptation](maxlen=2)


class Pinned(NamedTuple):
    """Models that keep to one version, whatever is promoted meanwhile."""

    models: Inference
    versions: Versions
    adaptation: Adaptation


def pin(db: Connection, models: Inference, version: str | None = None) -> Pinned:
    """The active version, unless another is named."""
    versions = models.pin()
    version = version or version_rows.active(db, versions.base).version
    found = next((each for each in tuple(_loaded) if each.version == version), None)
    if not found and version != versions.base and (found := version_rows.load(db, version)):
        _loaded.append(found)
    versions = versions._replace(labels=found.version if found else versions.base)
    return Pinned(models.adapted(found), versions, found or Adaptation(versions.base))
