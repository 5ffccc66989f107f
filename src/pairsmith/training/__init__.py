"""Documents to counts, and counts to a spec."""
