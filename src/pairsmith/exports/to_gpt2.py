"""GPT-2's vocab.json and merges.txt, with a tokenizer_config.json for the added tokens and the roles."""

import importlib
import importlib.util
from pathlib import Path
from typing import Any

import msgspec

from pairsmith import json_file
from pairsmith.errors import OutputError, TokenizerFileError
from pairsmith.exports import fit
from pairsmith.exports.fit import Draft, ExportError
from pairsmith.folders import saved_configuration
from pairsmith.folders.writing import parts_in
from pairsmith.models.bpe import faults
from pairsmith.output import is_empty, not_ours
from pairsmith.patterns import well_known
from pairsmith.spec.spec import Spec
from pairsmith.wording import counted

RUNTIME = "transformers"
_CONFIG = "tokenizer_config.json"
FILES = ("vocab.json", "merges.txt", _CONFIG)
_CLASS = "GPT2Tokenizer"
_ROLES = ("bos_token", "eos_token", "unk_token")


def draft(spec: Spec, name: str) -> Draft:
    if fit.splits_of(spec) != (well_known.GPT2,):
        raise ExportError("these files store no pattern, so readers split by GPT-2's, and this tokenizer does not")
    lines = fit.merge_lines(spec)
    result = Draft(differences=fit.pipeline_differences(spec, prefix_space=True) + fit.missing_byte_differences(spec))
    unmade = faults.unmerged(spec.bpe).keys() - {t.content for t in spec.added} if spec.bpe.ignore_merges else ()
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
    config = dict.fromkeys(_ROLES) | saved_configuration.as_saved(spec).config
    before, after = fit.template_ids(spec)
    for role, ids in (("bos_token", before), ("eos_token", after)):
        config[f"add_{role}"] = bool(ids)
        if ids:
            config[role] = spec.tokens[ids[0]]
    return config | {
        "tokenizer_class": _CLASS,
        "add_prefix_space": spec.prefix_space,
        "added_tokens_decoder": saved_configuration.listing(spec),
    }


def require_no_foreign_files(path: Path) -> None:
    """The folder may hold an earlier export, and no part of any other tokenizer."""
    is_export = _is_our_config(path.with_name(_CONFIG))
    for part in parts_in(path.parent):
        if part.name not in FILES:
            raise OutputError(f"{part} would be read with the exported files, or in their place. Choose another folder")
        if not is_export and not is_empty(part):
            raise not_ours(part, "an export")


def _is_our_config(path: Path) -> bool:
    """transformers sorts the keys of its own, so there the list of added tokens comes before the roles."""
    try:
        config = json_file.read_object(path) if path.is_file() else {}
    except TokenizerFileError:
        return False
    in_our_order = list(config)[:3] == list(_ROLES) and "added_tokens_decoder" in config
    return in_our_order and config.get("tokenizer_class") == _CLASS


def ids_in_runtime(path: Path, texts: list[str]) -> list[list[int]] | None:
    """With the template, and special tokens matched. None if transformers is not installed."""
    if not importlib.util.find_spec("transformers"):
        return None
    tokenizer = importlib.import_module("transformers").AutoTokenizer.from_pretrained(path.parent)
    return list(tokenizer(texts, verbose=False)["input_ids"])
