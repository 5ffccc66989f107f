"""From training options to a tokenizer that has everything but its vocabulary."""

import re

from msgspec.structs import replace

from pairsmith.errors import UsageError
from pairsmith.models.table import untrained_model
from pairsmith.patterns import dialects, well_known
from pairsmith.spec import alphabet
from pairsmith.spec import components as parts
from pairsmith.spec.spec import Spec
from pairsmith.spec.template import surrounding
from pairsmith.training.options import TrainingOptions

_NORMALIZERS: dict[str, tuple[parts.Normalizer, ...]] = {
    "nfc": (parts.NFC(),),
    "nfd": (parts.NFD(),),
    "nfkc": (parts.NFKC(),),
    "nfkd": (parts.NFKD(),),
    "lowercase": (parts.Lowercase(),),
    "strip-accents": (parts.NFD(), parts.StripAccents()),
}
_DIGIT_GROUPS = r"\p{N}{1,3}"


def pattern_of(options: TrainingOptions) -> str | None:
    """The split pattern as it is stored; None for the Whitespace pre-tokenizer."""
    pattern = options.pattern or well_known.NAMED.get(options.preset)
    if pattern is None or pattern in well_known.NAMED.values():
        return pattern and (pattern.replace(_DIGIT_GROUPS, r"\p{N}") if options.single_digit else pattern)
    if re.search(r"\{\d*,\d*\}\+|\(\?P<|\\p[A-Z]", pattern):  # only tiktoken's engine reads these as they are meant
        return dialects.from_fancy_regex(pattern)
    start, _, end = well_known.LLAMA3.partition(_DIGIT_GROUPS)
    # tokenizers 1.0 would take this for the Llama 3 pattern, whatever its digits say.
    return f"(?:{pattern})" if pattern.startswith(start) and pattern.endswith(end) else pattern


def widened(options: TrainingOptions) -> TrainingOptions:
    """The options of a superword tokenizer itself: a piece is a group of digits, or runs to the next one."""
    if options.superword_pattern:
        return replace(options, pattern=options.superword_pattern)
    narrow = pattern_of(options) or ""
    wide = (_DIGIT_GROUPS if _DIGIT_GROUPS in narrow else r"\p{N}") + r"|[^\p{N}]+"
    if narrow == well_known.GPT2 and not options.single_digit:  # there a number takes the space before it
        wide = r" ?\p{N}+|[^\p{N}]*[^\p{N} ]| +(?!\p{N})"
    return replace(options, pattern=wide, superword_pattern=wide, single_digit=False)


def skeleton(options: TrainingOptions) -> Spec:
    """Its vocabulary is the special tokens."""
    ids = {text: id_ for id_, text in enumerate(options.all_special_tokens)}
    for text in ids.keys() & {*alphabet.SYMBOLS} if options.byte_level else ():
        if alphabet.to_bytes(text) != text.encode():
            raise UsageError(f"{text!r} cannot be a special token: in a byte-level vocabulary it stands for a byte")
    roles = options.roles
    before, after = (
        [(roles[role], ids[roles[role]])] if wanted else []
        for role, wanted in (("bos_token", options.add_bos), ("eos_token", options.add_eos))
    )
    names = options.normalize or (("nfc",) if options.preset == "qwen2" else ())
    normalizers = tuple(normalizer for name in names for normalizer in _NORMALIZERS[name])
    can_meet_unknown = not options.byte_level or options.alphabet == "seen"
    unk_token = roles.get("unk_token") if can_meet_unknown else None
    return Spec(
        model=untrained_model(ids, unk_token=unk_token, dropout=options.bpe_dropout or None),
        added_tokens=tuple(parts.AddedToken(id_, text, special=True) for text, id_ in ids.items()),
        normalizer=parts.NormalizerSequence(normalizers) if len(normalizers) > 1 else next(iter(normalizers), None),
        pre_tokenizer=_pre_tokenizer(options),
        post_processor=surrounding(before, after) if before or after else None,
        decoder=parts.ByteLevel() if options.byte_level else parts.Fuse() if options.pattern else None,
        truncation=parts.Truncation(max_length=options.truncation) if options.truncation else None,
        config=roles | ({"model_max_length": options.truncation} if options.truncation else {}),
    )


def _pre_tokenizer(options: TrainingOptions) -> parts.PreTokenizer:
    pattern = pattern_of(options)
    has_single_digits = pattern in {p.replace(_DIGIT_GROUPS, r"\p{N}") for p in well_known.NAMED.values()} - {
        well_known.GPT2
    }
    chain: list[parts.PreTokenizer] = [parts.Digits(True)] if options.single_digit and not has_single_digits else []
    if pattern is None or not options.byte_level:
        chain.append(parts.Split(parts.Pattern(regex=pattern)) if pattern else parts.Whitespace())
    elif pattern == well_known.GPT2 and not chain:
        chain.append(parts.ByteLevel(add_prefix_space=options.prefix_space))
    else:
        # After a split, ByteLevel's own prefix space would go before every piece.
        prefix = [parts.Metaspace(" ", "always", split=False)] if options.prefix_space else []
        chain = [*prefix, *chain, *parts.flatten(well_known.byte_level_pre_tokenizer(pattern))]
    return chain[0] if len(chain) == 1 else parts.PreTokenizerSequence(tuple(chain))
