"""Write the pinned Unicode 16 tables, src/pairsmith/patterns/unicode16.json.

Run it with Python 3.14 and `regex==2024.11.6`: both hold Unicode 16.0. The facts are those of the Unicode
Character Database. A set is a flat list of bounds: [start, end, start, end, ...], ends exclusive.
"""

import json
import sys
import unicodedata
from collections.abc import Callable
from pathlib import Path

import regex
from regex import _regex

EVERYTHING = "".join(map(chr, range(0x110000)))
BINARY = (
    "ALPHABETIC LOWERCASE UPPERCASE CASED WHITESPACE IDEOGRAPHIC UNIFIEDIDEOGRAPH DASH DIACRITIC MATH HEXDIGIT "
    "JOINCONTROL QUOTATIONMARK SENTENCETERMINAL TERMINALPUNCTUATION VARIATIONSELECTOR DEFAULTIGNORABLECODEPOINT "
    "IDSTART IDCONTINUE XIDSTART XIDCONTINUE EMOJI EMOJIPRESENTATION EMOJIMODIFIER EMOJIMODIFIERBASE "
    "EMOJICOMPONENT EXTENDEDPICTOGRAPHIC REGIONALINDICATOR"
)
GRAPHEME_KINDS = "CR LF Control Extend ZWJ Regional_Indicator Prepend SpacingMark L V T LV LVT"
CONJUNCT_KINDS = "Consonant Extend Linker"


def matching(pattern: str) -> list[int]:
    return [bound for run in regex.finditer(f"{pattern}+", EVERYTHING) for bound in run.span()]


def where(test: Callable[[str], bool]) -> list[int]:
    flags = "".join("1" if test(character) else "0" for character in EVERYTHING)
    return [bound for run in regex.finditer("1+", flags) for bound in run.span()]


def unstable(form: str) -> list[int]:
    """Characters that a normal form may change, move or join to the one before."""
    joining = set(regex.findall(rf"\p{{{form}_QC=M}}", EVERYTHING)) if form.endswith("C") else set()
    return where(lambda c: bool(unicodedata.combining(c)) or c in joining or unicodedata.normalize(form, c) != c)


def changing(form: str) -> list[int]:
    """Characters that NFC or NFKC may change or join to the one before, even where they stand alone."""
    return matching(rf"\P{{{form}_QC=Y}}")


def main() -> None:
    if unicodedata.unidata_version != "16.0.0":
        sys.exit(__doc__)
    sets: dict[str, list[int]] = {}
    aliases: dict[str, str] = {}
    for kind in ("SCRIPT", "GENERALCATEGORY"):
        names: dict[int, list[str]] = {}
        for name, value in _regex.get_properties()[kind][1].items():
            names.setdefault(value, []).append(name)
        for spellings in names.values():
            longest = max(spellings, key=len)
            sets[longest.lower()] = matching(rf"\p{{{kind}={longest}}}")
            aliases |= {name.lower(): longest.lower() for name in spellings if name != longest}
        if kind == "SCRIPT":
            scripts = sorted(name for name in sets if sets[name])
    sets |= {name.lower(): matching(rf"\p{{{name}}}") for name in BINARY.split()}
    graphemes = {name: matching(rf"\p{{GCB={name}}}") for name in GRAPHEME_KINDS.split()}
    graphemes |= {f"conjunct_{name}": matching(rf"\p{{InCB={name}}}") for name in CONJUNCT_KINDS.split()}
    tables = {
        "graphemes": graphemes,
        "sets": sets,
        "aliases": aliases,
        "scripts": scripts,
        "unstable": {form: unstable(form) for form in ("NFC", "NFD", "NFKC", "NFKD")},
        "changing": {form: changing(form) for form in ("NFC", "NFKC")},
        "lowercase": {c: c.lower() for c in EVERYTHING if c.lower() != c},
        "casefold": {c: c.casefold() for c in EVERYTHING if c.casefold() != c},
    }
    target = Path(__file__).parent.parent / "src/pairsmith/patterns/unicode16.json"
    target.write_text(json.dumps(tables, separators=(",", ":"), sort_keys=True) + "\n", encoding="ascii")


if __name__ == "__main__":
    main()
