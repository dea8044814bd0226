"""Whether two texts make the same claim, and whether they agree on it."""
