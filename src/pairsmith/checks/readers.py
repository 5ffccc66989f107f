"""What other runtimes do with the same files: refuse them, or read a pattern differently."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from pairsmith import json_file
from pairsmith.checks.results import PatternPath
from pairsmith.models.faults import Finding, fix_option
from pairsmith.patterns import dialects, well_known
from pairsmith.spec import components as parts
from pairsmith.spec.spec import Spec
from pairsmith.splitting.pipeline import Pipeline
from pairsmith.wording import some

_LLAMA3_DIGITS = r"\p{N}{1,3}"
_DIGIT_GROUP = re.compile(r"\\p\{N\}(\+|\{1,\d*\})")


def pattern_paths(spec: Spec, pipeline: Pipeline) -> list[PatternPath]:
    slow = pipeline.backtracking
    regexes = dict.fromkeys(_regexes(spec))
    return [PatternPath(regex, fast=regex not in slow, reason=slow.get(regex, "")) for regex in regexes]


def _regexes(spec: Spec) -> Iterator[str]:
    for step in [*parts.flatten(spec.normalizer), *parts.flatten(spec.pre_tokenizer)]:
        if isinstance(step, parts.ByteLevel) and step.use_regex:
            yield well_known.GPT2
        elif isinstance(step, parts.Split | parts.Replace) and step.pattern.regex:
            yield step.pattern.regex


def _changed_digit_group(pattern: str) -> str | None:
    """If a pattern is Llama 3's but for the number of digits in a group, the part that differs."""
    start, _, end = well_known.LLAMA3.partition(_LLAMA3_DIGITS)
    if not (pattern.startswith(start) and pattern.endswith(end)):
        return None
    digits = pattern.removeprefix(start).removesuffix(end)
    return digits if digits != _LLAMA3_DIGITS and _DIGIT_GROUP.fullmatch(digits) else None


def pattern_findings(paths: list[PatternPath]) -> Iterator[Finding]:
    for path in paths:
        disputes = dialects.disputes(path.pattern)
        if digits := _changed_digit_group(path.pattern):
            disputes.append(f"`tokenizers` 1.0 takes {digits} for Llama 3's {_LLAMA3_DIGITS}, unless all is in (?:...)")
        if disputes:
            yield Finding(
                "warning",
                "ambiguous-pattern",
                f"Runtimes read the pattern {some([path.pattern])} differently: {'; '.join(disputes)}.",
                "They split some texts differently, and give other ids without an error.",
                "Respell that part. pairsmith reads it as `tokenizers` 0.23 does.",
            )
        if not path.fast:
            yield Finding(
                "warning",
                "slow-pattern",
                f"The pattern {some([path.pattern])} needs backtracking: {path.reason}.",
                "The ids are right, but encoding is many times slower.",
                "Respell that part, if speed matters.",
            )


def file_findings(path: Path) -> Iterator[Finding]:
    """What pairsmith's reader passes over in a tokenizer.json, and `tokenizers` does not."""
    if path.suffix != ".json":
        return
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    data = json_file.read_bytes(path)
    faults = {
        "It starts with a byte order mark.": encoding == "utf-8-sig",
        f"It is saved as {encoding.upper()}.": not encoding.startswith("utf-8"),
        "It has text before the JSON.": not data.lstrip().startswith(b"{"),
        "It is in format 2.0.": re.search(rb'"version"\s*:\s*"2\.0"', data),
    }
    if found := [fault for fault, present in faults.items() if present]:
        yield Finding(
            "warning",
            "file-form",
            f"{path.name}: {' '.join(found)}",
            "`tokenizers` 0.23 and transformers refuse the file.",
            f"{fix_option()} writes format 1.0 as plain UTF-8.",
        )
