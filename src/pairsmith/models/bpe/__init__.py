"""Byte-pair encoding: tokens are made by merging pairs, in a learned order."""
