"""The adaptation worker: notice, retrain, test, promote."""
