"""Faults that the person running a command can fix."""


class ModelError(Exception):
    """A model, backbone or data set is missing or unusable. The message names the remedy."""
