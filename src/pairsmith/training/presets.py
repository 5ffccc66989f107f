"""From training options to a tokenizer that has everything but its vocabulary."""

import re
from collections.abc import Iterable
from dataclasses import replace

from pairsmith.errors import UsageError
from pairsmith.models.trainable import Outset, untrained_model
from pairsmith.patterns import dialects, well_known
from pairsmith.spec import alphabet, ends
from pairsmith.spec import components as parts
from pairsmith.spec.models import Model
from pairsmith.spec.spec import Spec
from pairsmith.spec.template import surrounding
from pairsmith.training.settings import TrainingOptions

_NORMALIZERS: dict[str, tuple[parts.Normalizer, ...]] = {
    "nfc": (parts.NFC(),),
    "nfd": (parts.NFD(),),
    "nfkc": (parts.NFKC(),),
    "nfkd": (parts.NFKD(),),
    "lowercase": (parts.Lowercase(),),
    "strip-accents": (parts.NFD(), parts.StripAccents()),
}
_DIGIT_GROUPS = r"\p{N}{1,3}"
_ONE_DIGIT = r"\p{N}"
_WITH_SINGLE_DIGITS = {
    pattern.replace(_DIGIT_GROUPS, _ONE_DIGIT) for pattern in well_known.NAMED.values() if pattern != well_known.GPT2
} | well_known.CUT_BY_NEIGHBOURS
"""The presets' patterns in the form that makes a piece of each digit. GPT-2's has no such form."""
_ONLY_IN_TIKTOKEN = re.compile(r"\{\d*,\d*\}\+|\(\?P<|\\p[A-Z]")
"""Syntax that only tiktoken's engine reads as it is meant."""


def pattern_of(options: TrainingOptions) -> str | None:
    """The split pattern as it is stored, or None for a preset that drops spaces."""
    usual = well_known.words_after(options.space) if options.space else well_known.NAMED.get(options.preset)
    pattern = options.pattern or usual
    if pattern is None:
        return None
    if pattern in well_known.NAMED.values():
        return pattern.replace(_DIGIT_GROUPS, _ONE_DIGIT) if options.single_digit else pattern
    if _ONLY_IN_TIKTOKEN.search(pattern):
        return dialects.from_fancy_regex(pattern)
    start, _, end = well_known.LLAMA3.partition(_DIGIT_GROUPS)
    if pattern.startswith(start) and pattern.endswith(end):
        return f"(?:{pattern})"  # or tokenizers 1.0 would take it for the Llama 3 pattern, whatever its digits say
    return pattern


def widened(options: TrainingOptions) -> TrainingOptions:
    """The options of a superword tokenizer itself: a piece is a group of digits, or runs to the next one."""
    if options.superword_pattern:
        return replace(options, pattern=options.superword_pattern)
    narrow = pattern_of(options) or ""
    if narrow == well_known.GPT2 and not options.single_digit:  # there a number takes the space before it
        wide = r" ?\p{N}+|[^\p{N}]*[^\p{N} ]| +(?!\p{N})"
    elif _DIGIT_GROUPS in narrow:
        wide = _DIGIT_GROUPS + r"|[^\p{N}]+"
    else:
        wide = well_known.BETWEEN_DIGITS
    return replace(options, pattern=wide, superword_pattern=wide, single_digit=False)


def skeleton(options: TrainingOptions) -> Spec:
    """The tokenizer before training, whose vocabulary is only the special and added tokens."""
    special = options.all_special_tokens
    ids = {text: id_ for id_, text in enumerate(dict.fromkeys((*special, *options.added_tokens)))}
    if options.byte_level:
        _require_none_is_a_byte(ids)
    if options.space:
        _require_none_is_a_symbol(ids, options.space)
    config: dict[str, str | int] = dict(options.roles)
    truncation = None
    if longest := options.model_max_length or options.truncation:
        config["model_max_length"] = longest
    if options.chat_template is not None:
        from pairsmith.chat.template import template_text

        config["chat_template"] = template_text(options.chat_template)
    if options.truncation:
        truncation = parts.Truncation(max_length=options.truncation)
    model = _model(options, ids)
    return Spec(
        model=model,
        added_tokens=tuple(parts.AddedToken(id_, text, special=text in special) for text, id_ in ids.items()),
        normalizer=_normalizer(options),
        pre_tokenizer=_pre_tokenizer(options),
        post_processor=_post_processor(options, ids),
        decoder=_decoder(options, model),
        truncation=truncation,
        config=config,
    )


def _model(options: TrainingOptions, ids: dict[str, int]) -> Model:
    has_unknown = options.needs_unknown_token or options.alphabet == "seen"
    outset = Outset(
        vocab=ids,
        unk_token=options.roles.get("unk_token") if has_unknown else None,
        byte_fallback=options.byte_fallback,
        drops_spaces=options.drops_spaces,
        dropout=options.bpe_dropout or None,
    )
    return untrained_model(options.algorithm, outset)


def _require_none_is_a_symbol(special_tokens: Iterable[str], space: str) -> None:
    for text in special_tokens:
        if alphabet.fallback_byte(text, any_case=True) is not None:
            raise UsageError(f"{text!r} cannot be a special or added token: with this preset it stands for a byte")
        if space != " " and space in text:
            raise UsageError(
                f"{text!r} cannot be a special or added token: with this preset {space} stands for a space"
            )


def _require_none_is_a_byte(special_tokens: Iterable[str]) -> None:
    """A token such as `a` is harmless, since the byte that it stands for is its own text."""
    for text in special_tokens:
        is_symbol = len(text) == 1 and text in alphabet.SYMBOLS
        if is_symbol and alphabet.to_bytes(text) != text.encode():
            raise UsageError(
                f"{text!r} cannot be a special or added token: in a byte-level vocabulary it stands for a byte"
            )


def _normalizer(options: TrainingOptions) -> parts.Normalizer | None:
    names = options.normalize
    if not names and options.preset == "qwen2":
        names = ("nfc",)
    chain = [normalizer for name in names for normalizer in _NORMALIZERS[name]]
    if options.space and options.prefix_space:
        chain.append(parts.Prepend(options.space))
    if options.space and options.space != " ":
        chain.append(parts.Replace(parts.Pattern(string=" "), options.space))
    if not chain:
        return None
    return chain[0] if len(chain) == 1 else parts.NormalizerSequence(tuple(chain))


def _pre_tokenizer(options: TrainingOptions) -> parts.PreTokenizer:
    pattern = pattern_of(options)
    digits: list[parts.PreTokenizer] = []
    if options.single_digit and pattern not in _WITH_SINGLE_DIGITS:
        digits.append(parts.Digits(individual_digits=True))

    chain: list[parts.PreTokenizer]
    if pattern is None:
        chain = [*digits, parts.BertPreTokenizer() if options.preset == "bert" else parts.Whitespace()]
    elif not options.byte_level:
        chain = [*digits, parts.Split(parts.Pattern(regex=pattern))]
    elif pattern == well_known.GPT2 and not digits:  # ByteLevel has that pattern built in
        chain = [parts.ByteLevel(add_prefix_space=options.prefix_space)]
    else:
        chain = [*digits, *parts.flatten(well_known.byte_level_pre_tokenizer(pattern))]
        if options.prefix_space:  # after a split, ByteLevel's own prefix space would go before every piece
            chain.insert(0, parts.Metaspace(" ", "always", split=False))
    return chain[0] if len(chain) == 1 else parts.PreTokenizerSequence(tuple(chain))


def _post_processor(options: TrainingOptions, ids: dict[str, int]) -> parts.PostProcessor | None:
    def token_for(role: str) -> tuple[str, int]:
        text = options.roles[role]
        if role == "eos_token" and options.chat_template:  # there it ends a turn
            text = ends.usual_end(options.special_tokens) or text
        return text, ids[text]

    before = [token_for("bos_token")] if options.add_bos else []
    after = [token_for("eos_token")] if options.add_eos else []
    if before and after and options.preset == "bert":  # a pair then has one start token, not two
        return parts.BertProcessing(sep=after[0], cls=before[0])
    return surrounding(before, after) if before or after else None


def _decoder(options: TrainingOptions, model: Model) -> parts.Decoder | None:
    if options.byte_level:
        return parts.ByteLevel()
    if options.space:
        return _decoder_of_characters(options, options.space)
    if model.continuing_subword_prefix:  # its cleanup would rewrite "do not" as "don't"
        return parts.WordPieceDecoder(model.continuing_subword_prefix, cleanup=False)
    if options.pattern:  # it keeps the spaces in the pieces, so none must be put between tokens
        return parts.Fuse()
    return None


def _decoder_of_characters(options: TrainingOptions, space: str) -> parts.Decoder:
    chain: list[parts.Decoder] = []
    if space != " ":
        chain.append(parts.Replace(parts.Pattern(string=space), " "))
    if options.byte_fallback:
        chain.append(parts.ByteFallback())
    chain.append(parts.Fuse())
    if options.prefix_space:
        chain.append(parts.StripDecoder(" ", start=1))
    return parts.DecoderSequence(tuple(chain))
