"""Live sources: Bluesky's Jetstream and Mastodon's streams."""
