"""WordPiece in its plainest form. It is slow, and is here to be read and to be compared with."""

from pairsmith.spec.models import WordPiece


def segment(model: WordPiece, word: str) -> list[str]:
    """Take the longest token that the word starts with, and go on with the rest.

    A token inside a word has a prefix. No choice is taken back, so one dead end makes the whole word unknown:

    >>> model = WordPiece(vocab={"[UNK]": 0, "un": 1, "und": 2, "##do": 3, "##er": 4})
    >>> segment(model, "under")
    ['und', '##er']
    >>> segment(model, "undo")  # "und" is longer than "un", and there is no "##o"
    ['[UNK]']
    """
    unknown = [model.unk_token] if model.unk_token in model.vocab else []
    if len(word) > model.max_input_chars_per_word:
        return unknown
    tokens = []
    start = 0
    while start < len(word):
        prefix = model.continuing_subword_prefix if start > 0 else ""
        ends = [end for end in range(start + 1, len(word) + 1) if prefix + word[start:end] in model.vocab]
        if not ends:
            return unknown
        tokens.append(prefix + word[start : max(ends)])
        start = max(ends)
    return tokens
