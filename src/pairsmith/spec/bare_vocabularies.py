"""A vocabulary that comes without a pipeline, as in GPT-2's vocab.json with merges.txt."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from pairsmith.errors import TokenizerFileError, warn
from pairsmith.spec import configuration, json_file, patterns, tokenizer_json
from pairsmith.spec.components import AddedToken, ByteLevel, PostProcessor, RobertaProcessing
from pairsmith.spec.model import MAX_TOKENS, Model, Spec
from pairsmith.spec.template import surrounding

_BRACKETED = re.compile(r"<.+>|\[.+\]")


def read_vocab_and_merges(
    data: bytes,
    path: Path,
    merges_path: Path,
    pattern: str | None,
    special_tokens: Mapping[str, int],
    config: dict[str, Any],
) -> Spec:
    """What the two files leave open comes from the folder's configuration, or is as in GPT-2."""
    try:
        vocab, shadowed = tokenizer_json.read_vocab(json_file.parse(data, msgspec.Raw, path))
    except msgspec.ValidationError as error:
        raise TokenizerFileError(f"{path}: {str(error).replace('.model.vocab', '')}") from None
    if "Ġ" not in vocab or "a</w>" in vocab:
        raise TokenizerFileError(
            f"{path} is not a plain byte-level vocabulary, and does not say how to split. Load its tokenizer.json"
        )
    if not configuration.class_of(config) and [vocab.get(token) for token in ("<s>", "<pad>", "</s>")] == [0, 1, 2]:
        config = config | {"tokenizer_class": "RobertaTokenizer"}
    model = Model(vocab=vocab, merges=_read_merges(merges_path))
    made = {left + right for left, right in model.merges}
    unmade = {text: id_ for text, id_ in vocab.items() if len(text) > 1 and text not in made}
    added = {token.content: token for token in _added_tokens(unmade, config, path)}
    added |= {text: AddedToken(id_, text, special=True) for text, id_ in special_tokens.items()}
    if (idle := len(unmade.keys() - added.keys())) > max(8, len(vocab) // 200):
        warn(f"{merges_path} has no merge for {idle:,} tokens of {path.name}. Is it truncated, or another model's?")
    spec = assemble(model, list(added.values()), pattern or patterns.GPT2, path)
    if not pattern:
        configured = configuration.with_splitting_of_class(spec, config)
        as_gpt2 = replace(spec, pre_tokenizer=ByteLevel(add_prefix_space=config.get("add_prefix_space") is True))
        spec = configured if configuration.class_of(config) and configured.byte_level else as_gpt2
    return replace(spec, shadowed=shadowed, post_processor=_post_processor(spec, config))


def _read_merges(path: Path) -> list[tuple[str, str]]:
    try:
        lines = (line.decode().strip(" \t") for line in json_file.read_bytes(path).splitlines())
        return tokenizer_json.split_merges([line for line in lines if line])
    except (msgspec.ValidationError, UnicodeDecodeError) as error:
        raise TokenizerFileError(f"{path}: {error}") from None


def _added_tokens(unmade: dict[str, int], config: dict[str, Any], path: Path) -> list[AddedToken]:
    """Those that the configuration lists; without one, bracketed entries that no merge makes."""
    if "added_tokens_decoder" in config:
        return configuration.listed_tokens(config, path.parent)
    tokens = {text: id_ for text, id_ in unmade.items() if _BRACKETED.fullmatch(text)}
    if kind := configuration.class_of(config):
        named = msgspec.json.encode([kind["roles"], [value for key, value in config.items() if "_token" in key]])
        tokens = {text: id_ for text, id_ in unmade.items() if msgspec.json.encode(text) in named}
    extra = path.with_name("added_tokens.json")
    if extra.is_file():
        tokens |= json_file.parse(json_file.read_bytes(extra), dict[str, int], extra)
    return [AddedToken(id_, text, special=True, lstrip=text == "<mask>") for text, id_ in tokens.items()]


def _post_processor(spec: Spec, config: dict[str, Any]) -> PostProcessor | None:
    kind = configuration.class_of(config)
    roles = kind.get("roles", {}) | replace(spec, config=config).roles
    sep, cls = roles.get("sep_token"), roles.get("cls_token")
    if "cls_token" in kind.get("roles", {}) and sep in spec.ids and cls in spec.ids:
        return RobertaProcessing((sep, spec.ids[sep]), (cls, spec.ids[cls]), add_prefix_space=spec.prefix_space)
    before, after = (
        [(roles[role], spec.ids[roles[role]])] if config.get(f"add_{role}") and roles.get(role) in spec.ids else []
        for role in ("bos_token", "eos_token")
    )
    return surrounding(before, after) if before or after else None


def assemble(model: Model, added: list[AddedToken], pattern: str, path: Path) -> Spec:
    """A byte-level tokenizer in which each added token has the id that it declares."""
    taken = {id_: text for text, id_ in model.vocab.items()} if added else {}
    for token in added:
        clash = taken.setdefault(token.id, token.content) != token.content
        if clash or model.vocab.get(token.content, token.id) != token.id or not 0 <= token.id < MAX_TOKENS:
            raise TokenizerFileError(
                f"{path}: {token.content!r} cannot have id {token.id}: it is taken or out of range"
            )
    # In the vocabulary, an added token keeps its id even after a gap.
    vocab = model.vocab | {token.content: token.id for token in added}
    return Spec(
        model=replace(model, vocab=vocab),
        added_tokens=tuple(sorted(added, key=lambda token: token.id)),
        pre_tokenizer=patterns.byte_level_pre_tokenizer(pattern),
        decoder=ByteLevel(),
    )
