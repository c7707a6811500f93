"""Learning which priced source to consult for which row."""
