"""Realised against promised gain by period, and the alarm."""
