"""`pairsmith.pack`."""

import contextlib
import dataclasses
import hashlib
import operator
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from pairsmith.corpus import urls
from pairsmith.corpus.corpus import Corpus, Paths
from pairsmith.corpus.resources import Resources, amount
from pairsmith.encoding.corpora import encoded_parts
from pairsmith.encoding.engine import Job, packed
from pairsmith.errors import CorpusError, PairsmithError, UsageError, require_choice, warn
from pairsmith.output import StrPath
from pairsmith.shards import formats
from pairsmith.shards.folder import Folder, plan_of, printable_name
from pairsmith.shards.records import KIND, VERSION, Input, Manifest, Settings
from pairsmith.shards.writer import Writer
from pairsmith.spec import tokenizer_json
from pairsmith.tokenizer import Tokenizer, as_tokenizer

_USUAL_ENDS = ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>")


def pack(
    tokenizer: Tokenizer | StrPath,
    files: Paths | None = None,
    output: StrPath | None = None,
    *,
    format: str,
    texts: Iterable[str | bytes] | None = None,
    shard_size: int | str | None = None,
    val_ratio: float = 0.0,
    seed: int = 0,
    dtype: str | None = None,
    eos_token: str | None = None,
    eos_position: str = "after",
    template: bool = False,
    special: str = "text",
    unknown: str = "error",
    force: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Encode a corpus into token shards in the folder `output`, and return the content of its manifest.json.

    >>> manifest = pairsmith.pack("out", ["corpus/"], "shards", format="megatron", val_ratio=0.001)
    >>> manifest["splits"]["train"]["tokens"]

    `format` is megatron, nanogpt, modded-nanogpt or npy, and `shard_size` is in tokens. Documents are plain text,
    each followed by the end-of-text token. After a crash, the same call goes on where the last one stopped.
    `options` say how to read (`separator`, `text_field`, ...) and where to run (`threads`, `executor`, `scheduler`).
    """
    require_choice("format", format, tuple(formats.FORMATS))
    require_choice("eos_position", eos_position, ("after", "before", "none"))
    if not 0 <= val_ratio < 1:
        raise UsageError(f"val_ratio must be at least 0 and below 1, not {val_ratio}")
    if output is None or urls.is_url(os.fspath(output)):
        raise UsageError("the output must be a folder on this machine")
    resources = Resources.for_encoding(options)
    size = _shard_size(format, shard_size)
    tok = as_tokenizer(tokenizer)
    corpus = Corpus.of(files, texts, **options)
    settings = Settings(
        tokenizer_sha256=hashlib.sha256(tokenizer_json.write(tok.spec)["tokenizer.json"]).hexdigest(),
        vocab_size=tok.vocab_size,
        format=format,
        dtype=formats.choose_dtype(format, dtype, tok.vocab_size),
        shard_size=size,
        eos_id=None if eos_position == "none" else _eos_id(tok, eos_token),
        eos_position=eos_position,
        template=bool(template),
        special=special,
        unknown=unknown,
        val_ratio=float(val_ratio),
        seed=operator.index(seed) % 2**64,
        reading=corpus.options,
    )
    job = _job(tok, settings)
    folder = Folder(Path(output), plan_of(settings, corpus), force)
    with folder.claimed():
        manifest = folder.completed_before() or _run(tok, corpus, job, resources, folder)
    _warn_of_surprises(manifest)
    return dict(msgspec.to_builtins(manifest))


def _shard_size(format_: str, given: int | str | None) -> int | None:
    if given is None:
        return formats.FORMATS[format_].shard_size
    size = amount("shard_size", given, "100M")
    most = formats.MAX_INT32 if format_ == "modded-nanogpt" else 2**62
    if not 1 <= size <= most or str(given).lower().endswith("b"):
        raise UsageError(f"shard_size is a number of tokens from 1 to {most:,}, as in 100M; not {given}")
    return size


def _eos_id(tok: Tokenizer, given: str | None) -> int:
    # Special tokens only: RoBERTa's vocabulary has an ordinary <|endoftext|> beside its </s>.
    usual = (text for text in _USUAL_ENDS if text in tok.special_tokens)
    text = given if given is not None else tok.roles.get("eos_token") or next(usual, None)
    if text is None:
        raise PairsmithError(
            f"{tok.name} names no end-of-text token. Name one with --eos-token, or use --eos-position none"
        )
    if (id_ := tok.token_to_id(text)) is None:
        raise PairsmithError(f"the end-of-text token {text!r} is not in {tok.name}. Name one with --eos-token")
    return id_


def _job(tok: Tokenizer, settings: Settings) -> Job:
    """A template that has the end token in its place already does not get a second."""
    job = tok.engine.job(settings.template, settings.special, settings.unknown)
    if max(memoryview(job.before + job.after).cast("I"), default=0) >= tok.vocab_size:
        raise PairsmithError(f"the template of {tok.name} has an id outside the vocabulary; see `pairsmith check`")
    end = b"" if settings.eos_id is None else packed([settings.eos_id])
    if settings.eos_position == "before":
        return dataclasses.replace(job, before=end + job.before.removeprefix(end))
    return dataclasses.replace(job, after=job.after.removesuffix(end) + end)


def _run(tok: Tokenizer, corpus: Corpus, job: Job, resources: Resources, folder: Folder) -> Manifest:
    folder.require_room()
    with contextlib.closing(folder.writer()) as writer:
        state, repeatable = writer.checkpoint, True
        parts = encoded_parts(tok.engine, corpus, job, resources, state.read, state.position, state.consumed)
        with contextlib.closing(parts):
            for part, blocks in parts:
                for encoded in blocks:
                    writer.add(encoded)
                state.position, state.consumed = part.following, state.consumed + part.size
                if repeatable := repeatable and part.portable:  # a pipe may give other text next time
                    folder.save(writer)
        manifest = _manifest(corpus, writer)
    if not manifest.tokens:
        folder.discard()
        raise CorpusError(f"{corpus.describe()}: the corpus is empty; there is nothing to pack")
    folder.publish(manifest)
    return manifest


def _manifest(corpus: Corpus, writer: Writer) -> Manifest:
    splits = writer.finish()
    return Manifest(
        kind=KIND,
        version=VERSION,
        tokens=sum(split.tokens for split in splits.values()),
        documents=sum(split.documents for split in splits.values()),
        dropped_symbols=writer.checkpoint.dropped_symbols,
        settings=writer.settings,
        splits=splits,
        inputs=[Input(printable_name(source.path), source.size) for source in corpus.sources],
        read=writer.checkpoint.read,
    )


def _warn_of_surprises(manifest: Manifest) -> None:
    manifest.read.warn_of_repairs()
    if manifest.dropped_symbols:
        warn(f"left out {manifest.dropped_symbols:,} symbols that have no token")
    for name in (name for name, split in manifest.splits.items() if not split.documents):
        warn(
            f"the {name} split is empty, and has no file: it drew none of the {manifest.documents:,} documents. "
            "A text file is one document, unless --separator or --lines divides it"
        )
