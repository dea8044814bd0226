"""Carrying alerts and decisions to other services."""
