"""Training a tokenizer: the options become a spec, the corpus is counted, and the algorithm learns its model."""
