"""Buffers, a hash table, views of texts and an ordered parallel map. Nothing here knows of tokenizers."""

from pairsmith.native.builds import best_build_first

__path__ = best_build_first(__path__)
