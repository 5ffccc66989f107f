"""Changing the vocabulary of an existing tokenizer: `extend` and `prune`."""
