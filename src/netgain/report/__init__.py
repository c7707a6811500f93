"""One summary, rendered for the terminal, the memo and the workbook."""
