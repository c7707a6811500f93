"""For a first day: the embedded examples, and a first case file."""
