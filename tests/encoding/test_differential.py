"""Generated tokenizers give the ids of `tokenizers` 0.23.3, by every way in."""

import pytest
from generated import Case, ours, outcome, seeds

from pairsmith.encoding.engine import Engine


def expected(case, **options):
    """Each text that `tokenizers` can encode, with its ids."""
    results = {text: outcome(case.theirs.encode, text, **options) for text in case.texts()}
    return {text: result.ids for text, result in results.items() if result is not None}


@pytest.mark.parametrize("seed", seeds(300))
def test_ids(seed):
    case = Case.comparable(seed)
    tok, wanted = ours(case.document), expected(case)
    for text, ids in wanted.items():
        assert tok.encode(text, unknown="drop") == ids, text
    assert tok.encode_batch(map(str.encode, wanted), unknown="drop").tolist() == list(wanted.values())
    assert [tok.count(text, unknown="drop") for text in wanted] == list(map(len, wanted.values()))


@pytest.mark.parametrize("seed", seeds(100))
def test_ids_with_special_tokens_as_text_and_no_template(seed):
    case = Case.comparable(f"text {seed}")
    case.theirs.encode_special_tokens = True
    tok = ours(case.document)
    controls = set(tok.engine.controls.values())
    unflagged = controls - set(tok.special_tokens.values())
    for text, ids in expected(case, add_special_tokens=False).items():
        plain = tok.encode(text, False, "text", "drop")
        if not controls & set(ids):
            assert plain == ids, text
        elif not unflagged & set(ids):  # their model spells a special token; the ids around it are the same
            remaining = iter(plain)
            assert all(id_ in remaining for id_ in ids if id_ not in controls), text


@pytest.mark.parametrize("seed", seeds(60))
def test_ids_with_offsets_and_with_caches_that_keep_filling_up(seed):
    case = Case.comparable(f"caches {seed}")
    engine, wanted = Engine(ours(case.document).spec, cache_bytes=4096), expected(case, add_special_tokens=False)
    job = engine.job(False, "match", "drop")
    assert engine.batch(engine.encode_texts([*wanted] * 3, job)).tolist() == [*wanted.values()] * 3
    assert engine.locate(list(wanted), job)[0]["id"].tolist() == [id_ for ids in wanted.values() for id_ in ids]
