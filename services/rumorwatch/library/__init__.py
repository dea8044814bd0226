"""Fact-checks and trusted documents: reading them, and what they say of a claim."""
