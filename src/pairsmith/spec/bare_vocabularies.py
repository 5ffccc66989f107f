"""Formats that hold a vocabulary but no pattern: vocab.json with merges.txt, and tiktoken rank files."""

import base64
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from pairsmith.errors import TokenizerFileError
from pairsmith.spec import alphabet, json_file, patterns, tokenizer_json
from pairsmith.spec.components import NFC, AddedToken, ByteLevel, RobertaProcessing
from pairsmith.spec.model import MAX_TOKENS, Model, Spec

RANK_LINE = re.compile(rb"\s*([A-Za-z0-9+/]+=*|=)[ \t]+(\d{1,10})\s*")


def read_ranks(data: bytes, path: Path, pattern: str, special_tokens: Mapping[str, int]) -> Spec:
    """A tiktoken file. It merges any two tokens that spell a third, so every such split is listed as a merge."""
    vocab: dict[str, int] = {}
    for number, line in enumerate(data.splitlines(), 1):
        if not line.strip():
            continue
        entry = RANK_LINE.fullmatch(line)
        if not entry or (len(entry[1]) % 4 and entry[1] != b"=") or int(entry[2]) >= MAX_TOKENS:
            raise TokenizerFileError(f"{path}, line {number}: expected a base64 token and a rank below {MAX_TOKENS:,}")
        vocab[alphabet.to_symbols(base64.b64decode(entry[1]))] = int(entry[2])
    lengths = set(map(len, vocab))
    merges = [
        (left, right)
        for token in sorted(vocab, key=vocab.__getitem__)
        for cut in range(1, len(token))
        if cut in lengths and (left := token[:cut]) in vocab and (right := token[cut:]) in vocab
    ]
    added = [AddedToken(id_, text, special=True) for text, id_ in special_tokens.items()]
    return _assemble(Model(vocab=vocab, merges=merges, ignore_merges=True), added, pattern, path)


def read_vocab_and_merges(vocab_path: Path, merges_path: Path, pattern: str | None, config: dict[str, Any]) -> Spec:
    """GPT-2's pair of files. What they leave open comes from the folder's configuration, or is as in GPT-2."""
    try:
        vocab, shadowed = tokenizer_json.read_vocab(
            json_file.parse(json_file.read_bytes(vocab_path), msgspec.Raw, vocab_path)
        )
    except msgspec.ValidationError as error:
        raise TokenizerFileError(f"{vocab_path}: {str(error).replace('.model.vocab', '')}") from None
    try:
        lines = (line.decode().strip(" \t") for line in json_file.read_bytes(merges_path).splitlines())
        merges = tokenizer_json.split_merges([line for line in lines if line])
    except (msgspec.ValidationError, UnicodeDecodeError) as error:
        raise TokenizerFileError(f"{merges_path}: {error}") from None
    if "Ġ" not in vocab or "a</w>" in vocab:
        raise TokenizerFileError(
            f"{vocab_path} is not a plain byte-level vocabulary, and does not say how to split. Load its tokenizer.json"
        )
    family = str(config.get("tokenizer_class", "")).removesuffix("Fast").removesuffix("Tokenizer")
    qwen = family == "Qwen2" and pattern is None
    model = Model(vocab=vocab, merges=merges)
    pattern = pattern or (patterns.QWEN2 if qwen else patterns.GPT2)
    prefix_space = pattern == patterns.GPT2 and config.get("add_prefix_space") is True
    spec = _assemble(model, _added_tokens(model, config, vocab_path), pattern, vocab_path, prefix_space=prefix_space)
    roberta = [vocab.get(token) for token in ("<s>", "<pad>", "</s>")] == [0, 1, 2] and family != "GPT2"
    processor = RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=prefix_space) if roberta else None
    return msgspec.structs.replace(
        spec, shadowed=shadowed, normalizer=NFC() if qwen else None, post_processor=processor
    )


def _added_tokens(model: Model, config: dict[str, Any], path: Path) -> list[AddedToken]:
    """Those that the configuration lists; without a list, bracketed entries that no merge makes."""
    if listed := config.get("added_tokens_decoder"):
        try:
            return [msgspec.convert({**token, "id": int(id_)}, AddedToken) for id_, token in listed.items()]
        except (AttributeError, TypeError, ValueError) as error:
            raise TokenizerFileError(f"the added_tokens_decoder beside {path} is malformed: {error}") from None
    made = {left + right for left, right in model.merges}
    tokens = {text: id_ for text, id_ in model.vocab.items() if text not in made and re.fullmatch(r"<.+>|\[.+\]", text)}
    extra = path.with_name("added_tokens.json")
    if extra.is_file():
        tokens |= json_file.parse(json_file.read_bytes(extra), dict[str, int], extra)
    return [AddedToken(id_, text, special=True, lstrip=text == "<mask>") for text, id_ in tokens.items()]


def _assemble(model: Model, added: list[AddedToken], pattern: str, path: Path, *, prefix_space: bool = False) -> Spec:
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
        model=msgspec.structs.replace(model, vocab=vocab),
        added_tokens=tuple(sorted(added, key=lambda token: token.id)),
        pre_tokenizer=patterns.byte_level_pre_tokenizer(pattern, prefix_space=prefix_space),
        decoder=ByteLevel(),
    )
