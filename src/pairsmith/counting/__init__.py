"""Documents to counts of their pieces, and tallies that store those."""
