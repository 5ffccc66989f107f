"""Text to pieces: added tokens, normalizers, patterns and safe cuts. Serves encoding and training."""
