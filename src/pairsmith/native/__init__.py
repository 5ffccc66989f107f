"""Buffers, a hash table, views of texts and an ordered parallel map. Nothing here knows of tokenizers."""
