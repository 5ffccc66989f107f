"""tiktoken's rank files, and the settings file that `pairsmith export` writes beside one."""

import base64
import re
from collections.abc import Mapping
from pathlib import Path

import msgspec

from pairsmith import json_file
from pairsmith.errors import TokenizerFileError, UsageError, option
from pairsmith.formats.vocab_and_merges import assemble
from pairsmith.patterns import dialects
from pairsmith.spec import alphabet
from pairsmith.spec.components import AddedToken
from pairsmith.spec.models import BPE, MAX_MERGES
from pairsmith.spec.spec import MAX_TOKENS, Spec

VERSION = 1
MAX_TOKEN_BYTES = 4096
"""Every split of a token is tried, which takes time by the square of its length."""
_LINE = re.compile(rb"\s*([A-Za-z0-9+/]+={0,2}|=)[ \t]+(\d{1,10})\s*")


class Settings(msgspec.Struct, frozen=True):
    """What tiktoken.Encoding needs besides the ranks, under its own names."""

    version: int
    pat_str: str
    special_tokens: dict[str, int]


def settings_name(name: str) -> str:
    return f"{name}.json"


def looks_like_one(data: bytes) -> bool:
    return b"{" not in data and _LINE.match(data) is not None


def read(data: bytes, path: Path, pattern: str | None, special_tokens: Mapping[str, int]) -> Spec:
    if stored := _read_settings(path.with_name(settings_name(path.name))):
        pattern = pattern or dialects.from_fancy_regex(stored.pat_str)
        special_tokens = {**stored.special_tokens, **special_tokens}
    if pattern is None:
        raise UsageError(
            f"{path} is a tiktoken rank file, which stores no split pattern. "
            f"Give {option('preset')} or {option('pattern')}"
        )
    vocab = _read_ranks(data, path)
    added = [AddedToken(id_, text, special=True) for text, id_ in special_tokens.items()]
    return assemble(BPE(vocab=vocab, merges=_every_split(vocab, path), ignore_merges=True), added, pattern, path)


def _read_settings(path: Path) -> Settings | None:
    content = json_file.read_object(path) if path.is_file() else {}
    if "pat_str" not in content:
        return None
    if content.get("version") != VERSION:
        raise TokenizerFileError(f"{path} has version {content.get('version')!r}; this pairsmith reads {VERSION}")
    try:
        return msgspec.convert(content, Settings)
    except msgspec.ValidationError as error:
        raise TokenizerFileError(f"{path}: {error}") from None


def _read_ranks(data: bytes, path: Path) -> dict[str, int]:
    vocab: dict[str, int] = {}
    ranks: set[int] = set()
    for number, line in enumerate(data.splitlines(), 1):
        entry = _LINE.fullmatch(line)
        if not entry and not line.strip():
            continue
        if not entry or (len(entry[1]) % 4 and entry[1] != b"=") or (rank := int(entry[2])) >= MAX_TOKENS:
            raise TokenizerFileError(f"{path}, line {number}: expected a base64 token and a rank below {MAX_TOKENS:,}")
        token = alphabet.to_symbols(base64.b64decode(entry[1]))
        if len(token) > MAX_TOKEN_BYTES:
            raise TokenizerFileError(
                f"{path}, line {number}: longer than the limit of {MAX_TOKEN_BYTES:,} bytes a token"
            )
        if vocab.get(token) != rank and (token in vocab or rank in ranks):
            raise TokenizerFileError(f"{path}, line {number}: an earlier line has this token or this rank")
        vocab[token] = rank
        ranks.add(rank)
    return vocab


def _every_split(vocab: dict[str, int], path: Path) -> list[tuple[str, str]]:
    """tiktoken merges any two tokens that spell a third, so every such split is a merge."""
    lengths = set(map(len, vocab))
    merges = [
        (left, right)
        for token in sorted(vocab, key=vocab.__getitem__)
        for cut in range(1, len(token))
        if cut in lengths and (left := token[:cut]) in vocab and (right := token[cut:]) in vocab
    ]
    if len(merges) > MAX_MERGES:
        raise TokenizerFileError(f"{path} implies {len(merges):,} merges, more than the limit of {MAX_MERGES:,}")
    return merges


def write(ranks: Mapping[bytes, int], pattern: str, special_tokens: Mapping[str, int], name: str) -> dict[str, bytes]:
    """The rank file and its settings file, by name."""
    ordered = sorted(ranks.items(), key=lambda entry: entry[1])
    lines = b"".join(b"%s %d\n" % (base64.b64encode(token) or b"=", rank) for token, rank in ordered)
    return {name: lines, settings_name(name): json_file.dump(Settings(VERSION, pattern, dict(special_tokens)))}
