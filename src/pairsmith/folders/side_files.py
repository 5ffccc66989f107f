"""The files beside a tokenizer, read with the precedence that transformers 5 gives them."""

import os
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from pairsmith import json_file
from pairsmith.errors import TokenizerFileError, warn
from pairsmith.folders import classes
from pairsmith.own_files import TEMPLATE_FOLDER, WHISPER_SPELLINGS, head_of
from pairsmith.spec.components import AddedToken
from pairsmith.spec.settings import EXTRA, extra_entries, text_of
from pairsmith.spec.spec import ROLES

CONFIG = "tokenizer_config.json"
ROLE_MAP = "special_tokens_map.json"
ADDED_TOKENS = "added_tokens.json"
TEMPLATE = "chat_template.jinja"
MODEL_CONFIG = "config.json"
FILES = (CONFIG, ROLE_MAP, ADDED_TOKENS, TEMPLATE, MODEL_CONFIG)
MORE_TEMPLATES = f"{TEMPLATE_FOLDER}/*.jinja"
PROCESSOR_TEMPLATE = "chat_template.json"
"""The older place of a multimodal model's chat template. Only its processor reads it."""

LISTING = "added_tokens_decoder"
EXTRA_IN_5 = "extra_special_tokens"
"""A list of more special tokens, or an object with more roles."""


class SideFiles(Struct, frozen=True):
    """What a folder says besides its vocabulary."""

    config: dict[str, Any] = field(default_factory=dict)
    """tokenizer_config.json, completed from the other files. More special tokens are listed under EXTRA."""
    tokenizer_class: str | None = None
    """The class that transformers 5 takes, which the type of the model can decide."""
    listed: tuple[AddedToken, ...] = ()
    """The added tokens that have an id, in that order."""
    companions: dict[str, bytes] = field(default_factory=dict)
    """The files that a copy takes along unchanged, by name."""
    disputes: tuple[str, ...] = ()
    """Where transformers 4.57 reads the files differently."""
    model_vocab_size: int = 0
    """How many embeddings the model has, if its configuration says."""

    @property
    def is_older(self) -> bool:
        """Whether the added tokens are in files of their own, and not in tokenizer_config.json."""
        return LISTING not in self.config


def read(folder: Path) -> SideFiles:
    config = _with_extras_in_one_place(_optional_object(folder / CONFIG))
    disputes: list[str] = []
    if LISTING in config:
        listed = _listed_tokens(config, folder / CONFIG)
    else:
        config, listed, disputes = _with_older_files(config, folder)
    if templates := _chat_templates(folder):
        config["chat_template"] = _as_setting(templates)

    model = model_config(folder / MODEL_CONFIG)
    stated = config.get("tokenizer_class") or model.get("tokenizer_class")
    stated = stated if isinstance(stated, str) else None
    in_effect = classes.in_effect(stated, model.get("model_type"), has_own_code=bool(config.get("auto_map")))
    if name := stated or classes.usual_only_in_4(model.get("model_type")) or in_effect:
        config["tokenizer_class"] = name
    companions = _companions(folder, name, in_effect)
    in_order = tuple(sorted(listed, key=lambda token: token.id))
    size = model.get("vocab_size")
    return SideFiles(config, in_effect, in_order, companions, tuple(disputes), size if type(size) is int else 0)


def _companions(folder: Path, named: str | None, in_effect: str | None) -> dict[str, bytes]:
    """A processor looks for chat templates only in their files, so a copy must have those too."""
    paths = [folder / TEMPLATE, folder / PROCESSOR_TEMPLATE, *sorted(folder.glob(MORE_TEMPLATES))]
    if str(in_effect).startswith(classes.WHISPER):
        paths.append(folder / WHISPER_SPELLINGS)
    if (model_file := classes.sentencepiece_file(named)) and (folder / model_file).is_file():
        paths.append(folder / model_file)
    return {path.relative_to(folder).as_posix(): json_file.read_bytes(path) for path in paths if os.path.lexists(path)}


def _optional_object(path: Path) -> dict[str, Any]:
    """A link that leads nowhere is an error, not an absent file."""
    return json_file.read_object(path) if os.path.lexists(path) else {}


def _with_extras_in_one_place(config: dict[str, Any]) -> dict[str, Any]:
    """transformers 4 fails on the list of extra tokens under its newer name, and 5 reads the older one too."""
    extras = config.get(EXTRA_IN_5)
    if not isinstance(extras, list):
        return config
    config = {key: value for key, value in config.items() if key != EXTRA_IN_5}
    if extras:
        config[EXTRA] = extras
    return config


def _listed_tokens(config: dict[str, Any], path: Path) -> list[AddedToken]:
    try:
        return [token_of(entry, int(id_)) for id_, entry in (config[LISTING] or {}).items()]
    except (AttributeError, TypeError, ValueError, msgspec.ValidationError) as error:
        raise TokenizerFileError(f"{path}: `$.{LISTING}` is malformed: {error}") from None


def token_of(entry: dict[str, Any], id_: int) -> AddedToken:
    """A token as the side files spell it. One that is not special is normalized unless it says otherwise."""
    return msgspec.convert({"normalized": not entry.get("special"), **entry, "id": id_}, AddedToken)


def _with_older_files(config: dict[str, Any], folder: Path) -> tuple[dict[str, Any], list[AddedToken], list[str]]:
    """special_tokens_map.json overrules the configuration. A token of added_tokens.json is special if one names it."""
    mapped = _optional_object(folder / ROLE_MAP)
    mapped = {key: value | {"special": True} if _is_token(value) else value for key, value in mapped.items()}
    extras_for_4 = mapped.pop(EXTRA, None) or []  # 5 does not let the map's list make a token special
    if isinstance(more := mapped.get(EXTRA_IN_5), list):
        mapped[EXTRA_IN_5] = [*extra_entries(config), *more]
    config = _with_extras_in_one_place(config | mapped)
    special = {text_of(entry) for entry in (*map(config.get, ROLES), *extra_entries(config))}
    if EXTRA not in config and extras_for_4:
        config[EXTRA] = extras_for_4
    listed = _added_tokens_file(folder / ADDED_TOKENS, special)

    in_file = {token.content for token in listed}
    named = {text_of(entry) for entry in extra_entries(config)}
    only_for_4 = {text_of(entry) for entry in extra_entries({EXTRA: extras_for_4})} - special
    disputed = sorted(text for text in only_for_4 if text and (text in in_file or text not in named))
    disputes = [f"only 4.57 takes {disputed[0]!r} for special, as {ROLE_MAP} says"] if disputed else []
    return config, listed, disputes


def _added_tokens_file(path: Path, special: set[str | None]) -> list[AddedToken]:
    if not os.path.lexists(path):
        return []
    ids = json_file.parse(json_file.read_bytes(path), dict[str, int], path)
    try:
        return [token_of({"content": text, "special": text in special}, id_) for text, id_ in ids.items()]
    except msgspec.ValidationError as error:
        raise TokenizerFileError(f"{path}: {error}") from None


def _is_token(value: object) -> bool:
    return isinstance(value, dict) and "content" in value


def own_role_entries(config: dict[str, Any]) -> list[Any]:
    """The tokens of roles that only some models have, such as `image_token`."""
    roles = {key: value for key, value in config.items() if key.endswith("_token") and key not in ROLES}
    if isinstance(more := config.get(EXTRA_IN_5), dict):
        roles |= more
    return [entry for entry in roles.values() if text_of(entry)]


def model_config(path: Path) -> dict[str, Any]:
    """A file of so common a name need not be a model's. If it is not, a fault in it does no harm."""
    try:
        if path.is_dir() or not os.path.lexists(path):
            return {}
        return json_file.read_object(path)
    except TokenizerFileError as error:
        if _may_be_a_models(path):
            raise
        warn(f"ignored a file beside the tokenizer: {error}")
        return {}


def _may_be_a_models(path: Path) -> bool:
    try:
        start = head_of(path)
    except OSError:
        return True
    return any(sign in start for sign in (b'"model_type"', b'"architectures"', b"git-lfs"))


def _as_setting(templates: dict[str, str]) -> str | list[dict[str, str]]:
    """Chat templates as tokenizer_config.json spells them."""
    if list(templates) == ["default"]:
        return templates["default"]
    return [{"name": name, "template": text} for name, text in templates.items()]


def _chat_templates(folder: Path) -> dict[str, str]:
    paths = {"default": folder / TEMPLATE} | {path.stem: path for path in sorted(folder.glob(MORE_TEMPLATES))}
    templates = {}
    for name, path in paths.items():
        try:
            if os.path.lexists(path):
                with json_file.reading(path):
                    templates[name] = path.read_text(encoding="utf-8-sig")
        except UnicodeError as error:
            raise TokenizerFileError(f"{path} is not valid UTF-8: {error}") from error
    return templates
