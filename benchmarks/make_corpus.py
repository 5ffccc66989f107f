#!/usr/bin/env python3
"""Build the benchmark corpus from Debian packages: real prose, 50+ languages, source code.

Usage: make_corpus.py OUT_DIR    (needs apt-get with its lists updated, and dpkg-deb)

Writes prose.jsonl, multilingual.jsonl, code.jsonl and mix.jsonl (the three, shuffled
together), one {"text": ..., "group": ...} document a line. Nothing is installed.
"""

import contextlib
import gettext
import gzip
import html
import json
import random
import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

Document = tuple[str, str]  # group, text

HELP_LANGUAGES = (
    "ca cs da de dz el es et eu fi fr gl hi hu id it ja km ko nl pl pt-br ru sk sl sv tr vi zh-cn zh-tw"
).split()
MENU_LANGUAGES = "am ar be bg bn fa gu he hi ka kk kn ml mr ne pa-in si ta te th uk".split()
PACKAGES = [
    *"dict-gcide linux-doc-6.1 python3.11-doc debian-handbook".split(),
    *"linux-source-6.1 golang-1.19-src openjdk-17-source libpython3.11-testsuite".split(),
    *(f"libreoffice-help-{language}" for language in HELP_LANGUAGES),
    *(f"libreoffice-l10n-{language}" for language in MENU_LANGUAGES),
]
KERNEL_FOLDERS = {"kernel", "fs", "net", "mm", "lib", "tools", "scripts", "crypto"}
LINES_PER_DOCUMENT = 200


def page_text(page: Path) -> str:
    markup = re.sub(r"(?s)<(script|style|head|header|aside|footer)\b.*?</\1>", "", page.read_text())
    lines = html.unescape(re.sub(r"<[^>]+>", "", markup)).splitlines()
    return "\n".join(line.strip() for line in lines if line.strip())


def in_documents(group: str, lines: list[str]) -> Iterator[Document]:
    for start in range(0, len(lines), LINES_PER_DOCUMENT):
        yield group, "\n".join(lines[start : start + LINES_PER_DOCUMENT])


def prose(root: Path) -> Iterator[Document]:
    dictionary = gzip.decompress((root / "usr/share/dictd/gcide.dict.dz").read_bytes())
    yield from in_documents("en", dictionary.decode("latin-1").splitlines())
    for source in sorted(root.glob("usr/share/doc/*/html/_sources/**/*.txt")):
        if "translations" not in source.parts:
            yield "en", source.read_text()


def multilingual(root: Path) -> Iterator[Document]:
    for base in ("usr/share/libreoffice/help", "usr/share/doc/debian-handbook/html"):
        for page in sorted((root / base).rglob("*.html")):
            yield page.relative_to(root / base).parts[0][:2], page_text(page)
    for catalog in sorted(root.glob("usr/lib/libreoffice/program/resource/*/LC_MESSAGES/*.mo")):
        with catalog.open("rb") as file:
            messages = gettext.GNUTranslations(file)._catalog  # type: ignore[attr-defined]
        lines = [re.sub("[~_]", "", text) for key, text in messages.items() if key]
        yield from in_documents(catalog.parts[-3][:2], lines)


def code(root: Path) -> Iterator[Document]:
    with tarfile.open(root / "usr/src/linux-source-6.1.tar.xz") as kernel:
        for member in kernel:
            parts = member.name.split("/")
            if member.isfile() and parts[1] in KERNEL_FOLDERS and member.name.endswith(".c"):
                yield "c", kernel.extractfile(member).read().decode(errors="replace")  # type: ignore[union-attr]
    with zipfile.ZipFile(root / "usr/lib/jvm/openjdk-17/lib/src.zip") as jdk:
        for name in jdk.namelist():
            if name.startswith(("java.base/", "java.xml/")) and name.endswith(".java"):
                yield "java", jdk.read(name).decode(errors="replace")
    for group, pattern in (("go", "usr/share/go-1.19/src/**/*.go"), ("python", "usr/lib/python3.11/**/*.py")):
        for source in sorted(root.glob(pattern)):
            if source.is_file():
                yield group, source.read_text(errors="replace")


def write(path: Path, documents: Iterable[Document]) -> list[str]:
    unique = dict.fromkeys(document for document in documents if document[1])
    lines = [json.dumps({"text": text, "group": group}, ensure_ascii=False) + "\n" for group, text in unique]
    random.Random(0).shuffle(lines)
    path.write_text("".join(lines))
    print(f"{path.name}: {len(lines)} documents, {path.stat().st_size / 1e6:.0f} MB")
    return lines


@contextlib.contextmanager
def unpacked(packages: list[str]) -> Iterator[Path]:
    """A temporary folder with the files of some Debian packages."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        subprocess.run(["apt-get", "download", "-qq", *packages], cwd=scratch, check=True)
        for package in sorted(Path(scratch).glob("*.deb")):
            subprocess.run(["dpkg-deb", "-x", package, root], check=True)
        yield root


def write_corpus(out: Path, **kinds: Iterable[Document]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    lines = [line for kind, documents in kinds.items() for line in write(out / f"{kind}.jsonl", documents)]
    random.Random(0).shuffle(lines)
    (out / "mix.jsonl").write_text("".join(lines))


def main(out: Path) -> None:
    with unpacked(PACKAGES) as root:
        write_corpus(out, prose=prose(root), multilingual=multilingual(root), code=code(root))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
