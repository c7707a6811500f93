"""Learners of treatment effects: the outcome under each arm, from rows that were each in one."""
