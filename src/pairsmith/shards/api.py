"""`pairsmith.pack`."""

import contextlib
import dataclasses
import hashlib
import os
from pathlib import Path

import msgspec

from pairsmith.corpus import urls
from pairsmith.corpus.corpus import Corpus
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.resources import Resources, amount
from pairsmith.encoding.corpora import Audit, encoded_parts
from pairsmith.encoding.formatting import FormattedCorpus
from pairsmith.encoding.job import Job, packed
from pairsmith.errors import CorpusError, PairsmithError, UsageError, option, option_name
from pairsmith.formats import tokenizer_json
from pairsmith.options.calling import takes
from pairsmith.shards import formats
from pairsmith.shards.folder import ShardFolder, plan_of, printable_name
from pairsmith.shards.options import PackArguments
from pairsmith.shards.records import KIND, VERSION, Input, Manifest, PackSettings
from pairsmith.shards.result import PackManifest
from pairsmith.shards.unknown import TooManyUnknown, check_block, check_total
from pairsmith.shards.validation import Dealer, UnevenSplit
from pairsmith.shards.writer import ShardWriter
from pairsmith.spec import ends
from pairsmith.tokenizer import Tokenizer, as_tokenizer


@takes(PackArguments)
def pack(options: PackArguments) -> PackManifest:
    """Encode a corpus into token shards in the folder `output`, and return the content of its manifest.json.

    >>> manifest = pairsmith.pack(tok, output="shards", format="megatron", texts=["Hello world", "Hi"])
    >>> manifest["splits"]["train"]["tokens"]
    5

    Each document gets the end-of-text token, where the format's loader expects it. Documents are plain text: a corpus
    that is evidently formatted with special tokens is an error until `special` says what they mean. So is one with many
    unknown tokens, without `unknown="keep"`. After a crash, the same call goes on where the last one stopped.
    """
    output = options.output
    if output is None or urls.is_url(os.fspath(output)):
        raise UsageError("the output must be a folder on this machine")
    resources = options.part(Resources)
    size = _shard_size(options.format, options.shard_size)
    eos_position = options.eos_position or formats.FORMATS[options.format].eos_position
    tok = as_tokenizer(options.tokenizer)
    job = tok.engine.corpus_job(options.template, options.special, options.unknown)
    corpus = Corpus.found(options.files, options.texts, options.part(ReadOptions))
    settings = PackSettings(
        tokenizer_sha256=hashlib.sha256(tokenizer_json.write(tok.spec)["tokenizer.json"]).hexdigest(),
        vocab_size=tok.vocab_size,
        format=options.format,
        dtype=formats.choose_dtype(options.format, options.dtype, tok.vocab_size),
        shard_size=size,
        eos_id=None if eos_position == "none" else _eos_id(tok, options.eos_token),
        eos_position=eos_position,
        template=options.template,
        special=job.special,
        unknown=options.unknown,
        val_ratio=options.val_ratio,
        seed=options.seed % 2**64,
        reading=corpus.options,
    )
    job = _completed(job, tok, settings)
    folder = ShardFolder(Path(output), plan_of(settings, corpus, job.watched), options.force)
    with folder.claimed():
        manifest = folder.completed_before() or _run(tok, corpus, job, resources, folder)
    return msgspec.to_builtins(manifest)


def _shard_size(format_: str, given: float | str | None) -> int | None:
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
