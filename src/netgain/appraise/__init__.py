"""From actions to a verdict: ledger, intervals, investment and checks."""
