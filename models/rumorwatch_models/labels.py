"""The label sets, in the order of every score array."""

from enum import IntEnum

STANCES = ("support", "deny", "query", "comment")
VERDICTS = ("supports", "refutes", "not_enough_info")


class Place(IntEnum):
    """Where a post stands in its conversation."""

    ROOT = 0
    REPLY_TO_ROOT = 1
    DEEPER = 2
