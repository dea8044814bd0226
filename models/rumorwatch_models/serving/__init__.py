"""The trained models in the form that answers requests."""
