"""The running system: sources, pipeline, stream, inference, store, stack and commands."""
