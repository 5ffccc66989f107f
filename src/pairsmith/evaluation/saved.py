"""Reading a saved report, without its tokenizer."""

import os
from pathlib import Path
from typing import Any

import msgspec

from pairsmith import json_file
from pairsmith.errors import PairsmithError
from pairsmith.evaluation.findings import findings_of
from pairsmith.evaluation.schema import SCHEMA_VERSION, UNSPACED_CHARS_PER_WORD, Comparison, Result
from pairsmith.output import StrPath


def is_report(source: StrPath) -> bool:
    path = Path(source).expanduser()
    if not os.path.isfile(path) or path.name == "tokenizer.json":
        return False
    data = json_file.read_bytes(path)
    if data[:200].lstrip(b"{ \t\r\n").startswith(b'"schema_version"'):
        return True
    # An older report has no version. A tokenizer could have this key as a token, but then a number follows it.
    _, _, rest = data.partition(b'"per_language_evaluation"')
    return rest[:200].lstrip(b": \t\r\n").startswith(b"{")


def read_report(source: StrPath) -> Result | Comparison:
    path = Path(source).expanduser()
    content = json_file.read_object(path)
    version = content.get("schema_version", 0)
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise PairsmithError(
            f"{path} has schema version {version}, and this pairsmith reads up to {SCHEMA_VERSION}. Upgrade pairsmith"
        )
    try:
        kind: Any = Comparison if "tokenizers" in content else Result
        report: Result | Comparison = msgspec.convert(content, kind, strict=False)
    except msgspec.ValidationError as error:
        raise PairsmithError(f"{path} is not a valid report: {error}") from None
    for result in report.tokenizers if isinstance(report, Comparison) else [report]:
        result.per_language_evaluation = dict(sorted(result.rows.items()))
        if not result.schema_version:
            for row in result.rows.values():
                row.tokens_per_word_meaningful &= row.chars <= UNSPACED_CHARS_PER_WORD * row.words
        if result.findings is None:
            result.findings = findings_of(result)
    return report
