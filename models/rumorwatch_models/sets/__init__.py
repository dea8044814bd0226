"""What each model learns from, and what is kept from it."""
