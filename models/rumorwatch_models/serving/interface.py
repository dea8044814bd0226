"""What the models can be asked, in process or through a server. Every array has a row an item."""

from typing import NamedTuple, Protocol

from rumorwatch_models.arrays import Array


class Versions(NamedTuple):
    labels: str
    encoder: str


class Encoded(NamedTuple):
    # Half precision, as stored, so that a stored vector gives the same labels as a fresh one.
    vectors: Array


class PostLabels(NamedTuple):
    stances: Array  # probabilities in the order of STANCES
    topics: Array
    roles: Array
    abuse: Array


class Rumors(NamedTuple):
    probabilities: Array


class Verification(NamedTuple):
    plain: Array  # probabilities in the order of VERDICTS
    claim_only: Array  # the probability of supports against refutes from the wording alone
    debiased: Array


class Inference(Protocol):
    def pin(self) -> Versions:
        """The versions that answer from now until the next call."""

    def encode(self, texts: Array) -> Encoded: ...

    def label(self, texts: Array, vectors: Array, places: Array) -> PostLabels:
        """Texts (posts, 3) and vectors (posts, 3, size) are of post, parent and root.

        A parent that is the root, and any post that is missing, has empty text.
        """

    def rumor(self, roots: Array, tallies: Array) -> Rumors:
        """Root vectors, and how many replies take each of STANCES."""

    def verify(self, claims: Array, evidence: Array) -> Verification: ...
