"""What a moderator can do. Each act is one transaction, with its entry in the audit log."""
