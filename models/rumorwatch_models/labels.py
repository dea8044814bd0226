"""The label sets, in the order of every score array."""

from enum import IntEnum

STANCES = ("support", "deny", "query", "comment")
TARGET_STANCES = ("favor", "against", "none")
VERDICTS = ("supports", "refutes", "not_enough_info")
# Discourse roles are learned, and each model version names its own.
ROLES = 15


class Place(IntEnum):
    """Where a post stands in its conversation."""

    ROOT = 0
    REPLY_TO_ROOT = 1
    DEEPER = 2
