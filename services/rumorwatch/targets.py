"""A target's name, as a user gives it."""

import re
from collections.abc import Iterable

from rumorwatch.errors import UserError
from rumorwatch.records import storable
from rumorwatch_models.targets.names import spoken

MAX_TARGETS = 200
# How many of the newest stored posts a new target is looked for in, unless asked otherwise.
RECENT_POSTS = 100_000
_MAX_CHARACTERS = 200


def check_targets(names: Iterable[str]) -> list[str]:
    """The names unchanged, each once."""
    distinct = list(dict.fromkeys(names))
    if len(distinct) > MAX_TARGETS:
        raise UserError(f"{len(distinct):,} targets are over the limit of {MAX_TARGETS:,}.")
    for name in distinct:
        if len(name) > _MAX_CHARACTERS:
            raise UserError(f"The target {name[:40]!r}… is over {_MAX_CHARACTERS} characters.")
        if storable(name) != name:
            raise UserError(f"The target {name!r} is not UTF-8 text.")
        if "://" in name or not re.search(r"[^\W_]", spoken(name)):
            raise UserError(
                f"{name!r} cannot be a target. Give a name or a statement in words, with no link."
            )
    return distinct
