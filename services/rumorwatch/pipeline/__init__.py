"""From records to stored labels and alerts. Embedded and full runs both call this."""
