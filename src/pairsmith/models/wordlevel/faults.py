"""What `check` says of a WordLevel model."""

from pairsmith.models.whole_words import WholeWordFaults


class WordLevelFaults(WholeWordFaults):
    unknown_text = "Any word that is not in the vocabulary"
