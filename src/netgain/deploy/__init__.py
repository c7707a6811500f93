"""A fitted policy, and how it decides new rows."""
