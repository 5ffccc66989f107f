"""WordLevel: a word is one token, or unknown. It also runs the word and character kinds of sentencepiece."""
