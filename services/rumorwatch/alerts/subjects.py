"""What a rule can be about, and the facts that it can ask for."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Subject = Literal["claim", "post", "conversation", "target"]
Fact = str | int | float | bool


def _facts(**names: str) -> dict[str, type]:
    kinds = {"texts": str, "counts": int, "shares": float, "flags": bool}
    return {name: kinds[kind] for kind, listed in names.items() for name in listed.split()}


FACTS: dict[Subject, dict[str, type]] = {
    "claim": _facts(
        texts="text verdict",
        counts="""posts asserting disputing questioning authors speed replies backing doubting
                  doubts""",
        shares="rumor risk",
    ),
    "post": _facts(
        texts="text platform author server stance topic discourse",
        shares="abuse hostility checkable",
        flags="is_root unread",
    ),
    "conversation": _facts(
        texts="text platform author server",
        counts="replies supports denies queries insults insulters",
        shares="rumor hostility",
    ),
    "target": _facts(
        texts="name",
        counts="posts earlier_posts hours",
        shares="usual against earlier_against",
    ),
}
# A reason goes into messages and logs, which hold nothing that a post's author wrote.
AUTHORED = frozenset({"text", "platform", "author", "server"})


@dataclass(slots=True)
class Sight:
    """A subject as it stands at one moment."""

    subject: Subject
    ref: int
    # Event time.
    at: datetime
    # Whether what brought it here may page someone.
    live: bool
    # Its posts, and those with their replies.
    size: int
    reach: int
    # The number of a hostile post's conversation.
    within: int | None
    # By their full names, such as claim.posts.
    facts: dict[str, Fact]
    edited: bool = False

    @property
    def text(self) -> str:
        return str(
            self.facts["target.name" if self.subject == "target" else f"{self.subject}.text"]
        )
