"""The built-in learners for named outcomes."""
