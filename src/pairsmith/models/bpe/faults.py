"""Whether the merges fit the vocabulary: missing parts, repeats, and tokens that no text can give."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from pairsmith.checks import coverage
from pairsmith.checks.findings import Finding, fix_option
from pairsmith.errors import TokenizerFileError
from pairsmith.spec import alphabet
from pairsmith.spec.models import BPE
from pairsmith.spec.spec import Spec
from pairsmith.splitting.pipeline import Pipeline
from pairsmith.tokenizer import Tokenizer
from pairsmith.wording import counted, some


def without_broken_merges(spec: Spec) -> tuple[Spec, dict[int, str]]:
    """A spec that can run, and the token that each merge left out of it lacks, by rank."""
    try:
        spec.merge_ids  # noqa: B018
        return spec, {}
    except TokenizerFileError:
        model = spec.bpe
    broken = {
        rank: token
        for rank, (left, right) in enumerate(model.merges)
        for token in (model.joined(left, right), right, left)
        if token not in model.vocab
    }
    sound = [merge for rank, merge in enumerate(model.merges) if rank not in broken]
    return replace(spec, model=replace(model, merges=sound)), broken


def effective_merges(model: BPE) -> list[tuple[str, str]]:
    """Of a pair that is listed twice, the later rank counts."""
    return list(dict.fromkeys(reversed(model.merges)))[::-1]


def unmerged(model: BPE) -> dict[str, int]:
    """Each token that the merges do not make of its own text, with the number of tokens that they make instead.

    The merges then make it in no text: where a token comes out, no merge crossed its edges, so its inside was merged
    just as it is alone. With a subword prefix or word suffix, only tokens that no merge names are found.
    """
    prefix, suffix = model.continuing_subword_prefix or "", model.end_of_word_suffix or ""
    if prefix or suffix:
        made = {model.joined(left, right) for left, right in model.merges}
        return {t: 0 for t in model.vocab if t not in made and len(t.removeprefix(prefix).removesuffix(suffix)) > 1}
    bare = Tokenizer(Spec(model=BPE(vocab=model.vocab, merges=model.merges)))
    tokens = list(model.vocab)
    batch = bare.encode_batch(tokens, unknown="drop")
    lengths, first = batch.lengths, np.pad(batch.ids, (0, 1))[batch.bounds[:-1]]
    whole = (lengths == 1) & (first == np.fromiter(model.vocab.values(), np.int64, len(tokens)))
    return {tokens[at]: int(lengths[at]) for at in np.flatnonzero(~whole)}


def _always_split(spec: Spec) -> list[str]:
    """Tokens with two neighbouring bytes between which the pre-tokenizer cuts in every text."""
    if spec.model.continuing_subword_prefix or spec.model.end_of_word_suffix:
        return []
    tokens = list(spec.model.vocab)
    spellings = [spelling or b"" for spelling in spec.spellings()]
    data = np.frombuffer(b"".join(spellings), np.uint8)
    owner = np.repeat(np.arange(len(tokens)), list(map(len, spellings)))
    cut = Pipeline(spec).cuts.between[data[:-1], data[1:]] & (owner[:-1] == owner[1:])
    return [tokens[at] for at in np.unique(owner[1:][cut])]


def broken_findings(spec: Spec, broken: dict[int, str]) -> Iterator[Finding]:
    if broken:
        needs = (f"merge {rank} {spec.bpe.merges[rank]} needs {token!r}" for rank, token in broken.items())
        yield Finding(
            "error",
            "broken-merges",
            f"The vocabulary lacks a part or the result of {counted(len(broken), 'merge')}: {some(needs, 3)}.",
            "No reader loads the file.",
            f"Find the vocabulary that these merges belong to. Failing that, {fix_option()} leaves them out.",
            tokens=list(dict.fromkeys(broken.values())),
        )


def findings(spec: Spec) -> Iterator[Finding]:
    """The spec must be able to run."""
    model = spec.bpe
    if len(set(model.merges)) < len(model.merges):
        repeated = [merge for merge, count in Counter(model.merges).items() if count > 1]
        yield Finding(
            "warning",
            "duplicate-merges",
            f"Merges are listed twice: {some(repeated)}.",
            "The later rank counts in `tokenizers` and pairsmith, the earlier one in llama.cpp.",
            f"{fix_option()} keeps the later one.",
        )
    reached_otherwise = {"", model.unk_token, *(token.content for token in spec.added)}
    reached_otherwise.update(map(alphabet.fallback_token, range(256)) if model.byte_fallback else ())
    reached_otherwise.update(text for text, _ in coverage.rewritten_symbols(spec).values())
    reasons = {
        "unreachable-tokens": ([] if model.ignore_merges else unmerged(model), "The merges never make"),
        "split-tokens": (_always_split(spec), "The pre-tokenizer always cuts inside"),
    }
    for code, (candidates, cause) in reasons.items():
        if tokens := sorted(set(candidates) - reached_otherwise, key=model.vocab.__getitem__):
            reached_otherwise.update(tokens)
            yield Finding(
                "warning",
                code,
                f"{cause} {counted(len(tokens), 'token')}: {some(f'{t!r} ({model.vocab[t]})' for t in tokens)}.",
                "No text gives these ids, so a model learns nothing about them. Encoders that take the longest match "
                "or look pieces up whole may give them.",
                "None, if they are reserved. Otherwise `pairsmith prune` removes them, which changes ids.",
                [model.vocab[token] for token in tokens],
                tokens,
            )
