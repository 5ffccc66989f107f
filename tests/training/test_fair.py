import json
from collections import Counter
from itertools import pairwise

import pytest
import tokenizers
from support import SUITE

import pairsmith
from pairsmith.errors import CorpusError, PairsmithWarning, UsageError

pytestmark = pytest.mark.filterwarnings("ignore:.*llama.cpp")

NAMES = ("en", "hi", "ru", "el")


def write(folder, texts):
    folder.mkdir()
    for name, text in texts.items():
        (folder / f"{name}.txt").write_text(text, encoding="utf-8")
    return folder


@pytest.fixture
def corpus(tmp_path):
    return write(tmp_path / "corpus", {name: SUITE[name] * (50 if name == "en" else 2) for name in NAMES})


@pytest.fixture
def suite(tmp_path):
    return write(tmp_path / "suite", {name: SUITE[name] for name in NAMES})


def gini(tok, suite):
    return pairsmith.evaluate(tok, suite).results[0].overall.gini


def test_each_merge_is_the_best_pair_of_the_language_that_is_worst_off(corpus, suite, tmp_path):
    pairsmith.train(corpus, vocab_size=400, fair=suite, fair_share=1, lines=True).save(tmp_path / "out")
    document = json.loads((tmp_path / "out/tokenizer.json").read_bytes())
    merges = document["model"]["merges"]
    for rank in range(0, len(merges), 3):
        document["model"]["merges"] = merges[:rank]
        before = tokenizers.Tokenizer.from_str(json.dumps(document))
        rows = {name: before.encode_batch(SUITE[name].splitlines()) for name in sorted(NAMES)}
        worst = max(rows.values(), key=lambda found: sum(map(len, found)))
        steps = (step for row in worst for step in pairwise(zip(row.tokens, row.word_ids, strict=True)))
        counts = Counter(f"{left} {right}" for (left, word), (right, next_word) in steps if word == next_word)
        assert counts[merges[rank]] == max(counts.values())


def test_the_dial_runs_from_plain_bpe_to_parity(corpus, suite):
    none, half, full = (pairsmith.train(corpus, vocab_size=900, fair=suite, fair_share=s) for s in (0, 0.3, 1))
    assert none.vocab == pairsmith.train(corpus, vocab_size=900).vocab
    assert gini(none, suite) > gini(half, suite) > gini(full, suite)
    assert gini(full, suite) < 0.01
    assert none.count(SUITE["en"]) < half.count(SUITE["en"]) < full.count(SUITE["en"])


def test_it_combines_with_superwords_and_a_mix(corpus, suite):
    options = {"vocab_size": 900, "superwords": True, "temperature": 1.2, "whole_characters": True}
    assert gini(pairsmith.train(corpus, fair=suite, fair_share=1, **options), suite) < 0.01


def test_flores_names_and_windows_files_serve_the_same_groups(cli, corpus, suite, tmp_path):
    codes = dict(zip(("eng_Latn", "hin_Deva", "rus_Cyrl", "ell_Grek"), NAMES, strict=True))
    flores = write(tmp_path / "flores", {code: "\ufeff" + SUITE[n].replace("\n", "\r\n") for code, n in codes.items()})
    assert cli("train", corpus, "-o", tmp_path / "out", "--vocab-size", 600, "--fair", flores).status == 0
    assert pairsmith.load(tmp_path / "out").vocab == pairsmith.train(corpus, vocab_size=600, fair=suite).vocab
    chosen = json.loads((tmp_path / "out/report.json").read_bytes())["notes"]["fairness"]["merges_chosen"]
    assert sum(chosen.values()) == (600 - 257) * 3 // 4


def test_a_language_with_too_little_text_gives_way(corpus, suite):
    (corpus / "hi.txt").write_text("नम नम", encoding="utf-8")
    with pytest.warns(PairsmithWarning, match="ran out of pairs to merge for hi"):
        assert pairsmith.train(corpus, vocab_size=600, fair=suite).vocab_size == 600


def test_a_language_without_training_text_is_named(corpus, suite):
    (corpus / "el.txt").unlink()
    with pytest.warns(PairsmithWarning, match="no training text: el"):
        pairsmith.train(corpus, vocab_size=400, fair=suite)


def test_the_parallel_text_may_have_characters_that_training_never_saw(corpus, tmp_path):
    suite = write(tmp_path / "odd", {name: "🙂" + SUITE[name] for name in NAMES})
    assert pairsmith.train(corpus, vocab_size=600, fair=suite, preset="whitespace").vocab_size == 600


def test_faults_show_before_counting(corpus, suite):
    options = {"fair": suite, "progress": lambda *_: pytest.fail("work began")}
    with pytest.raises(UsageError, match="two or more groups"):
        pairsmith.train(corpus / "en.txt", **options)
    with pytest.raises(UsageError, match="cannot be combined"):
        pairsmith.train(corpus, max_memory="1GB", **options)
    (suite / "ru.txt").write_text("одна строка\n", encoding="utf-8")
    with pytest.raises(CorpusError, match="has 20, ru has 1"):
        pairsmith.train(corpus, **options)
    with pytest.raises(UsageError, match="without fair"):
        pairsmith.train(corpus, fair_share=0.5)


def test_a_tally_by_group_gives_what_its_text_gives(corpus, suite, tmp_path):
    pairsmith.tally(corpus, output=tmp_path / "counts.tally", by_group=True)
    options = {"vocab_size": 600, "fair": suite, "temperature": 2}
    assert pairsmith.train(tmp_path / "counts.tally", **options).vocab == pairsmith.train(corpus, **options).vocab
