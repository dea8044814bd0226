"""The models alone, from text to labels, beside their peers on the same device and text.

python benchmarks/inference.py DATA [--device cuda] [--posts N] [--pairs N]
"""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import platformdirs
import torch
from sentence_transformers import SentenceTransformer
from transformers import pipeline

from rumorwatch_models.arrays import texts_array
from rumorwatch_models.corpora import TEST_EVENTS, DataFolder, Example
from rumorwatch_models.encoder.tokens import MAX_TOKENS
from rumorwatch_models.evaluation.served import label_examples
from rumorwatch_models.folder import SHIPPED, ModelFolder
from rumorwatch_models.pairs.tokens import untokenize
from rumorwatch_models.serving.models import Models, open_runtime
from rumorwatch_models.text import clean


def rate(work: Callable[[], object], items: int) -> float:
    """Items a second: the median of three runs, after one that warms up."""
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return items / statistics.median(seconds[1:])


def compare_posts(models: Models, posts: Sequence[Example], device: str) -> None:
    texts = [clean(post.text) for post in posts]
    peer = SentenceTransformer(str(models.folder.backbone("encoder")), device=device)
    peer.max_seq_length = MAX_TOKENS
    size = 32
    if device == "cuda":
        peer, size = peer.half(), 1_024
    ours = rate(lambda: label_examples(models, posts), len(posts))
    theirs = rate(lambda: peer.encode(texts, batch_size=size), len(posts))
    print(f"{len(posts)} posts, {1 - len(set(texts)) / len(texts):.1%} of them repeats")
    print(f"labelling {ours:.0f}/s, the peer only embedding {theirs:.0f}/s: {ours / theirs:.2f}x")


def compare_pairs(models: Models, data: DataFolder, count: int, device: str) -> None:
    rows = data.rows("fever/test")[:count]
    claims = texts_array(row["claim"] for row in rows)
    evidence = texts_array(untokenize(" ".join(row["evidence"])) for row in rows)
    precision, size = (torch.float16, 128) if device == "cuda" else (torch.float32, 1)
    backbone = str(models.folder.backbone("verifier"))
    peer = pipeline("text-classification", backbone, device=device, dtype=precision)
    pairs = [{"text": e, "text_pair": c} for c, e in zip(claims, evidence, strict=True)]
    ours = rate(lambda: models.verify(claims, evidence), len(rows))
    theirs = rate(lambda: peer(pairs, batch_size=size, truncation=True), len(rows))
    print(f"verifying {ours:.0f}/s, a transformers pipeline {theirs:.0f}/s: {ours / theirs:.2f}x")


def compare_labels(gpu: Models, cpu: Models, posts: Sequence[Example]) -> None:
    one, other = (label_examples(models, posts)[0] for models in (gpu, cpu))
    same = {
        "stance": one.stances.argmax(1) == other.stances.argmax(1),
        "topic": one.topics == other.topics,
        "discourse": one.roles == other.roles,
        "abuse": (one.abuse >= 0.5) == (other.abuse >= 0.5),
    }
    print("agreement with the CPU:", ", ".join(f"{k} {np.mean(v):.2%}" for k, v in same.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--posts", type=int, default=4_000)
    parser.add_argument("--pairs", type=int, default=100, help="0 leaves the verifier out")
    parser.add_argument("--model", type=Path, default=SHIPPED)
    parser.add_argument("--encoder-backbone", type=Path)
    parser.add_argument("--verifier-backbone", type=Path)
    options = parser.parse_args()
    folder = ModelFolder(options.model, options.encoder_backbone, options.verifier_backbone)
    cache = platformdirs.user_cache_path("rumorwatch") / "models"
    models = Models(folder, open_runtime(folder, cache, options.device))
    data = DataFolder(options.data)
    posts = data.pheme(*TEST_EVENTS)[: options.posts]
    compare_posts(models, posts, options.device)
    if options.pairs:
        compare_pairs(models, data, options.pairs, options.device)
    if options.device == "cuda":
        print(torch.cuda.get_device_name())
        compare_labels(models, Models(folder, open_runtime(folder, cache, "cpu")), posts)


if __name__ == "__main__":
    main()
