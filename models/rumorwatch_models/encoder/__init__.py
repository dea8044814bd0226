"""The shared encoder, which reads each post once."""
