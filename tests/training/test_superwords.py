import json
import random
import re
from concurrent.futures import ThreadPoolExecutor

import outside
import pytest
import tokenizers
from support import SUITE, ids_in_tokenizers_1, random_text

import pairsmith
from pairsmith.errors import UsageError

pytestmark = pytest.mark.filterwarnings("ignore:the vocabulary came out short", "ignore:.*llama.cpp")

TEXTS = [*SUITE.values(), *["one of the best of the best, in 2024 and in 1999.\n"] * 40]


def trained(**options):
    return pairsmith.train(texts=TEXTS, **{"vocab_size": 3000, "superwords": True} | options)


def spelled(tok):
    return [tok.decode_bytes([id_]) for id_ in range(tok.vocab_size)]


def test_ordinary_merges_come_first_and_then_tokens_span_words():
    tok, plain = trained(superword_start=0.5), pairsmith.train(texts=TEXTS, vocab_size=1500)
    assert spelled(tok)[:1500] == spelled(plain)
    assert tok.vocab_size == 3000
    assert any(b"of the" in token for token in spelled(tok)[1500:])
    assert tok.count(TEXTS[-1]) < pairsmith.train(texts=TEXTS, vocab_size=3000).count(TEXTS[-1])


def test_each_superword_is_the_most_frequent_pair_in_what_tokenizers_makes_of_the_text(tmp_path):
    tok = trained(vocab_size=630, superword_start=600 / 630, superword_max_words=99, max_token_length=None)
    tok.save(tmp_path)
    document = json.loads((tmp_path / "tokenizer.json").read_bytes())
    merges = document["model"]["merges"]
    for rank in range(len(merges) - 30, len(merges)):
        document["model"]["merges"] = merges[:rank]
        before, counts = tokenizers.Tokenizer.from_str(json.dumps(document)), {}
        for row in before.encode_batch(TEXTS):
            tokens, words = row.tokens, row.word_ids
            for at in range(len(tokens) - 1):
                if words[at] == words[at + 1]:
                    pair = f"{tokens[at]} {tokens[at + 1]}"
                    counts[pair] = counts.get(pair, 0) + 1
        assert counts[merges[rank]] == max(counts.values())


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_words_per_token_are_capped(limit):
    assert max(len(token.split()) for token in spelled(trained(superword_max_words=limit))) == limit


@pytest.mark.parametrize(
    "options",
    [
        *({"preset": preset} for preset in ("multilingual", "llama3", "gpt2", "cl100k", "o200k", "qwen2")),
        {"preset": "gpt2", "single_digit": True},
        {"preset": "llama3", "single_digit": True, "prefix_space": True},
    ],
    ids=str,
)
def test_digits_keep_their_grouping_and_both_libraries_give_our_ids(options, tmp_path, fetch):
    tok, plain = trained(output=tmp_path, report=False, **options), trained(superwords=False, **options)
    rng = random.Random(0)
    texts = [*TEXTS[:24], "a 12345   678,9\n 10", *(random_text(rng) for _ in range(200))]
    for text in texts:
        numbers = [[piece for piece in each.pieces(text) if re.search(r"\d", piece)] for each in (tok, plain)]
        assert numbers[0] == numbers[1]
    ours, path = tok.encode_batch(texts).tolist(), tmp_path / "tokenizer.json"
    assert ours == [row.ids for row in tokenizers.Tokenizer.from_file(str(path)).encode_batch(texts)]
    assert ours == ids_in_tokenizers_1(fetch(outside.tokenizers_1), path, texts)


def test_the_second_stage_reads_a_seeded_sample_whatever_the_order_and_threads(tmp_path):
    lines = [line for text in SUITE.values() for line in text.splitlines()]
    options = {"vocab_size": 2000, "superwords": True, "superword_sample_mb": 0.03}
    tok = pairsmith.train(texts=lines, output=tmp_path, **options)
    assert 20_000 < json.loads((tmp_path / "report.json").read_bytes())["notes"]["superwords"]["sample_bytes"] < 40_000
    assert tok.vocab == pairsmith.train(texts=lines[::-1], threads=1, **options).vocab
    assert tok.vocab != pairsmith.train(texts=lines, seed=1, **options).vocab
    assert tok.vocab == pairsmith.train(texts=lines, config=tmp_path / "report.json").vocab


def test_a_pattern_of_ones_own():
    tok = trained(pattern=r" ?\S+|\s", superword_pattern=r"[^\n]+|\n")
    assert tok.pieces("a b\nc") == ["a b", "\n", "c"]


def test_an_iterator_is_refused_unread():
    texts = iter(TEXTS)
    with pytest.raises(UsageError, match="reads the corpus twice"):
        pairsmith.train(texts=texts, superwords=True)
    assert next(texts) == TEXTS[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--superwords"], "reads the corpus twice"),
        (["--superwords", "--preset", "whitespace"], "drops spaces"),
        (["--superwords", "--pattern", r"\S+"], "--superword-pattern"),
        (["--superwords", "--sweep", "500"], "cannot be combined"),
        (["--superwords", "--superword-start", "80"], "between 0 and 1"),
        (["--superword-max-words", "3"], "without --superwords"),
    ],
)
def test_what_cannot_be_combined_says_so(cli, tmp_path, arguments, message):
    result = cli("train", "-", "-o", tmp_path / "out", *arguments, stdin=b"text")
    assert result.status == 2 and message in result.err
    assert not (tmp_path / "out").exists()


def test_a_tally_and_too_low_a_memory_limit_are_refused(tmp_path):
    pairsmith.tally(texts=TEXTS, output=tmp_path / "counts.tally")
    with pytest.raises(UsageError, match="needs the text itself"):
        pairsmith.train(tmp_path / "counts.tally", superwords=True)
    with pytest.raises(UsageError, match="needs about 1,600 MB"):
        trained(max_memory="1GB")
    assert trained(max_memory="1GB", superword_sample_mb=50).vocab == trained().vocab


def test_train_warns_before_it_starts_that_llama_cpp_cannot_run_them(recwarn):
    def progress(*_):
        assert "llama.cpp" in str(recwarn[0].message)

    trained(superwords=False, vocab_size=300)
    assert not recwarn
    trained(vocab_size=300, progress=progress)
    assert len(recwarn) == 1


@pytest.mark.parametrize("sample_mb", [1, 200])
def test_one_long_document_without_digits_is_sampled_in_blocks(tmp_path, sample_mb):
    text = " ".join(random.Random(0).choices(re.findall("[a-z]+", SUITE["en"]), k=600_000))
    (tmp_path / "long.txt").write_text(text)
    options = {"vocab_size": 900, "superwords": True, "superword_sample_mb": sample_mb}
    tok = pairsmith.train(tmp_path / "long.txt", output=tmp_path / "out", **options)
    sampled = json.loads((tmp_path / "out/report.json").read_bytes())["notes"]["superwords"]["sample_bytes"]
    assert sampled == pytest.approx(min(sample_mb * 1e6, len(text)), rel=0.6)
    assert tok.vocab == pairsmith.train(texts=[text], threads=1, **options).vocab
    with ThreadPoolExecutor(2) as executor:
        assert tok.vocab == pairsmith.train(tmp_path / "long.txt", executor=executor, **options).vocab
