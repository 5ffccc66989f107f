"""Buffers, tables, a cache, threads, and readers of UTF-8 and JSON. Nothing here knows of tokenizers."""

from pairsmith.native.builds import best_build_first

__path__ = best_build_first(__path__)
