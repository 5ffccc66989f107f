"""pairsmith inside other libraries: as the backend of a transformers tokenizer."""
