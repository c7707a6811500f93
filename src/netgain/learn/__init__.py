"""From a table to scores: features, learners and their timing."""
