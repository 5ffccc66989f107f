"""A training run: from a corpus and options to a tokenizer, its files and its report."""
