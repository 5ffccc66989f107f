"""GPT-2's vocab.json and merges.txt, with a tokenizer_config.json for the added tokens and the roles."""

import importlib
import importlib.util
from pathlib import Path
from typing import Any

import msgspec

from pairsmith.checks import merges
from pairsmith.checks.findings import counted
from pairsmith.exports import fit
from pairsmith.exports.fit import Draft, ExportError
from pairsmith.spec import json_file, patterns, tokenizer_json
from pairsmith.spec.model import Spec

RUNTIME = "transformers"
FILES = ("vocab.json", "merges.txt", "tokenizer_config.json")


def draft(spec: Spec, name: str) -> Draft:
    if fit.splits_of(spec) != (patterns.GPT2,):
        raise ExportError("these files store no pattern, so readers split by GPT-2's, and this tokenizer does not")
    lines = fit.merge_lines(spec)
    result = Draft(differences=fit.pipeline_differences(spec, prefix_space=True) + fit.missing_byte_differences(spec))
    unmade = merges.unmerged(spec.model).keys() - {t.content for t in spec.added} if spec.model.ignore_merges else ()
    if unmade:
        result.differences.append(f"it has no `ignore_merges`, which {counted(len(unmade), 'token')} need")
    if any(line.startswith("#version") for line in lines):
        result.differences.append("it takes a merge that starts with #version for a comment")
    result.differences += fit.template_differences(spec)
    vocab = dict(sorted(spec.ids.items(), key=lambda entry: entry[1]))
    contents = (
        msgspec.json.encode(vocab),
        "\n".join(["#version: 0.2", *lines, ""]).encode(),
        json_file.dump(_config(spec)),
    )
    result.files = dict(zip(FILES, contents, strict=True))
    return result


def _config(spec: Spec) -> dict[str, Any]:
    """The class would otherwise add <|endoftext|> for each role that is not named."""
    config = dict.fromkeys(("bos_token", "eos_token", "unk_token")) | tokenizer_json.as_saved(spec).config
    before, after = fit.template_ids(spec)
    for role, ids in (("bos_token", before), ("eos_token", after)):
        config |= {role: spec.tokens[ids[0]], f"add_{role}": True} if ids else {}
    listed = {str(t.id): {k: v for k, v in msgspec.structs.asdict(t).items() if k != "id"} for t in spec.added}
    return config | {
        "tokenizer_class": "GPT2Tokenizer",
        "add_prefix_space": spec.prefix_space,
        "added_tokens_decoder": listed,
    }


def is_ours(path: Path) -> bool:
    return path.name in FILES


def ids_in_runtime(path: Path, texts: list[str]) -> list[list[int]] | None:
    """With the template, and special tokens matched. None if transformers is not installed."""
    if not importlib.util.find_spec("transformers"):
        return None
    tokenizer = importlib.import_module("transformers").AutoTokenizer.from_pretrained(path.parent)
    return list(tokenizer(texts, verbose=False)["input_ids"])
