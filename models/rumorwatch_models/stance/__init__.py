"""Stance toward the root of a conversation, with topic memory."""
