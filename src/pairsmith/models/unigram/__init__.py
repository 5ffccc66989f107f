"""Unigram, as in T5 and XLM-R: each token has a score, and a piece is cut into the tokens with the highest sum."""
