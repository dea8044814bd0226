"""Reading ConceptNet, as its assertions dump or as a table of head, relation, tail and weight."""

import gzip
import json
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import torch
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from torch import Tensor

from rumorwatch_models.encoder.vectors import TRAITS
from rumorwatch_models.errors import ModelError
from rumorwatch_models.targets.commonsense import Commonsense
from rumorwatch_models.targets.gcn import WORD_SIZE
from rumorwatch_models.training.features import Features

_CONCEPTS, _RELATIONS_A_WORD = 15_000, 6
NO_GRAPH = Commonsense([""], [[]])


def _edge(line: str) -> tuple[str, str, float]:
    """Head, tail and weight. A concept in another language is empty."""
    cells = unicodedata.normalize("NFC", line).rstrip().split("\t")
    if cells[0].startswith("/a/"):
        _, _, *ends, details = cells
        head, tail = (end.split("/")[3] if end.startswith("/c/en/") else "" for end in ends)
        return head, tail, float(json.loads(details)["weight"])
    head, _, tail, weight = (cell.strip(' "').lower() for cell in cells)
    return head, tail, float(weight)


def _edges(file: Path) -> Iterator[tuple[str, str, float]]:
    number, opener = 0, gzip.open if file.suffix == ".gz" else open
    try:
        with opener(file, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):  # noqa: B007
                if line.strip():
                    yield _edge(line)
    except UnicodeDecodeError:
        raise ModelError(f"{file} is not UTF-8 text, or is gzip without .gz in its name.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise ModelError(f"Cannot read the graph {file}: {error}") from None
    except (ValueError, KeyError, TypeError):
        raise ModelError(
            f"{file}:{number} is neither a ConceptNet assertion nor head, relation, tail and "
            "weight with tabs between them. The file has no header."
        ) from None


def read_commonsense(file: Path) -> Commonsense:
    """The best-connected single words, less stop words, each with its strongest relations."""
    related: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for head, tail, weight in _edges(file):
        if head != tail and all(w.isalpha() and w not in ENGLISH_STOP_WORDS for w in (head, tail)):
            related[head][tail] += weight  # type: ignore[assignment]
            related[tail][head] += weight  # type: ignore[assignment]
    if not related:
        raise ModelError(f"{file} holds no relation between two English words.")
    concepts = ["", *sorted(related, key=lambda word: (-len(related[word]), word))[:_CONCEPTS]]
    ids = {concept: index for index, concept in enumerate(concepts)}
    strongest = ([ids[w] for w, _ in related[c].most_common() if w in ids] for c in concepts)
    return Commonsense(concepts, [found[:_RELATIONS_A_WORD] for found in strongest])


def word_vectors(features: Features, commonsense: Commonsense) -> Tensor:
    """The encoder's meaning of each concept along its main axes, (concepts, WORD_SIZE)."""
    meanings = torch.tensor(features.vectors(commonsense.concepts)[:, :-TRAITS]).float()
    centred = meanings - meanings.mean(0)
    main = centred @ torch.linalg.svd(centred, full_matrices=False).Vh[:WORD_SIZE].T
    return torch.nn.functional.pad(
        main / main.square().mean().sqrt().clamp_min(1e-6), (0, WORD_SIZE - main.shape[1])
    )
