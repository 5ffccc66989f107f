"""A dataset's splits: train, validation and test, as the names of its files and folders give them."""

import re

from pairsmith.errors import CorpusError, option
from pairsmith.wording import some

_USUAL_NAMES = {
    "train": "train training",
    "validation": "validation valid val dev",
    "test": "test testing eval evaluation devtest",
}
_SPLIT_OF_WORD = {word: split for split, words in _USUAL_NAMES.items() for word in words.split()}
_WORD = re.compile(r"[^\W\d_]+")


def split_of(names: tuple[str, ...]) -> str | None:
    """The outermost name with such a word decides: `train/test-1.jsonl` and `c4-train.00001.json.gz` are `train`."""
    for name in names:
        for word in _WORD.findall(name.lower()):
            if word in _SPLIT_OF_WORD:
                return _SPLIT_OF_WORD[word]
    return None


def chosen_splits(present: list[str], wanted: str | None, place: str) -> set[str] | None:
    """The splits to read, of those in one folder or glob. None is every file."""
    if wanted is None and len(present) > 1:
        example = option("split", "train" if "train" in present else present[0])
        raise CorpusError(
            f"{place} holds the splits {some(present, 10)}, and a model must not be trained on its test data. "
            f"Choose one, as in {example}, or take them all with {option('split', 'all')}"
        )
    if wanted in (None, "all") or not present:
        return None
    chosen = set()
    for name in map(str.strip, str(wanted).split(",")):
        split = name if name in present else _SPLIT_OF_WORD.get(name.lower())
        if split not in present:
            raise CorpusError(f"{place} has no split {name!r}; it holds {some(present, 10)}")
        chosen.add(split)
    return chosen
