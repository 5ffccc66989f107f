"""Generated tokenizers, truncation and padding give the model inputs of `tokenizers` 0.23.3."""

import json

import pytest
from generated import Case, UnigramCase, WordLevelCase, WordPieceCase, ours, outcome
from support import Floor, seeds

from pairsmith.errors import EncodeError
from pairsmith.spec import components as parts

FIELDS = ("ids", "attention_mask", "special_tokens_mask", "word_ids", "type_ids", "offsets", "tokens")


def comparable_fields(spec, lossless, has_unigram_unknown=False):
    """Without those in which docs/differences.md says that we differ for this tokenizer."""
    model, wrong = spec.model, set()
    trims = any(getattr(step, "trim_offsets", False) for step in parts.flatten(spec.post_processor))
    prefixes = any(getattr(step, "add_prefix_space", False) for step in parts.flatten(spec.pre_tokenizer))
    strips = {token.content for token in spec.added if token.lstrip or token.rstrip}
    odd_fallback = model.byte_fallback and (
        spec.byte_level
        or model.continuing_subword_prefix
        or model.end_of_word_suffix
        or sum(token.startswith("<0x") and len(token) == 6 for token in model.vocab) < 256
    )
    changed = spec.normalizer and any(token.normalized for token in spec.added)
    if (
        not lossless
        or odd_fallback
        or (trims and (prefixes or changed or has_unigram_unknown or strips & model.vocab.keys()))
    ):
        wrong.add("offsets")
    if strips or changed or has_unigram_unknown:
        wrong.add("tokens")
    return [field for field in FIELDS if field not in wrong]


def values(row, fields):
    return {field: getattr(row, field) for field in fields}


@pytest.mark.parametrize(("kind", "count"), [(Case, 200), (UnigramCase, 50), (WordPieceCase, 50), (WordLevelCase, 25)])
def test_whole_texts(kind, count):
    with Floor(0.55) as floor:  # the others are refused by `tokenizers`, or have offsets that differ by design
        for seed in seeds(count):
            case = kind.comparable(f"inputs {seed}")
            tok = ours(case.document)
            for text in floor.count(case.texts(15)):
                pair, framed = case.text() if case.chance(0.3) else None, case.chance(0.8)
                if (wanted := outcome(case.theirs.encode, text, pair, add_special_tokens=framed)) is None:
                    continue
                got = tok.model_inputs(text, pair, template=framed, unknown="drop")
                lossless = not tok.encode_batch([text, pair or ""], unknown="drop").lost
                fields = comparable_fields(tok.spec, lossless, kind is UnigramCase and "<unk>" in got.tokens)
                assert values(got, fields) == values(wanted, fields), (seed, text, pair)
                floor.tested += "offsets" in fields


def random_fitting(case):
    """The options of a call, which are also stored in `case.theirs`."""
    rng, options = case.rng, {}
    if case.chance(0.9):
        length, stride = rng.randint(5, 20), rng.choice([0, 0, 1, 2, 3])
        strategy, side = (
            rng.choice(["longest_first"] * 3 + ["only_first", "only_second"]),
            rng.choice(["left", "right"]),
        )
        case.theirs.enable_truncation(length + stride, stride=stride, strategy=strategy, direction=side)
        options |= {"max_length": length + stride, "stride": stride, "truncation": strategy, "truncation_side": side}
    if case.chance(0.6):
        length, multiple, side = rng.choice([None, 12]), rng.choice([None, 1, 8]), rng.choice(["left", "right"])
        pad_id = case.theirs.token_to_id("<unk>")
        case.theirs.enable_padding(
            direction=side, pad_id=pad_id, pad_token="<unk>", length=length, pad_to_multiple_of=multiple
        )
        options |= {
            "padding": length or True,
            "pad_to_multiple_of": multiple,
            "padding_side": side,
            "pad_token": "<unk>",
        }
    return options


def check_truncation_and_padding(seed):
    """Returns whether rows were compared, some of which overflowed."""
    case = Case.comparable(f"fitting {seed}")
    options, framed = random_fitting(case), case.chance(0.8)
    texts = [case.text(30) for _ in range(3)]
    pairs = [case.text(30) for _ in texts] if case.chance() else None
    inputs = texts if pairs is None else list(zip(texts, pairs, strict=True))
    wanted = outcome(case.theirs.encode_batch, inputs, add_special_tokens=framed)
    overflow = []
    for tok, given in ((ours(case.document), options), (ours(json.loads(case.theirs.to_str())), {})):
        try:
            batch = tok.model_inputs_batch(texts, pairs, template=framed, unknown="drop", **given)
        except EncodeError:
            assert wanted is None, seed
            continue
        if wanted is None:  # it panics on some added tokens, and only then may it refuse what we take
            assert any(token.lstrip or token.rstrip for token in tok.spec.added)
            continue
        fields = comparable_fields(tok.spec, not tok.encode_batch(texts + (pairs or []), unknown="drop").lost)
        assert [values(row, fields) for row in batch] == [values(row, fields) for row in wanted], seed
        keywords = {"template": framed, "unknown": "drop", **given}
        for at, text in enumerate(texts):
            [alone] = tok.model_inputs_batch([text], pairs and [pairs[at]], **keywords)
            assert tok.model_inputs(text, pairs and pairs[at], **keywords).to_dict() == alone.to_dict(), seed
        fields.remove("type_ids")
        overflow = [[values(extra, fields) for extra in row.overflowing] for row in wanted]
        assert [[values(extra, fields) for extra in row.overflowing] for row in batch] == overflow, seed
        assert [values(extra, fields) for extra in batch.overflowing] == [extra for row in overflow for extra in row]
    return any(overflow)


def test_truncation_and_padding():
    with Floor(0.4) as floor:
        for seed in floor.count(seeds(300)):
            floor.tested += check_truncation_and_padding(seed)
