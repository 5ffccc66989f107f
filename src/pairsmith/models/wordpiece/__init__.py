"""WordPiece, as in BERT: a word is cut into the longest tokens that fit, from the left."""
