"""BPE as sentencepiece runs it, for the few models whose scores no list of merges can stand for."""
