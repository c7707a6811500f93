"""The summary of a result: the keys of its JSON, and the wording of its verdict."""
