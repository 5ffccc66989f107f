"""Random SentencePiece models of every kind, with the traps that real ones seldom have."""

import warnings

from charsmaps import Piece, model_proto, random_normalizer
from msgspec.structs import replace

import pairsmith

BITS = [*"aaabbc  d▁é中\n", "ﬁ", "<s>"]
KINDS = ("UNIGRAM", "BPE", "WORD", "CHAR")
BYTES = {f"<0x{byte:02X}>": "BYTE" for byte in range(256)}


def random_texts(rng, count=25):
    return ["", " ", *("".join(rng.choices(BITS, k=rng.choice([2, 5, 12, 40]))) for _ in range(count))]


def random_model(rng, kind, *, traps=True, **settings):
    """Without `traps`, every character is a piece, none is unused, and no two scores are the same."""
    normalizer = replace(random_normalizer(rng, [bit for bit in BITS if bit != "<s>"]), **settings)
    letters = [*"abcé中\n", normalizer.space]
    made = list(letters)
    for _ in range(rng.randint(0, 50)):
        made.append("".join(rng.choices(made if rng.random() < 0.7 else letters, k=2))[:6])
    pieces = dict.fromkeys(made, "NORMAL")
    if traps and rng.random() < 0.3:
        del pieces[rng.choice(letters)]
    if traps and rng.random() < 0.4:
        pieces |= {text: rng.choice(["UNUSED", "UNUSED", "CONTROL"]) for text in pieces if rng.random() < 0.2}
    pieces = {"<s>": "CONTROL", "</s>": "CONTROL"} | (BYTES if rng.random() < 0.5 else {}) | pieces
    model = model_proto(normalizer, pieces, kind)
    has_ties = traps and rng.random() < 0.4
    for piece, rank in zip(model.pieces, rng.sample(range(1, 1000), len(model.pieces)), strict=True):
        if piece.type in (Piece.NORMAL, Piece.UNUSED):
            piece.score = -(rank % 4 if has_ties else rank / 70)
    return model


def loaded_from(model, path):
    path.write_bytes(model.SerializeToString())
    with warnings.catch_warnings(action="error"):
        return pairsmith.load(path)


def warnings_of(function, *arguments, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        function(*arguments, **options)
    return " ".join(str(each.message) for each in caught)
