"""Finding and repairing the faults of a tokenizer file."""
