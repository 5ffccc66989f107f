"""What other runtimes do with the same files: refuse them, read a pattern differently, or swap it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from pairsmith.checks.findings import Finding, PatternPath, some
from pairsmith.spec import components as parts
from pairsmith.spec import configuration, dialects, json_file, patterns
from pairsmith.spec.model import Spec
from pairsmith.splitting.pipeline import Pipeline

_PROBES = (
    "Hello world", "It's HE'LL camelCase", "Year 20245, x2 3.14", "(a.b) -- /c/\n", "a  b\n\n    c\t\r\n ",
    "नमस्ते दुनिया", "Cafe\u0301 ﬁ", "中文abc，日本語", " a",
)  # fmt: skip


def _regexes(*components: parts.Component | None) -> list[str]:
    steps = [step for component in components for step in parts.flatten(component)]
    found = (
        patterns.GPT2 if getattr(step, "use_regex", False) else getattr(getattr(step, "pattern", None), "regex", None)
        for step in steps
    )
    return list(dict.fromkeys(filter(None, found)))


def pattern_paths(spec: Spec, pipeline: Pipeline) -> list[PatternPath]:
    slow = pipeline.backtracking
    return [PatternPath(p, p not in slow, slow.get(p, "")) for p in _regexes(spec.normalizer, spec.pre_tokenizer)]


def pattern_findings(paths: list[PatternPath]) -> Iterator[Finding]:
    start, _, end = patterns.LLAMA3.partition(r"\p{N}{1,3}")
    for path in paths:
        disputes = dialects.disputes(path.pattern)
        digits = path.pattern.removeprefix(start).removesuffix(end)
        if path.pattern == start + digits + end and re.fullmatch(r"\\p\{N\}(\+|\{1,(?!3\})\d*\})", digits):
            disputes.append(f"`tokenizers` 1.0 takes {digits} for Llama 3's \\p{{N}}{{1,3}}, unless all is in (?:...)")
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


def swap_findings(spec: Spec, pipeline: Pipeline) -> Iterator[Finding]:
    swapped = configuration.with_splitting_of_class(spec, spec.config)
    if swapped is spec:
        return
    other = Pipeline(replace(swapped, added_tokens=()))
    for text in _PROBES:
        ours, theirs = (_pieces(splitter, text) for splitter in (pipeline, other))
        if ours != theirs or spec.byte_level != swapped.byte_level:
            yield Finding(
                "warning",
                "transformers-swaps-pattern",
                f"The configuration makes transformers use {spec.config['tokenizer_class']}, which builds its "
                f"own normalizer and pattern: it splits {text!r} as {theirs}, and the file as {ours}.",
                "AutoTokenizer gives other ids without a word, often more of them, and still decodes them.",
                "Load with PreTrainedTokenizerFast.from_pretrained, or from a folder that pairsmith wrote (--fix) and "
                "that has no config.json.",
            )
            return


def _pieces(pipeline: Pipeline, text: str) -> list[str]:
    return [piece.data.decode(errors="replace") for piece in pipeline.pieces(text)]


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
            "--fix writes format 1.0 as plain UTF-8.",
        )
