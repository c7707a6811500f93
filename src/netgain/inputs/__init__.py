"""Which columns a case reads, and the checked rows that they give."""
