"""Counterfactually debiased verification (CLEVER, ACL 2023)."""
