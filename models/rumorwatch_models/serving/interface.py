"""What the models can be asked, in process or through a server. Every array has a row an item."""

from typing import NamedTuple, Protocol

from rumorwatch_models.adaptation.version import Adaptation
from rumorwatch_models.arrays import Array


class Versions(NamedTuple):
    labels: str
    encoder: str
    # The version that `labels` is an adaptation of, or else is.
    base: str


class Encoded(NamedTuple):
    # Half precision, as stored, so that a stored vector gives the same labels as a fresh one.
    vectors: Array


class PostLabels(NamedTuple):
    stances: Array  # probabilities in the order of STANCES
    topics: Array
    roles: Array
    role_numbers: Array  # below ROLES
    abuse: Array
    checkable: Array


class WordMarks(NamedTuple):
    marks: Array  # a letter for each of a text's `words`: t for topic, d for discourse


class Rumors(NamedTuple):
    probabilities: Array


class Probes(NamedTuple):
    probes: Array  # see targets.gate


class TargetStances(NamedTuple):
    probabilities: Array  # in the order of TARGET_STANCES
    # What the base model made of the pair, from which any adaptation of it can answer again.
    evidence: Array


class Verification(NamedTuple):
    plain: Array  # probabilities in the order of VERDICTS
    claim_only: Array  # the probability of supports against refutes from the wording alone
    debiased: Array
    versions: Array  # the digest of the verifier that answered


class Inference(Protocol):
    def pin(self) -> Versions:
        """The versions that answer from now until the next call."""

    def adapted(self, adaptation: Adaptation | None) -> "Inference":
        """The same base model as an adaptation of it answers, or with None as it is."""

    def encode(self, texts: Array) -> Encoded: ...

    def label(self, texts: Array, vectors: Array, places: Array) -> PostLabels:
        """Texts (posts, 3) and vectors (posts, 3, size) are of post, parent and root.

        A parent that is the root, and any post that is missing, has empty text.
        """

    def mark(self, texts: Array, topics: Array, roles: Array) -> WordMarks:
        """Topics and roles are by name, as `label` gave them."""

    def rumor(self, texts: Array, roots: Array, tallies: Array) -> Rumors:
        """Roots' texts and vectors, and how many replies take each of STANCES, then each role."""

    def probe(self, targets: Array, vectors: Array) -> Probes:
        """The vectors are those of the targets' spoken names."""

    def reread(self, texts: Array, vectors: Array) -> TargetStances:
        """Texts (pairs, 2) and vectors (pairs, 2, size) are of a post and a target it is about."""

    def verify(self, claims: Array, evidence: Array) -> Verification: ...
