"""The Triton models: one for each method of `Inference`, with a row for each item."""

from dataclasses import dataclass

from rumorwatch_models.labels import STANCES, VERDICTS

# A tensor's Triton type, and its shape after the batch axis. -1 is any size.
Tensors = dict[str, tuple[str, tuple[int, ...]]]


@dataclass(frozen=True)
class Signature:
    inputs: Tensors
    outputs: Tensors
    max_batch: int


_TEXT, _NUMBER = ("STRING", ()), ("FP32", ())
_VERDICTS = ("FP32", (len(VERDICTS),))

SIGNATURES = {
    "encode": Signature({"texts": _TEXT}, {"vectors": ("FP16", (-1,))}, 2_048),
    "label": Signature(
        {"texts": ("STRING", (3,)), "vectors": ("FP16", (3, -1)), "places": ("INT64", ())},
        {"stances": ("FP32", (len(STANCES),)), "topics": _TEXT, "roles": _TEXT, "abuse": _NUMBER},
        2_048,
    ),
    "rumor": Signature(
        {"roots": ("FP16", (-1,)), "tallies": ("INT64", (len(STANCES),))},
        {"probabilities": _NUMBER},
        2_048,
    ),
    "verify": Signature(
        {"claims": _TEXT, "evidence": _TEXT},
        {"plain": _VERDICTS, "claim_only": _NUMBER, "debiased": _VERDICTS},
        64,
    ),
}


def model_name(method: str) -> str:
    return f"rumorwatch_{method}"
