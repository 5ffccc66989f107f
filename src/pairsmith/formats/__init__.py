"""Tokenizers' file formats: one file for each, listed in table.py."""
