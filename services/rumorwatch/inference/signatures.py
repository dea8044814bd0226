"""The Triton models: one for each method of `Inference`, with a row for each item."""

from dataclasses import dataclass

from rumorwatch_models.labels import ROLES, STANCES, TARGET_STANCES, VERDICTS

# A tensor's Triton type, and its shape after the batch axis. -1 is any size.
Tensors = dict[str, tuple[str, tuple[int, ...]]]


@dataclass(frozen=True)
class Signature:
    inputs: Tensors
    outputs: Tensors
    max_batch: int
    # Whether an adapted version answers otherwise than its base.
    adapts: bool = False


_TEXT, _NUMBER, _VECTOR = ("STRING", ()), ("FP32", ()), ("FP16", (-1,))
_VERDICTS = ("FP32", (len(VERDICTS),))

# A request names an adapted version in this parameter. A server that does not hold that version
# answers with no tensors, and is asked again with its weights in the first row of this input.
VERSION, WEIGHTS = "adaptation", "weights"

SIGNATURES = {
    "encode": Signature({"texts": _TEXT}, {"vectors": _VECTOR}, 2_048),
    "label": Signature(
        {"texts": ("STRING", (3,)), "vectors": ("FP16", (3, -1)), "places": ("INT64", ())},
        {
            "stances": ("FP32", (len(STANCES),)),
            "topics": _TEXT,
            "roles": _TEXT,
            "role_numbers": ("INT64", ()),
            "abuse": _NUMBER,
            "checkable": _NUMBER,
        },
        2_048,
        adapts=True,
    ),
    "mark": Signature({"texts": _TEXT, "topics": _TEXT, "roles": _TEXT}, {"marks": _TEXT}, 2_048),
    "rumor": Signature(
        {"texts": _TEXT, "roots": _VECTOR, "tallies": ("INT64", (len(STANCES) + ROLES,))},
        {"probabilities": _NUMBER},
        2_048,
        adapts=True,
    ),
    "probe": Signature({"targets": _TEXT, "vectors": _VECTOR}, {"probes": ("FP32", (-1,))}, 2_048),
    "reread": Signature(
        {"texts": ("STRING", (2,)), "vectors": ("FP16", (2, -1))},
        {
            "probabilities": ("FP32", (len(TARGET_STANCES),)),
            "evidence": ("FP32", (2 * len(TARGET_STANCES),)),
        },
        256,
        adapts=True,
    ),
    "verify": Signature(
        {"claims": _TEXT, "evidence": _TEXT},
        {"plain": _VERDICTS, "claim_only": _NUMBER, "debiased": _VERDICTS, "versions": _TEXT},
        64,
    ),
}


def model_name(method: str) -> str:
    return f"rumorwatch_{method}"
