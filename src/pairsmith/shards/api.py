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
from pairsmith.encoding.corpora import Audit, encoded_parts
from pairsmith.encoding.formatting import FormattedCorpus
from pairsmith.encoding.job import Job, packed
from pairsmith.errors import CorpusError, PairsmithError, UsageError, option, option_name, require_choice
from pairsmith.formats import tokenizer_json
from pairsmith.output import StrPath
from pairsmith.shards import formats
from pairsmith.shards.folder import ShardFolder, plan_of, printable_name
from pairsmith.shards.records import KIND, VERSION, Input, Manifest, PackSettings
from pairsmith.shards.unknown import TooManyUnknown, check_block, check_total
from pairsmith.shards.validation import Dealer, UnevenSplit
from pairsmith.shards.writer import ShardWriter
from pairsmith.spec import ends
from pairsmith.tokenizer import Tokenizer, as_tokenizer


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
    eos_position: str | None = None,
    template: bool = False,
    special: str | None = None,
    unknown: str = "error",
    force: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Encode a corpus into token shards in the folder `output`, and return the content of its manifest.json.

    >>> manifest = pairsmith.pack("out", ["corpus/"], "shards", format="megatron", val_ratio=0.001)
    >>> manifest["splits"]["train"]["tokens"]

    `format` is megatron, nanogpt, modded-nanogpt, npy or raw, and `shard_size` is in tokens. Each document gets the
    end-of-text token, where the format's loader expects it. Documents are plain text: a corpus that is evidently
    formatted with special tokens is an error until `special` says what they mean. So is one with many unknown tokens,
    without `unknown="keep"`. After a crash, the same call goes on where the last one stopped.
    `options` say how to read (`separator`, `text_field`, ...) and where to run (`threads`, `executor`, `scheduler`).
    """
    require_choice("format", format, tuple(formats.FORMATS))
    if eos_position is None:
        eos_position = formats.FORMATS[format].eos_position
    require_choice("eos_position", eos_position, ("after", "before", "none"))
    if eos_token is not None and eos_position == "none":
        raise UsageError(f"{option_name('eos_token')} has no effect with {option('eos_position', 'none')}")
    if not 0 <= val_ratio < 1:
        raise UsageError(f"{option_name('val_ratio')} must be at least 0 and below 1, not {val_ratio}")
    if seed and not val_ratio:
        raise UsageError(f"{option_name('seed')} has no effect without {option_name('val_ratio')}: nothing is shuffled")
    if output is None or urls.is_url(os.fspath(output)):
        raise UsageError("the output must be a folder on this machine")
    resources = Resources.for_encoding(options)
    size = _shard_size(format, shard_size)
    tok = as_tokenizer(tokenizer)
    job = tok.engine.corpus_job(template, special, unknown)
    corpus = Corpus.of(files, texts, **options)
    settings = PackSettings(
        tokenizer_sha256=hashlib.sha256(tokenizer_json.write(tok.spec)["tokenizer.json"]).hexdigest(),
        vocab_size=tok.vocab_size,
        format=format,
        dtype=formats.choose_dtype(format, dtype, tok.vocab_size),
        shard_size=size,
        eos_id=None if eos_position == "none" else _eos_id(tok, eos_token),
        eos_position=eos_position,
        template=bool(template),
        special=job.special,
        unknown=unknown,
        val_ratio=float(val_ratio),
        seed=operator.index(seed) % 2**64,
        reading=corpus.options,
    )
    job = _completed(job, tok, settings)
    folder = ShardFolder(Path(output), plan_of(settings, corpus, job.watched), force)
    with folder.claimed():
        manifest = folder.completed_before() or _run(tok, corpus, job, resources, folder)
    return dict(msgspec.to_builtins(manifest))


def _shard_size(format_: str, given: int | str | None) -> int | None:
    if given is None:
        return formats.FORMATS[format_].shard_size
    size = amount(option_name("shard_size"), given, "100M")
    most = formats.MAX_INT32 if format_ == "modded-nanogpt" else 2**62
    if not 1 <= size <= most or str(given).lower().endswith("b"):
        raise UsageError(
            f"{option_name('shard_size')} is a number of tokens from 1 to {most:,}, as in 100M; not {given}"
        )
    return size


def _eos_id(tok: Tokenizer, given: str | None) -> int:
    text = ends.end_of_text(tok.spec) if given is None else given
    naming = f"Name one with {option_name('eos_token')}"
    if text is None:
        raise PairsmithError(f"{tok.name} has no end-of-text token. {naming}, or use {option('eos_position', 'none')}")
    if (id_ := tok.token_to_id(text)) is None:
        raise PairsmithError(f"the end-of-text token {text!r} is not in {tok.name}. {naming}")
    return id_


def _completed(job: Job, tok: Tokenizer, settings: PackSettings) -> Job:
    """With the end token in its place. Where the template has that token there already, it is not doubled."""
    if max(memoryview(job.before + job.after).cast("I"), default=0) >= tok.vocab_size:
        raise PairsmithError(f"the template of {tok.name} has an id outside the vocabulary; see `pairsmith check`")
    end = b"" if settings.eos_id is None else packed([settings.eos_id])
    before, after = job.before, job.after.removesuffix(end)
    if settings.eos_position == "before":
        before = end + before.removeprefix(end)
    else:
        after += end
    return dataclasses.replace(job, before=before, after=after, fingerprinted=bool(settings.val_ratio))


def _run(tok: Tokenizer, corpus: Corpus, job: Job, resources: Resources, folder: ShardFolder) -> Manifest:
    folder.require_unchanged(folder.require_room())
    with contextlib.closing(folder.writer()) as writer:
        try:
            _write_corpus(tok, corpus, job, resources, folder, writer)
        except (FormattedCorpus, TooManyUnknown, UnevenSplit):
            folder.mark_stopped()
            raise
        manifest = _manifest(corpus, writer)
    if not manifest.tokens:
        folder.discard()
        raise CorpusError(f"{corpus.describe()}: the corpus is empty; there is nothing to pack")
    folder.publish(manifest)
    manifest.read.warn_of_repairs()
    writer.checkpoint.account.warn_of_losses()
    return manifest


def _write_corpus(
    tok: Tokenizer, corpus: Corpus, job: Job, resources: Resources, folder: ShardFolder, writer: ShardWriter
) -> None:
    state, dealer = writer.checkpoint, Dealer(writer)
    audit = Audit(tok.engine, corpus, job, state.account, state.evidence)
    limits_unknown = writer.settings.unknown == "error"
    repeatable, corpus_size = True, corpus.size
    parts = encoded_parts(tok.engine, corpus, job, resources, state.read, state.position, state.consumed)
    with contextlib.closing(parts):
        for part, blocks in parts:
            for encoded in blocks:
                if limits_unknown:
                    check_block(state.account, encoded)
                audit.add(encoded.findings)
                dealer.add(encoded)
            state.position, state.consumed = part.following, state.consumed + part.size
            repeatable = repeatable and part.portable  # a pipe may give other text next time
            is_last = state.consumed == corpus_size
            if repeatable and not is_last and not dealer.holds_back:
                folder.save(writer)
    audit.finish()
    if limits_unknown:
        check_total(state.account)
    dealer.finish()


def _manifest(corpus: Corpus, writer: ShardWriter) -> Manifest:
    splits, account = writer.finish(), writer.checkpoint.account
    return Manifest(
        kind=KIND,
        version=VERSION,
        tokens=sum(split.tokens for split in splits.values()),
        documents=sum(split.documents for split in splits.values()),
        unknown_tokens=account.unknown_tokens,
        dropped_symbols=account.dropped_symbols,
        special_tokens_as_text=account.special_tokens_as_text,
        settings=writer.settings,
        splits=splits,
        inputs=[Input(printable_name(source.path), source.size) for source in corpus.sources],
        read=writer.checkpoint.read,
    )
