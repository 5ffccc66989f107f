"""The files beside a tokenizer, read as transformers reads them: token roles, chat templates and the class."""

import functools
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from pairsmith.errors import TokenizerFileError, warn
from pairsmith.spec import json_file
from pairsmith.spec.components import AddedToken, Normalizer, PreTokenizer
from pairsmith.spec.model import Spec

FILES = ("tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja", "config.json")
MORE_TEMPLATES = "additional_chat_templates"


def read(folder: Path) -> dict[str, Any]:
    """tokenizer_config.json, completed from the other files. `tokenizer_class` is the class that transformers takes."""
    config, roles = (
        json_file.read_object(folder / name) if (folder / name).is_file() else {}
        for name in ("tokenizer_config.json", "special_tokens_map.json")
    )
    config = roles | {key: value for key, value in config.items() if value is not None or key not in roles}
    if templates := _chat_templates(folder):
        listed = [{"name": name, "template": text} for name, text in templates.items()]
        config["chat_template"] = templates["default"] if list(templates) == ["default"] else listed
    if name := _class_in_effect(config, _model_config(folder / "config.json")):
        config["tokenizer_class"] = name
    return config


def _model_config(path: Path) -> dict[str, Any]:
    """A file of so common a name need not be a model's, so a fault in it does not keep a tokenizer from loading."""
    try:
        return json_file.read_object(path) if path.is_file() else {}
    except TokenizerFileError as error:
        warn(f"ignored a file beside the tokenizer: {error}")
        return {}


def _chat_templates(folder: Path) -> dict[str, str]:
    paths = {"default": folder / "chat_template.jinja"}
    paths |= {path.stem: path for path in sorted(folder.glob(f"{MORE_TEMPLATES}/*.jinja"))}
    templates = {}
    for name, path in paths.items():
        try:
            if path.is_file():
                templates[name] = path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise TokenizerFileError(f"cannot read {path}: {error}") from error
    return templates


@functools.cache
def transformers_table() -> dict[str, Any]:
    """What transformers does by class and by model type; tools/make_transformers_classes.py writes it."""
    return dict(msgspec.json.decode(Path(__file__).with_name("transformers_classes.json").read_bytes()))


def _class_in_effect(config: dict[str, Any], model: dict[str, Any]) -> str | None:
    named = config.get("tokenizer_class") or model.get("tokenizer_class")
    named = named if isinstance(named, str) else None
    table, model_type = transformers_table(), model.get("model_type")
    usual = next((name for name, types in table["model_types"].items() if model_type in types), None)
    if usual is None or (named and config.get("auto_map") and model_type not in table["overriding"]):
        return named
    if not usual:
        return "PreTrainedTokenizerFast"
    return usual if named is None or model_type in table["overriding"] else named


def class_of(config: dict[str, Any]) -> dict[str, Any]:
    """The table's entry for the configured class; empty for a class that takes tokenizer.json as it is."""
    return dict(transformers_table()["classes"].get(str(config.get("tokenizer_class")).removesuffix("Fast"), {}))


def with_splitting_of_class(spec: Spec, config: dict[str, Any]) -> Spec:
    """The spec with the normalizer and pre-tokenizer that the configured class builds, if it builds its own."""
    if not (kind := class_of(config)):
        return spec
    splitting = kind["by_prefix_space"].get(str(config.get("add_prefix_space")).lower(), kind["splitting"])
    return replace(
        spec,
        normalizer=msgspec.convert(splitting["normalizer"], Normalizer | None),
        pre_tokenizer=msgspec.convert(splitting["pre_tokenizer"], PreTokenizer | None),
    )


def listed_tokens(config: dict[str, Any], folder: Path) -> list[AddedToken]:
    """The added tokens that the configuration lists, in the order of their ids."""
    try:
        listed = (config.get("added_tokens_decoder") or {}).items()
        tokens = [msgspec.convert({**token, "id": int(id_)}, AddedToken) for id_, token in listed]
    except (AttributeError, TypeError, ValueError, msgspec.ValidationError) as error:
        raise TokenizerFileError(f"{folder / FILES[0]}: `$.added_tokens_decoder` is malformed: {error}") from None
    return sorted(tokens, key=lambda token: token.id)


def apply(spec: Spec, config: dict[str, Any], folder: Path) -> Spec:
    """The spec with its configuration, the tokens that only that lists, and the roles that only its class implies."""
    known = {token.content for token in spec.added_tokens}
    more = [token for token in listed_tokens(config, folder) if token.content and token.content not in known]
    known.update(token.content for token in more)
    if spec.byte_level and config.get("tokenizer_class") in ("LlamaTokenizer", "LlamaTokenizerFast"):
        config = config | {"tokenizer_class": "PreTrainedTokenizerFast"}  # transformers corrects this one
    kind = class_of(config)
    implied = {role: text for role, text in kind.get("roles", {}).items() if text in known or text in spec.model.vocab}
    if kind.get("padding_side") == "left":
        implied["padding_side"] = "left"
    return replace(spec, config=implied | spec.config | config, added_tokens=(*spec.added_tokens, *more))
