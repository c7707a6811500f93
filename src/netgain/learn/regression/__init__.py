"""The built-in learners for an outcome that is a quantity."""
