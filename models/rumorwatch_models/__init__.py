"""Learning and inference. Knows nothing of Kafka, Postgres or HTTP."""

import os

# Read when the libraries are first imported, so set before any of them is.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
