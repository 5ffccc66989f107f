#!/usr/bin/env python3
"""Build the second benchmark corpus. It shares no source with the first, and no code is tuned on it.

Usage: make_second_corpus.py OUT_DIR NLTK_DATA_DIR    (needs apt-get with its lists updated, and dpkg-deb)

NLTK_DATA_DIR holds NLTK's corpora, unpacked, as conda-forge's `nltk_data` has them. The files are those of
make_corpus.py: news, books, speeches and posts; debates, sayings and manuals in many languages; and source code.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from make_corpus import Document, in_documents, page_text, unpacked, write_corpus

ENGLISH = "abc gutenberg inaugural movie_reviews reuters/training reuters/test state_union webtext".split()
PACKAGES = [
    *(f"fortunes-{language}" for language in "bg cs de es it pl ru zh".split()),
    *(f"gimp-help-{language}" for language in "el ja ko uk".split()),
    *"rust-src libboost1.74-dev perl-modules-5.36 libruby3.1".split(),
]
BOOST_LIBRARIES = "asio beast graph interprocess".split()


def texts_under(folder: Path, pattern: str = "*", encoding: str = "utf-8") -> Iterator[str]:
    for path in sorted(folder.rglob(pattern)):
        if path.is_file() and not path.is_symlink() and path.suffix != ".dat":
            yield path.read_text(encoding, errors="replace")


def divided(group: str, texts: Iterator[str]) -> Iterator[Document]:
    for text in texts:
        yield from in_documents(group, text.splitlines())


def prose(corpora: Path) -> Iterator[Document]:
    for name in ENGLISH:
        yield from divided("en", texts_under(corpora / name, encoding="latin-1"))
    yield from divided("en", texts_under(corpora / "europarl_raw/english"))
    for posts in texts_under(corpora / "twitter_samples", "*.json"):
        yield from (("en", json.loads(post)["text"]) for post in posts.split("\n") if post)


def multilingual(corpora: Path, root: Path) -> Iterator[Document]:
    for folder in sorted((corpora / "europarl_raw").iterdir()):
        if folder.name != "english":
            yield from divided(folder.name, texts_under(folder))
    yield from divided("declaration", texts_under(corpora / "udhr2", "*.txt"))
    yield from divided("sayings", texts_under(root / "usr/share/games/fortunes"))
    for page in sorted(root.glob("usr/share/gimp/2.0/help/*/*.html")):
        yield page.parent.name, page_text(page)


def code(root: Path) -> Iterator[Document]:
    (rust,) = root.glob("usr/src/rustc-*")
    sources = [
        ("rust", rust / "library", "*.rs"),
        ("perl", root / "usr/share/perl", "*.pm"),
        ("ruby", root / "usr/lib/ruby", "*.rb"),
        *(("c++", root / "usr/include/boost" / library, "*.?pp") for library in BOOST_LIBRARIES),
    ]
    for group, folder, pattern in sources:
        yield from ((group, text) for text in texts_under(folder, pattern))


def main(out: Path, nltk_data: Path) -> None:
    corpora = nltk_data / "corpora"
    with unpacked(PACKAGES) as root:
        write_corpus(out, prose=prose(corpora), multilingual=multilingual(corpora, root), code=code(root))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
