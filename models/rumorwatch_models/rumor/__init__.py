"""Whether a conversation looks like a rumor."""
