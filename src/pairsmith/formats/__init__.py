"""Tokenizers' file formats."""
