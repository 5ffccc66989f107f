"""Writing small corpora, and reading them back as documents."""

import json
import re
import warnings

from pairsmith.corpus.corpus import Corpus, Totals

DOCUMENTS = ["First,\r\nwith é.", "", '第二 "quoted"\n\n', "third \u2028 🙂"]
JSONL = "".join(json.dumps({"id": n, "text": text}, ensure_ascii=n == 3) + "\n" for n, text in enumerate(DOCUMENTS))


def at_spaces(text, start):
    found = re.compile(" ." if isinstance(text, str) else b" .", re.DOTALL).search(text, start)
    return found.start() if found else -1


def read(paths, totals=None, **options):
    documents = []
    for block in Corpus.of(paths, **options).map(lambda block: block, at_spaces, totals=totals or Totals()):
        for index in range(len(block.texts)):
            start = documents.pop() if block.texts.is_continued(index) else ""
            documents.append(start + block.texts[index].decode())
    return documents


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_all(folder, files):
    for name, content in files.items():
        write(folder / name, content)
    return folder


def jsonl(*texts, field="text"):
    return "".join(json.dumps({field: text}) + "\n" for text in texts)


def quietly(paths, **options):
    """Without the warning of what was skipped."""
    with warnings.catch_warnings(action="ignore"):
        return read(paths, **options)
