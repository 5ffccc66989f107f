"""Paths and iterables to documents, for every command."""

from pairsmith.native.builds import best_build_first

__path__ = best_build_first(__path__)
