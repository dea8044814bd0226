"""Learning new targets and events above the fixed encoder (CTDA, after Fu and Liu).

Only `ctda`, `lines`, `transfer`, `teaching`, `judging` and `topics` need torch.
"""
