"""A policy at work: saved, deciding new rows, and watched."""
