"""Measuring tokenizers on a suite of texts, and saying what the figures mean."""
