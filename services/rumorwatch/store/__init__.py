"""Postgres, the only state."""
