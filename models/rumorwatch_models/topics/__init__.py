"""Topics and discourse roles, learned without labels (Zeng et al., TACL 2019)."""
