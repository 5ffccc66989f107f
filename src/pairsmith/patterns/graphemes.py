"""Extended grapheme clusters, which are what a reader takes for one character, as in Unicode Standard Annex 29."""

import functools

from pairsmith.patterns import dfa, unicode
from pairsmith.patterns.tree import Chars, Choice, Concat, Node, Repeat, literal


def kind(name: str) -> unicode.CharSet:
    """The characters with a value of Grapheme_Cluster_Break, or of Indic_Conjunct_Break after `conjunct_`."""
    return tuple(unicode.table("graphemes")[name])


def _one(*names: str) -> Chars:
    return Chars(unicode.union(*map(kind, names)))


def _any(node: Node) -> Node:
    return Repeat(node, 0, None)


def _some(node: Node) -> Node:
    return Repeat(node, 1, None)


def _row(*nodes: Node) -> Node:
    return Concat(nodes)


@functools.cache
def cluster() -> dfa.Dfa:
    """It matches one cluster, and so matches at any character."""
    control = _one("Control", "CR", "LF")
    vowels = Choice((_some(_one("V")), _row(_one("LV"), _any(_one("V"))), _one("LVT")))
    hangul = Choice((_row(_any(_one("L")), vowels, _any(_one("T"))), _some(_one("L")), _some(_one("T"))))
    flag = Repeat(_one("Regional_Indicator"), 2, 2)
    picture = Chars(unicode.named("Extended_Pictographic"))
    emoji = _row(picture, _any(_row(_any(_one("Extend")), _one("ZWJ"), picture)))
    consonant, marks = _one("conjunct_Consonant"), _any(_one("conjunct_Extend", "conjunct_Linker"))
    conjunct = _row(consonant, _some(_row(marks, _one("conjunct_Linker"), marks, consonant)))
    core = Choice((hangul, flag, emoji, conjunct, Chars(unicode.complement(control.chars))))
    usual = _row(_any(_one("Prepend")), core, _any(_one("Extend", "ZWJ", "SpacingMark")))
    return dfa.of_tree(Choice((literal("\r\n"), control, usual)))
