"""Byte-pair encoding: tokens are made by merging pairs, in a learned order."""

from pairsmith.native.builds import best_build_first

__path__ = best_build_first(__path__)
