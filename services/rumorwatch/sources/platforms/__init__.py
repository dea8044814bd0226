"""Each platform's payloads, as records of our own format."""
