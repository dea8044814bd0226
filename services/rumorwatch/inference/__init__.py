"""The models inside Triton, and their client."""
