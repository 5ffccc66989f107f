"""The nearest tokenizer that tokenizer.json can spell, for one from a SentencePiece model or a GGUF file."""

import msgspec
import numpy as np
from msgspec.structs import asdict, replace

from pairsmith.formats import sentencepiece_style as style
from pairsmith.models.unigram.scoring import scoring_of
from pairsmith.spec import components as parts
from pairsmith.spec.models import BPE, ScoredBPE, Unigram, WordLevel
from pairsmith.spec.scores import FlatScores
from pairsmith.spec.spec import Spec

_NEVER_CHOSEN = -1e5
"""In `tokenizers` every entry of a Unigram model can match. This score leaves it the last choice."""


def nearest(spec: Spec) -> tuple[Spec, list[str]]:
    """That tokenizer, and why it gives other ids for some texts."""
    found: list[str] = []
    spelled = _with_plain_model(spec, found)
    for step in parts.flatten(spec.normalizer):
        if isinstance(step, parts.SentencePieceNormalizer):
            spelled = _with_plain_steps(spelled, step, found)
    if isinstance(decoder := spec.decoder, parts.SentencePieceDecoder):
        spelled = replace(spelled, decoder=style.unmarking(spelled, prefix=decoder.leading_spaces != "keep"))
        if decoder.denormalizer:
            found.append("it decodes without the rules that undo the normalizing")
    return spelled, found


def unspelled(spec: Spec) -> bytes:
    """What the nearest tokenizer may lack of this one, for a checksum."""
    lacking = ("library", "unit", "byte_fallback", "kinds", "unused")
    model = {name: getattr(spec.model, name, None) for name in lacking}
    scores = FlatScores.of(getattr(spec.model, "scores", {})).along(spec.flat_vocab)
    return msgspec.json.encode([spec.normalizer, model], order="deterministic") + scores.tobytes()


def _with_plain_model(spec: Spec, found: list[str]) -> Spec:
    match model := spec.model:
        case ScoredBPE():
            found.append(f"it has merges in place of scores, although {model.obstacle}")
            plain = {name: value for name, value in asdict(model).items() if name in BPE.__struct_fields__}
            return replace(spec, model=BPE(**plain))
        case Unigram(library="sentencepiece" | "llama.cpp"):
            return _with_plain_unigram(spec, model, found)
        case WordLevel(unit="character"):  # which is BPE with no merges
            characters = BPE(
                vocab=model.vocab,
                merges=[],
                unk_token=model.unk_token,
                fuse_unk=True,
                byte_fallback=model.byte_fallback,
            )
            if any(len(text) == 1 and not model.can_match(text) for text in model.kinds):
                found.append("it gives the characters that are marked as unused")
            whole = [text for text, kind in model.kinds.items() if kind == "user_defined"]
            added = (parts.AddedToken(model.vocab[text], text, normalized=True) for text in whole)
            return replace(spec, model=characters, added_tokens=(*spec.added_tokens, *added))
        case WordLevel(unit="word"):
            found.append("it gives an unknown token for each unknown word, and has neither bytes nor unused words")
            words = WordLevel(vocab=model.vocab, unk_token=model.unk_token)
            return replace(spec, model=words, pre_tokenizer=parts.Metaspace(prepend_scheme="never"))
    return spec


def _with_plain_unigram(spec: Spec, model: Unigram, found: list[str]) -> Spec:
    scores = scoring_of(model, spec.flat_vocab).scores
    can_match = ~np.isnan(scores)
    if model.library == "sentencepiece" and not style.has_exact_sums(scores[can_match]):
        found.append(style.OTHER_ROUNDING)
    if any(len(text) == 1 for text in spec.flat_vocab.texts.chosen(np.flatnonzero(~can_match)).decoded()):
        found.append("it gives the characters that are marked as unused")
    flat = FlatScores(spec.flat_vocab.texts, np.where(can_match, scores, _NEVER_CHOSEN))
    return replace(spec, model=replace(model, scores=flat, library="tokenizers", kinds={}))


def _with_plain_steps(spec: Spec, given: parts.SentencePieceNormalizer, found: list[str]) -> Spec:
    """`spec` has the plain model already."""
    steps = [step for step in parts.flatten(spec.normalizer) if step != given]
    if given.charsmap:
        steps.append(parts.Precompiled(given.charsmap))
        found.append("it applies the rules for normalizing to clusters of characters, and to user-defined pieces too")
    elif given.remove_extra_whitespaces and given.escape_whitespaces:  # the usual rules make a space of it
        found.append(style.MARK_IN_A_TEXT)
    has_words = given.escape_whitespaces and not given.whitespace_as_suffix and _can_split_into_words(spec)
    # `tokenizers` normalizes such a token's own text too, and would look for it with a space before it.
    whole = [token for token in spec.added_tokens if token.normalized and not token.special]
    adds_space = given.dummy_prefix != "never"
    if whole and (adds_space or given.remove_extra_whitespaces):
        found.append(f"it treats the spaces around pieces such as {whole[0].content!r} otherwise")

    splits: list[parts.PreTokenizer] = parts.flatten(spec.pre_tokenizer)
    if has_words and given.remove_extra_whitespaces and given.dummy_prefix == "always" and not whole:
        splits = [style.AT_SPACES, parts.Metaspace()]  # as in T5's own file, and quicker than what follows
        return _with_steps(spec, steps, splits)
    if given.remove_extra_whitespaces:
        steps += [parts.Replace(style.RUNS_OF_SPACES, " "), style.SPACES_AT_THE_ENDS]
    if adds_space and given.whitespace_as_suffix:
        if whole:
            spec = _with_tokens_found_first(spec)
        steps.append(parts.Replace(style.AT_THE_END, " "))
    elif given.dummy_prefix == "first" or (adds_space and whole):
        splits.insert(0, parts.Metaspace(given.space, prepend_scheme="first", split=False))
        found.append("it puts no space before a text that starts with one")
    elif adds_space:
        steps.append(parts.Prepend(given.space))
    if given.escape_whitespaces:
        steps.append(style.MARKING)
    if has_words and not splits and isinstance(spec.model, Unigram):  # `tokenizers` then caches each word
        splits = [parts.Metaspace(prepend_scheme="never")]
    return _with_steps(spec, steps, splits)


def _can_split_into_words(spec: Spec) -> bool:
    """Whether a cut before each ▁ changes nothing. A token of its own for ▁ keeps unknown text from fusing there."""
    if isinstance(spec.model, WordLevel):
        return True
    vocab = spec.model.vocab
    return style.MARK in vocab and not any(style.MARK in text[1:] for text in vocab)


def _with_tokens_found_first(spec: Spec) -> Spec:
    return replace(spec, added_tokens=tuple(replace(token, normalized=False) for token in spec.added_tokens))


def _with_steps(spec: Spec, steps: list[parts.Normalizer], splits: list[parts.PreTokenizer]) -> Spec:
    normalizer = parts.NormalizerSequence(tuple(steps)) if len(steps) > 1 else next(iter(steps), None)
    pre_tokenizer = parts.PreTokenizerSequence(tuple(splits)) if len(splits) > 1 else next(iter(splits), None)
    return replace(spec, normalizer=normalizer, pre_tokenizer=pre_tokenizer)
