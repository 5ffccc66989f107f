import itertools
import json
import random

import pytest
import tokenizers
from documents import BYTE_LEVEL, added, write
from support import SUITE, Floor, seeds

import pairsmith
from pairsmith.spec.alphabet import SYMBOLS, fallback_token

pytestmark = pytest.mark.filterwarnings("ignore::pairsmith.PairsmithWarning")

ON_PURPOSE = {"unknown-token", "normalizer", "removed-text", "prefix-space"}
METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
LETTERS = {"<unk>": 0.0, "▁": -2.0, "a": -3.0, "b": -3.0}


def unigram(scores=LETTERS, model=None, **parts):
    entries = list(scores.items() if isinstance(scores, dict) else scores)
    settings = {"type": "Unigram", "unk_id": 0, "vocab": entries} | (model or {})
    return {"version": "1.0", "pre_tokenizer": METASPACE, "decoder": METASPACE, "model": settings} | parts


def unusual(findings):
    return {finding.code: finding for finding in findings if finding.code not in ON_PURPOSE}


@pytest.fixture
def checked(tmp_path):
    """The report, and the given and the repaired file in `tokenizers`."""

    def check(content):
        given = write(tmp_path / "given.json", content)
        report = pairsmith.check(given, fix=True, output=tmp_path / "fixed", force=True)
        paths = given, tmp_path / "fixed/tokenizer.json"
        return report, *(tokenizers.Tokenizer.from_file(str(path)) for path in paths)

    return check


def test_a_sound_model_has_no_finding_and_no_repair(checked):
    report, given, fixed = checked(unigram())
    assert (unusual(report.findings), report.repair.changes) == ({}, [])
    assert json.loads(given.to_str())["model"] == json.loads(fixed.to_str())["model"]


@pytest.mark.parametrize(
    ("more", "code", "tokens"),
    [
        ({"ab": -6.5, "ba": -6.0}, "unreachable-tokens", ["ab"]),
        ({"a▁b": -1.0}, "split-tokens", ["a▁b"]),
        ({"ab": 0.5}, "positive-scores", ["ab"]),
        ({"aé": -4.0}, "missing-characters", ["é"]),
    ],
)
def test_one_fault_gives_one_finding(more, code, tokens, checked):
    found = unusual(checked(unigram(LETTERS | more))[0].findings)
    assert {code: list(finding.tokens) for code, finding in found.items()} == {code: tokens}


def test_unreachable_tokens_are_just_those_that_no_text_gives(checked):
    texts = ["".join(letters) for size in range(1, 7) for letters in itertools.product("ab", repeat=size)]
    with Floor(0.8) as floor:
        for seed in floor.count(seeds(20)):
            rng = random.Random(seed)
            scores = LETTERS | {text: -float(rng.randint(2, 12)) for text in rng.sample(texts[:30], 12)}
            report, given, _ = checked(unigram(scores))
            made = {token for row in given.encode_batch(texts) for token in row.tokens}
            finding = unusual(report.findings).get("unreachable-tokens")
            assert set(finding.tokens if finding else ()) == scores.keys() - made - {"<unk>"}, seed
            floor.tested += finding is not None


def test_the_names_of_bytes_become_text_in_tokenizers_too(checked):
    characters = dict.fromkeys("<>x0123456789ABCDEF", -9.0)
    scores = LETTERS | characters | {"ab": -4.0} | {fallback_token(byte): 0.0 for byte in range(256)}
    report, given, fixed = checked(unigram(scores, {"byte_fallback": True}))
    assert len(unusual(report.findings)["byte-names"].ids) == 256
    assert "byte-names" not in unusual(report.repair.remaining)
    text = "ab <0x41> é"
    assert given.decode(given.encode(text).ids) != fixed.decode(fixed.encode(text).ids) == text
    assert report.repair.tokenizer.encode(text) == fixed.encode(text).ids
    assert fixed.encode(SUITE["en"]).ids == given.encode(SUITE["en"]).ids


def test_an_appended_byte_takes_no_text_from_longer_tokens(checked):
    scores = dict.fromkeys(SYMBOLS.replace("q", ""), -9.0) | {"qu": -9.0, "u": -1.0}
    report, given, fixed = checked(unigram(scores, {"unk_id": None}, pre_tokenizer=BYTE_LEVEL, decoder=BYTE_LEVEL))
    assert [finding.code for finding in report.errors] == ["missing-bytes"] and report.repair.ok
    assert fixed.encode("qu q").tokens == ["qu", "Ġ", "q"]
    assert given.get_vocab().items() <= fixed.get_vocab().items()


def test_an_unknown_token_is_appended(checked):
    report, _, fixed = checked(unigram({"▁": -1.0, "a": -2.0}, {"unk_id": None}))
    assert [finding.code for finding in report.errors] == ["no-unknown-token"] and report.repair.ok
    assert fixed.encode("a?").ids == [0, 1, 2]


def test_tokens_that_lost_their_text_get_names_and_keep_their_ids(checked):
    entries = [("", 0.0), ("", 0.0), ("", 0.0), ("▁", -1.0), ("a", -2.0)]
    report, given, fixed = checked(unigram(entries, {"unk_id": 1}, added_tokens=[added(5, "<mask>")]))
    assert [finding.code for finding in report.errors] == ["empty-tokens"] and report.repair.ok
    text = "a?<mask>"
    assert given.encode(text).ids == fixed.encode(text).ids == report.repair.tokenizer.encode(text) == [3, 4, 1, 5]


@pytest.mark.parametrize("name", ["t5", "xlm-r"])
def test_published_models_have_no_error(name, loaded):
    assert pairsmith.check(loaded(name)).errors == []
