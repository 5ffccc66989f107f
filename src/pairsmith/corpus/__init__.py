"""Paths and iterables to documents, for every command."""
