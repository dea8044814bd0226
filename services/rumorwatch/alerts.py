"""When a conversation raises an alert."""

from dataclasses import dataclass

from rumorwatch.pipeline.labelling import Conversation
from rumorwatch.settings import AlertSettings
from rumorwatch_models.labels import STANCES


@dataclass(frozen=True, slots=True)
class Alert:
    kind: str
    conversation: Conversation
    reason: str


def check(conversation: Conversation, settings: AlertSettings) -> Alert | None:
    """A conversation that looks like a rumor and draws denials or questions."""
    replies = dict(zip(STANCES, conversation.tally, strict=True))
    if (
        conversation.rumor is None
        or conversation.rumor < settings.min_rumor
        or replies["deny"] + replies["query"] < settings.min_doubts
    ):
        return None
    reason = (
        f"Looks like a rumor ({conversation.rumor:.0%}). Replies so far: {sum(replies.values())}, "
        f"with {replies['deny']} denying it and {replies['query']} questioning it."
    )
    return Alert("rumor", conversation, reason)
