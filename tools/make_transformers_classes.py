"""Write src/pairsmith/folders/transformers_classes.json by asking the installed transformers what each class does.

python tools/make_transformers_classes.py
"""

import importlib
import itertools
import json
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import tokenizers
import transformers
from transformers.models.auto import tokenization_auto as auto
from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

from pairsmith.folders.classes import variant_name
from pairsmith.spec.spec import ROLES

TARGET = Path(__file__).parent.parent / "src/pairsmith/folders/transformers_classes.json"
AS_IT_IS = ("TokenizersBackend", "PreTrainedTokenizer", "PythonBackend", "MistralCommonBackend")
MODEL_OPTIONS = {
    "BPE": ("dropout", "continuing_subword_prefix", "end_of_word_suffix", "byte_fallback", "ignore_merges"),
    "WordPiece": ("continuing_subword_prefix", "max_input_chars_per_word"),
    "Unigram": ("byte_fallback",),
}
OPTIONS_FOR_UNKNOWN = ("fuse_unk",)
NORMALIZER_SETTINGS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
    "clean_text": "clean_text",
}
"""The settings that may govern a BertNormalizer, each with its field there."""
MARK = "of_the_file"
FILLERS = [f"filler{number}" for number in range(120)]
"""Some classes have the id of the unknown token built in, which is then among these."""
BUILT_IN = {"<unk>": "unk_token", "</s>": "eos_token", "[CLS]": "cls_token", "[SEP]": "sep_token"}
"""Texts that some classes of Unigram models take for a role, whatever the configuration says."""
EMPTY_CHARSMAP = (1024).to_bytes(4, "little") + (1 << 10).to_bytes(4, "little") + bytes(1020) + b"\0"
"""The smallest that is sound: one block of units with no key, and one empty replacement."""


def write_probe(folder: Path, algorithm: str) -> None:
    """A tokenizer with a token named after each role, and a template and a flag that no class would choose."""
    vocab = {text: id_ for id_, text in enumerate((*ROLES, MARK))}
    models = {
        "BPE": tokenizers.models.BPE(vocab, []),
        "WordPiece": tokenizers.models.WordPiece(vocab),
        "Unigram": tokenizers.models.Unigram([(text, 0.0) for text in (*FILLERS, *vocab, *BUILT_IN)], len(FILLERS) - 1),
    }
    probe = tokenizers.Tokenizer(models[algorithm])
    if algorithm == "Unigram":
        probe.normalizer = tokenizers.normalizers.Precompiled(EMPTY_CHARSMAP)
    probe.add_special_tokens([tokenizers.AddedToken("eos_token", single_word=True)])
    template = tokenizers.processors.TemplateProcessing(f"{MARK} $A", special_tokens=[(MARK, len(ROLES))])
    probe.post_processor = template
    folder.mkdir()
    probe.save(str(folder / "tokenizer.json"))


def describe(name: str, probes: Path) -> dict[str, Any] | None:
    """What a class puts in place of a file's own parts, and the settings that it implies."""
    try:
        kind = auto.tokenizer_class_from_name(name)
        algorithm = "Unigram" if name == "CamembertTokenizer" else kind.model.__name__  # this one does not say
        if algorithm not in MODEL_OPTIONS:
            return None
        folder = probes / algorithm
        default = kind.from_pretrained(folder)
    except (AttributeError, ImportError, KeyError, TypeError):  # it builds no model, or needs files of its own
        return None
    if algorithm != "BPE" and steps_of(default)["pre_tokenizer"] is None:  # it has kept the probe's steps
        return None
    try:
        named = kind.from_pretrained(folder, **{role: role for role in ROLES})
    except KeyError:  # its vocabulary is built in
        named = default
    variants = {}
    for prefix_space, legacy in itertools.product((None, True, False), (False, True)):
        settings = {"legacy": legacy} | ({} if prefix_space is None else {"add_prefix_space": prefix_space})
        if (steps := steps_of(kind.from_pretrained(folder, **settings))) != steps_of(default):
            variants[variant_name(settings)] = steps
    model = document_of(named)["model"]
    has_fixed_id = algorithm == "Unigram" and model["unk_id"] < len(FILLERS) - 1
    return {
        "name": name,
        "roles": {role: str(getattr(default, role)) for role in ROLES if getattr(default, role)},
        "padding_side": default.padding_side,
        "model_input_names": default.model_input_names,
        "algorithm": algorithm,
        "model_options": {option: model[option] for option in MODEL_OPTIONS[algorithm]},
        "options_for_unknown": {option: model[option] for option in OPTIONS_FOR_UNKNOWN if option in model},
        "unknown_token": model.get("unk_token", "unk_token"),
        "unknown_id": model["unk_id"] if has_fixed_id else None,
        "steps": steps_of(default),
        "variants": variants,
        "normalizer_settings": normalizer_settings(kind, folder),
        "post_processor": post_processor_of(named),
        "resets_flags": not named.added_tokens_decoder[named.eos_token_id].single_word,
    }


def normalizer_settings(kind: Any, folder: Path) -> dict[str, str]:
    """Those that the class heeds: its normalizer follows them both ways."""

    def value_of(field: str, **settings: bool) -> object:
        return (steps_of(kind.from_pretrained(folder, **settings))["normalizer"] or {}).get(field)

    return {
        setting: field
        for setting, field in NORMALIZER_SETTINGS.items()
        if all(value_of(field, **{setting: value}) is value for value in (True, False))
    }


def document_of(tokenizer: Any) -> dict[str, Any]:
    return json.loads(tokenizer.backend_tokenizer.to_str())


def steps_of(tokenizer: Any) -> dict[str, Any]:
    return {key: document_of(tokenizer)[key] for key in ("normalizer", "pre_tokenizer", "decoder")}


def post_processor_of(tokenizer: Any) -> dict[str, Any] | None:
    """The class's own, with the names of roles for tokens. None if it keeps the file's, or needs other tokens."""
    processor = document_of(tokenizer)["post_processor"]
    for text, role in BUILT_IN.items() if document_of(tokenizer)["model"]["type"] == "Unigram" else ():
        processor = json.loads(json.dumps(processor).replace(json.dumps(text), json.dumps(role)))
    has_only_roles = set(processor.get("special_tokens", ())) <= set(ROLES) - {"unk_token"}  # it stands for others
    return processor if has_only_roles else None


def language_tokens(model: str) -> list[str]:
    return importlib.import_module(f"transformers.models.{model}.tokenization_{model}").FAIRSEQ_LANGUAGE_CODES


def main() -> None:
    model_types = defaultdict(list)
    for model_type, name in sorted(auto.TOKENIZER_MAPPING_NAMES.items()):
        if name:
            name = name.removesuffix("Fast")
            model_types["" if name in AS_IT_IS else name].append(model_type)
    names = {*model_types, *(name for name in dir(transformers) if name.endswith("Tokenizer"))} - {""}
    with tempfile.TemporaryDirectory() as probes:
        for algorithm in MODEL_OPTIONS:
            write_probe(Path(probes, algorithm), algorithm)
        classes = {name: entry for name in sorted(names) if (entry := describe(name, Path(probes)))}
    table = {
        "version": transformers.__version__,
        "classes": classes,
        "model_types": {name: types for name, types in model_types.items() if name in classes or not name},
        "overriding": sorted(auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS),
        "whisper_languages": TO_LANGUAGE_CODE,
        "language_tokens": {f"{name}Tokenizer": language_tokens(name.lower()) for name in ("MBart", "MBart50", "Nllb")},
    }
    TARGET.write_text(json.dumps(table, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
