"""The economics as the user states them, and their meaning on a table."""
