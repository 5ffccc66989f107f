"""Generated tokenizers give the ids of `tokenizers` 0.23.3, by every way in."""

import pytest
from generated import Case, UnigramCase, WordLevelCase, WordPieceCase, ours, outcome
from support import Floor, seeds

from pairsmith.encoding.engine import Engine

each_algorithm = pytest.mark.parametrize("kind", [Case, UnigramCase, WordPieceCase, WordLevelCase])


def expected(case, floor, **options):
    """Each text that `tokenizers` can encode, with its ids. A text counts as tested if it has a token."""
    results = {text: outcome(case.theirs.encode, text, **options) for text in floor.count(set(case.texts()))}
    floor.tested += sum(bool(result and result.ids) for result in results.values())
    return {text: results[text].ids for text in sorted(results) if results[text] is not None}


@each_algorithm
def test_ids(kind):
    with Floor(0.85) as floor:
        for seed in seeds(60 if kind is WordLevelCase else 300):
            case = kind.comparable(seed)
            tok, wanted = ours(case.document), expected(case, floor)
            for text, ids in wanted.items():
                assert tok.encode(text, unknown="drop") == ids, (seed, text)
            assert tok.encode_batch(map(str.encode, wanted), unknown="drop").tolist() == list(wanted.values()), seed
            assert [tok.count(text, unknown="drop") for text in wanted] == list(map(len, wanted.values())), seed


@each_algorithm
def test_ids_with_special_tokens_as_text_and_no_template(kind):
    with Floor(0.8) as floor:
        for seed in seeds(100):
            case = kind.comparable(f"text {seed}")
            case.theirs.encode_special_tokens = True
            tok = ours(case.document)
            controls = set(tok.engine.controls.values())
            unflagged = controls - set(tok.special_tokens.values())
            for text, ids in expected(case, floor, add_special_tokens=False).items():
                plain = tok.encode(text, False, "text", "drop")
                if not controls & set(ids):
                    assert plain == ids, (seed, text)
                elif kind is Case and not unflagged & set(ids):
                    # Their merges spell a special token. The ids around it are the same.
                    remaining = iter(plain)
                    assert all(id_ in remaining for id_ in ids if id_ not in controls), (seed, text)
                else:
                    floor.tested -= 1


@each_algorithm
def test_ids_with_offsets_and_with_caches_that_keep_filling_up(kind):
    with Floor(0.8) as floor:
        for seed in seeds(60):
            case = kind.comparable(f"caches {seed}")
            engine = Engine(ours(case.document).spec, cache_bytes=4096)
            wanted = expected(case, floor, add_special_tokens=False)
            job = engine.job(False, "match", "drop")
            assert engine.encode([*wanted] * 3, job).batch().tolist() == [*wanted.values()] * 3, seed
            located = engine.locate(list(wanted), job)[0]["id"].tolist()
            assert located == [id_ for ids in wanted.values() for id_ in ids], seed
