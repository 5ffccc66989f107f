"""What can be said of each token without any text."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from pairsmith.evaluation import characters
from pairsmith.spec import alphabet
from pairsmith.spec import components as parts
from pairsmith.spec.spec import Spec
from pairsmith.tokenizer import Tokenizer

SHORT, PARTIAL, BLANK, UNKNOWN = 1, 2, 4, 8

_OTHER_KINDS = ["Punctuation and symbols", "Digits", "Whitespace", "Partial characters", "Special", "Unassigned ids"]
_SYMBOLS, _DIGITS, _SPACES, _PARTS, _SPECIAL, _HOLES = range(len(_OTHER_KINDS))
_FALLBACK = re.compile("<0x([0-9A-F]{2})>")


class Vocabulary:
    """Arrays by id."""

    def __init__(self, tok: Tokenizer) -> None:
        self.spec = spec = tok.spec
        self.space_marks = _space_marks(spec)
        spellings = _spellings(tok, self.space_marks)
        self.texts = [data.decode(errors="surrogateescape") for data in spellings]
        """A byte that is only part of a character is a surrogate."""
        self.lengths = np.fromiter(map(len, spellings), np.int64, len(spellings))
        self.kind_names = _OTHER_KINDS + characters.scripts()[0][1:]
        self.kinds = _kinds(self.texts)
        self.kinds[[token.id for token in spec.added if token.special]] = _SPECIAL
        self.kinds[self.lengths == 0] = _HOLES
        self.ordinary = (self.kinds != _SPECIAL) & (self.kinds != _HOLES)
        flags = SHORT * (self.lengths <= 2) + PARTIAL * (self.kinds == _PARTS) + BLANK * (self.kinds == _SPACES)
        self.flags = flags.astype(np.uint8)
        if spec.model.unk_token in spec.model.vocab:
            self.flags[spec.model.vocab[spec.model.unk_token]] = UNKNOWN

    @property
    def size(self) -> int:
        """Ids that have a token."""
        return int(np.count_nonzero(self.kinds != _HOLES))

    def symbol_lengths(self) -> NDArray[np.int64]:
        """Of the ordinary tokens, as the file spells them."""
        lengths = np.array([len(token or "") for token in self.spec.tokens], np.int64)
        return lengths[self.ordinary]

    def by_script(self) -> dict[str, int]:
        counts = Counter(dict(zip(self.kind_names, np.bincount(self.kinds).tolist(), strict=False)))
        return {name: count for name, count in counts.most_common() if count}

    def by_length(self) -> dict[int, int]:
        lengths, counts = np.unique(self.lengths[self.ordinary], return_counts=True)
        return dict(zip(lengths.tolist(), counts.tolist(), strict=True))

    def merged_ids(self) -> NDArray[np.int64]:
        """The tokens that merges make, in the order of the first merge that makes each."""
        made = np.array(self.spec.merge_ids, np.int64)[2::3]
        return made[np.sort(np.unique(made, return_index=True)[1])]

    def merge_steps(self, used: NDArray[np.bool_]) -> int:
        """How many merged tokens are not `used`, but are a part of one that is, by the first merge that makes it."""
        merges = np.array(self.spec.merge_ids, np.int64).reshape(-1, 3)
        made, first = np.unique(merges[:, 2], return_index=True)
        halves = np.full((len(used), 2), -1)
        halves[made] = merges[first, :2]
        needed, newest = used.copy(), np.flatnonzero(used)
        while len(newest):
            newest = np.unique(halves[newest])
            newest = newest[(newest >= 0) & ~needed[newest]]
            needed[newest] = True
        return int(np.count_nonzero((needed & ~used)[made]))


def _spellings(tok: Tokenizer, marks: dict[int, str]) -> list[bytes]:
    """The text that each token stands for, even if the file's decoder is missing or wrong."""
    if tok.spec.byte_level and tok.decoder.exact_bytes:
        return [data or b"" for data in tok.decoder.spellings]
    spec = tok.spec
    prefix, suffix = spec.model.continuing_subword_prefix or "", spec.model.end_of_word_suffix or ""

    def spell(token: str) -> bytes:
        if spec.model.byte_fallback and (byte := _FALLBACK.fullmatch(token)):
            return bytes.fromhex(byte[1])
        token = token.removeprefix(prefix).removesuffix(suffix) or token
        return (spec.byte_level and alphabet.to_bytes(token)) or token.translate(marks).encode()

    return [spell(token or "") for token in spec.tokens]


def _space_marks(spec: Spec) -> dict[int, str]:
    """The characters that stand for a space, such as ▁."""
    marks = [step.replacement for step in parts.flatten(spec.pre_tokenizer) if isinstance(step, parts.Metaspace)]
    replacements = (step for step in parts.flatten(spec.normalizer) if isinstance(step, parts.Replace))
    marks += [step.content for step in replacements if step.pattern.string == " " and len(step.content) == 1]
    return dict.fromkeys(map(ord, marks), " ")


def _kinds(texts: list[str]) -> NDArray[np.uint8]:
    """Each token's index in `kind_names`: the script of its first character that has one, if it is whole text."""
    kinds = np.full(len(texts), _SPACES, np.uint8)
    points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    owners = np.repeat(np.arange(len(texts), dtype=np.int32), [len(text) for text in texts])
    classes, scripts = characters.classes()[points], characters.scripts()[1][points]
    digits = classes & characters.DIGIT > 0
    kinds[owners[classes & characters.SPACE == 0]] = _SYMBOLS
    kinds[owners[digits]] = _DIGITS
    in_script = np.flatnonzero((scripts > 0) & ~digits)
    firsts = in_script[np.diff(owners[in_script], prepend=-1) > 0]
    kinds[owners[firsts]] = scripts[firsts] + len(_OTHER_KINDS) - 1
    kinds[owners[(points >= 0xD800) & (points < 0xE000)]] = _PARTS
    return kinds
