"""Random charsmaps, which sentencepiece itself compiles, and its models around them."""

import base64
import functools

import sentencepiece
from sentencepiece import sentencepiece_model_pb2 as schema

from pairsmith.spec import components as parts

TRICKY = [
    *"aeA<=b1    \t\n\r\x00\x01\x1e\x7f▁éêﬁ™²½¨…\u00a0\u0085\u3000\u200b\u200d\ufeff\ufffd\ufe0f",
    *"\u0301\u0302\u0323\u0338\u0340\u0344\u0600\u093c\u09c7\u09be\u0915\u094d\u1100\u1161\u11a8가ｶﾞか\u3099↔👩🇩中",
    "\r\n",
]
"""What the usual maps change, and what forms grapheme clusters."""
sentencepiece.set_min_log_level(2)
Piece = schema.ModelProto.SentencePiece


def _compiled(**source):
    spec = schema.NormalizerSpec.FromString(
        sentencepiece.SentencePieceNormalizer(**source).serialized_normalizer_spec()
    )
    return spec.precompiled_charsmap


@functools.cache
def named_charsmap(name):
    return _compiled(rule_name=name)


def random_charsmap(rng, bits):
    """Rules about these bits of text, or one of sentencepiece's own maps."""
    if rng.random() < 0.4:
        return named_charsmap(rng.choice(["nmt_nfkc", "nmt_nfkc", "nfkc", "nmt_nfkc_cf"]))
    bits = [bit for bit in bits if bit and "\0" not in bit]
    keys = {"".join(rng.choices(bits, k=rng.choice([1, 1, 1, 2, 3]))) for _ in range(rng.randint(1, 6))}
    rules = [(key, "".join(rng.choices([*bits, " "], k=rng.choice([0, 1, 1, 1, 2, 4])))) for key in sorted(keys)]
    return _compiled(norm_map=[*(rule for rule in rules if rule[0] != rule[1]), ("\x02", "x")])


def precompiled(charsmap):
    return {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(charsmap).decode()}


def random_normalizer(rng, bits):
    """A SentencePieceNormalizer."""
    pieces = ("".join(rng.choices(bits, k=rng.randint(1, 3))) for _ in range(rng.choice([0, 0, 1, 3])))
    return parts.SentencePieceNormalizer(
        charsmap=random_charsmap(rng, bits) if rng.random() < 0.7 else b"",
        user_defined=tuple(sorted({piece for piece in pieces if piece and "\0" not in piece})),
        remove_extra_whitespaces=rng.random() < 0.6,
        dummy_prefix=rng.choice(["always", "always", "never"]),
        whitespace_as_suffix=rng.random() < 0.2,
        escape_whitespaces=rng.random() < 0.8,
    )


def write_normalizer(spec, part):
    """Fill a NormalizerSpec."""
    spec.precompiled_charsmap = part.charsmap
    spec.add_dummy_prefix = part.dummy_prefix == "always"
    spec.remove_extra_whitespaces = part.remove_extra_whitespaces
    spec.escape_whitespaces = part.escape_whitespaces


def model_proto(normalizer, pieces, model_type="UNIGRAM"):
    """`pieces` has the type of each text. The unknown piece comes first, and the user-defined ones last."""
    model = schema.ModelProto()
    model.trainer_spec.model_type = schema.TrainerSpec.ModelType.Value(model_type)
    model.trainer_spec.treat_whitespace_as_suffix = normalizer.whitespace_as_suffix
    model.trainer_spec.byte_fallback = "BYTE" in pieces.values()
    write_normalizer(model.normalizer_spec, normalizer)
    for text, kind in ({"<unk>": "UNKNOWN"} | pieces | dict.fromkeys(normalizer.user_defined, "USER_DEFINED")).items():
        model.pieces.add(piece=text, type=Piece.Type.Value(kind))
    return model


def processor(model):
    return sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString())
