"""The larger model that reads two texts together, for verdicts and for stance to a target."""
