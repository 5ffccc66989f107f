"""Pieces to ids and back; template, truncation and padding."""
