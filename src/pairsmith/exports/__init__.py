"""Writing a tokenizer for other runtimes, only where they give the same ids."""
