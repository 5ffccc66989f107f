"""Each algorithm's plain reference, its kernel and `tokenizers` cut a piece into the same tokens."""

import pytest
from generated import Case, UnigramCase, WordPieceCase, ours, outcome
from support import SUITE, Floor, seeds

from pairsmith.encoding.pieces import PieceEncoder
from pairsmith.models.table import algorithm_of
from pairsmith.spec import alphabet


def by_reference(algorithm, piece):
    spec = algorithm.spec
    spelled = alphabet.to_symbols(piece) if spec.byte_level else piece.decode()
    return [spec.model.vocab[token] for token in algorithm.reference(spelled)]


@pytest.mark.parametrize("kind", [Case, UnigramCase, WordPieceCase])
def test_generated_models(kind):
    with Floor(0.4) as floor:  # the others are one token, or `tokenizers` refuses them
        for seed in seeds(150):
            case = kind.comparable(f"reference {seed}")
            spec = ours(case.document).spec
            pieces = [piece for _ in range(20) if (piece := case.text(8).encode())]
            for piece, ids in floor.count(zip(pieces, PieceEncoder(spec).encode(pieces).tolist(), strict=True)):
                assert ids == by_reference(algorithm_of(spec), piece), (seed, piece)
                spelled = alphabet.to_symbols(piece) if spec.byte_level else piece.decode()
                theirs = outcome(case.theirs.model.tokenize, spelled)
                if theirs is not None and len(ids) > 1:
                    assert ids == [token.id for token in theirs], (seed, piece)
                    floor.tested += 1


@pytest.mark.parametrize("name", ["gpt2", "mistral", "bert-multilingual", "xlm-r"])
def test_real_models(name, loaded):
    tok = loaded(name)
    text = " ".join(SUITE[language][:16] for language in ("en", "de", "hi", "zh"))
    pieces = [piece.data for piece in tok.engine.pipeline.pieces(text)]
    algorithm = algorithm_of(tok.spec)
    assert tok.encode(text, template=False) == [id_ for piece in pieces for id_ in by_reference(algorithm, piece)]
