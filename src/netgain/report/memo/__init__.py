"""The decision memo: its first screen, its charts and its what-if controls."""
