"""Remaking the model folder from public data sets."""
