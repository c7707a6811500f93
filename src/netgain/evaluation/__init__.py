"""Candidates valued on held-out rows: ledgers, confidence intervals, checks and the verdict."""
