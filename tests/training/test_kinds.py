"""Training Unigram, WordPiece and BPE with byte fallback."""

import json
import multiprocessing
import random
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import outside
import pytest
import sentencepiece
import tokenizers
from support import SUITE, ids_in_tokenizers_1, random_text, seeds

import pairsmith
from pairsmith.errors import PairsmithError, PairsmithWarning, UsageError
from pairsmith.models.bpe import reference_learning
from pairsmith.patterns import well_known

pytestmark = pytest.mark.filterwarnings("ignore::pairsmith.PairsmithWarning")
TEXTS = list(SUITE.values())
AWKWARD = [" a  b ", "▁", "a▁ ▁b▁▁", "\0a\0", "<0x41> <0xE2><0x96><0x81>", "\r\n\t \n", "🦩ሰ\U0010ffff", "##a ## b", ""]
UNIGRAM, WORDPIECE, STYLE = {"algorithm": "unigram"}, {"algorithm": "wordpiece"}, {"preset": "sentencepiece"}
LOSSLESS = [
    UNIGRAM,
    UNIGRAM | {"superwords": True},
    UNIGRAM | {"pattern": r"\S+|\s+"},
    UNIGRAM | {"prefix_space": True, "max_token_length": 3},
    UNIGRAM | {"preset": "llama3", "whole_characters": True},
    UNIGRAM | {"preset": "gpt2", "superwords": True},
    WORDPIECE | {"preset": "multilingual"},
    {"preset": "characters"},
    {"preset": "characters", "superwords": True},
    {"preset": "characters", "superwords": True, "superword_start": 0},
    UNIGRAM | {"superwords": True, "superword_start": 0},
]
OTHERS = [
    STYLE | {"prefix_space": True, "add_bos": True, "special_tokens": ["<unk>", "<s>", "</s>"]},
    STYLE | {"superwords": True},
    STYLE | UNIGRAM,
    STYLE | UNIGRAM | {"alphabet": "seen", "normalize": ["nfkc"]},
    UNIGRAM | {"preset": "whitespace"},
    WORDPIECE,
    WORDPIECE | {"add_bos": True, "add_eos": True, "normalize": ["strip-accents", "lowercase"], "single_digit": True},
    WORDPIECE | {"preset": "whitespace"},
    WORDPIECE | {"preset": "characters", "alphabet": "seen"},
]


def name_of(options):
    return "-".join(key if value is True else str(value) for key, value in options.items())[:50]


def trained(texts=(*TEXTS, *AWKWARD * 5), **options):
    return pairsmith.train(texts=texts, **{"vocab_size": 3500} | options)


@pytest.mark.parametrize("options", LOSSLESS + OTHERS, ids=name_of)
def test_other_libraries_give_our_ids_and_no_text_is_lost(options, tmp_path, fetch):
    from transformers import AutoTokenizer

    tok = trained(**options, output=tmp_path, report=False)
    assert tok.vocab_size == 3500
    rng = random.Random(0)
    texts = [*TEXTS, *AWKWARD, *(random_text(rng).replace("<|endoftext|>", "") for _ in range(200))]
    ids = tok.encode_batch(texts).tolist()
    path = tmp_path / "tokenizer.json"
    theirs = tokenizers.Tokenizer.from_file(str(path))
    assert ids == [encoding.ids for encoding in theirs.encode_batch(texts)]
    assert ids == AutoTokenizer.from_pretrained(tmp_path)(texts)["input_ids"]
    if not tok.spec.byte_level:  # it takes bytes only for BPE
        assert ids == ids_in_tokenizers_1(fetch(outside.tokenizers_1), path, texts)
    assert ids == pairsmith.load(tmp_path).encode_batch(texts).tolist()
    decoded = [tok.decode(row) for row in ids]
    assert decoded == theirs.decode_batch(ids, skip_special_tokens=False)
    if options in LOSSLESS:
        assert decoded == texts


@pytest.mark.parametrize("options", [UNIGRAM, UNIGRAM | {"superwords": True}, WORDPIECE, STYLE], ids=name_of)
def test_threads_and_order_change_nothing(options):
    rng = random.Random(1)
    words = " ".join(TEXTS).split()
    texts = [" ".join(rng.choice(words) + rng.choice(words) for _ in range(100)) for _ in range(400)]
    models = [
        trained(order, threads=threads, **options).spec.model for order, threads in ((texts, 1), (texts[::-1], 3))
    ]
    assert models[0] == models[1]


@pytest.mark.parametrize("options", [UNIGRAM, WORDPIECE, STYLE], ids=name_of)
def test_a_tally_a_report_and_a_sweep_give_what_a_plain_run_gives(options, tmp_path):
    def model(*files, **more):
        return pairsmith.train(*files, **more).spec.model

    sizes = {size: trained(TEXTS, **options, vocab_size=size).spec.model for size in (3000, 3500)}
    pairsmith.tally(texts=TEXTS, output=tmp_path / "all.tally", **options)
    assert model(tmp_path / "all.tally", **options, sweep=[3000, 3500], output=tmp_path / "out") == sizes[3500]
    assert pairsmith.load(tmp_path / "out/3000").spec.model == sizes[3000]
    report = tmp_path / "out/report.json"
    assert model(texts=TEXTS, config=report, sweep=[]) == sizes[3500]
    stored = json.loads(report.read_bytes())
    assert stored["schema_version"] == 1 and stored["config"].items() >= options.items()


def test_other_processes_may_do_the_counting(tmp_path):
    options = UNIGRAM | {"superwords": True}
    for name, text in SUITE.items():
        (tmp_path / f"{name}.txt").write_bytes(text.encode())
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        remote = pairsmith.train(tmp_path, vocab_size=3500, executor=pool, **options)
    assert remote.spec.model == trained(TEXTS, **options).spec.model


@pytest.mark.parametrize("options", [UNIGRAM, WORDPIECE, STYLE], ids=name_of)
def test_a_weight_counts_as_copies_do(options, tmp_path):
    for name in ("en", "ru"):
        (tmp_path / f"{name}.txt").write_bytes(SUITE[name].encode())
    weighted = pairsmith.train(tmp_path, group_weights={"ru": 3}, vocab_size=600, **options)
    assert weighted.spec.model == trained([SUITE["en"], *[SUITE["ru"]] * 3], vocab_size=600, **options).spec.model


@pytest.mark.parametrize("options", [WORDPIECE, STYLE], ids=name_of)
def test_fair_merges_serve_the_language_that_is_worst_off(options, tmp_path):
    for folder, copies in (("corpus", 30), ("parallel", 1)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "en.txt").write_bytes(SUITE["en"].encode() * copies)
        (tmp_path / folder / "ru.txt").write_bytes(SUITE["ru"].encode())
    plain = pairsmith.train(tmp_path / "corpus", vocab_size=500, **options)
    fair = pairsmith.train(tmp_path / "corpus", vocab_size=500, fair=tmp_path / "parallel", **options)
    assert fair.vocab_size == 500 and fair.count(SUITE["ru"]) < 0.9 * plain.count(SUITE["ru"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (UNIGRAM | {"bpe_dropout": 0.1}, 'bpe_dropout does not apply to algorithm="unigram"'),
        (UNIGRAM | {"fair": "anywhere"}, 'fair does not apply to algorithm="unigram"'),
        (WORDPIECE | {"bpe_dropout": 0.1}, 'bpe_dropout does not apply to algorithm="wordpiece"'),
        (WORDPIECE | {"superwords": True, "preset": "gpt2"}, 'superwords does not apply to algorithm="wordpiece"'),
        (WORDPIECE | {"prefix_space": True}, "the bert preset drops spaces"),
        (WORDPIECE | STYLE, "cannot fall back to bytes"),
        (UNIGRAM | {"special_tokens": ["<0x41>"]}, "stands for a byte"),
        (STYLE | {"special_tokens": ["▁"]}, "stands for a space"),
        ({"algorithm": "wordlevel"}, "algorithm must be one of bpe, unigram, wordpiece"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name_before_any_text_is_read(options, message):
    texts = iter(TEXTS)
    with pytest.raises(UsageError, match=message):
        trained(texts, **options)
    assert next(texts) == TEXTS[0]


# Byte fallback


@pytest.mark.parametrize("options", [UNIGRAM, STYLE], ids=name_of)
def test_rare_characters_leave_their_places_to_merges(options):
    tok = trained(["a word " * 9, "é" * 3, *map(chr, range(0x4E00, 0x5E00)), "中中"], vocab_size=300, **options)
    assert {"é", "中"} <= tok.vocab.keys() and tok.count(" word") == 1 and tok.count("丁") == 3
    with pytest.raises(PairsmithError, match="below the alphabet"):
        trained(vocab_size=257, **options)


@pytest.mark.parametrize(
    "options",
    [
        UNIGRAM,
        UNIGRAM | {"superwords": True},
        UNIGRAM | STYLE | {"prefix_space": True},
        STYLE,
        STYLE | {"prefix_space": True, "superwords": True},
        {"preset": "characters"},
    ],
    ids=name_of,
)
def test_sentencepiece_gives_our_ids_and_text_though_it_has_no_pattern(options, tmp_path):
    tok = trained(**options)
    assert tok.spec.pre_tokenizer.pattern.regex in well_known.CUT_BY_NEIGHBOURS
    pairsmith.export(tok, "sentencepiece", tmp_path / "tokenizer.model")
    theirs = sentencepiece.SentencePieceProcessor(str(tmp_path / "tokenizer.model"))
    rng = random.Random(2)
    texts = [*TEXTS, *AWKWARD, *(random_text(rng, 60).replace("<|endoftext|>", "") for _ in range(300))]
    ids = tok.encode_batch(texts).tolist()
    assert ids == theirs.encode(texts)
    assert [tok.decode(row) for row in ids] == [theirs.decode(row) for row in ids]


# Unigram


def test_unigram_scores_are_rounded_log_probabilities_and_beat_bpe():
    tok = trained(TEXTS, **UNIGRAM)
    scores = np.array(list(tok.spec.model.scores.values())[258:])
    assert (scores * 128 % 1 == 0).all()
    assert np.exp(scores).sum() == pytest.approx(1, abs=0.02)
    assert not pairsmith.check(tok).findings  # so shorter tokens beat no token on its own text
    assert sum(map(tok.count, TEXTS)) < sum(map(trained(TEXTS, preset="characters").count, TEXTS))


def fewest_tokens(text, tokens):
    fewest = [0]
    for end in range(1, len(text) + 1):
        ways = (fewest[start] + 1 for start in range(max(end - 64, 0), end) if text[start:end] in tokens)
        fewest.append(min(ways, default=fewest[-1] + len(text[end - 1].encode())))
    return fewest[-1]


def test_unigram_superwords_take_the_fewest_tokens_that_the_vocabulary_allows():
    tok = trained(**UNIGRAM, superwords=True, superword_max_words=2)
    tokens = set(tok.spec.tokens[258:])
    assert max(len(token.encode().split()) for token in tokens) == 2
    assert [tok.count(text) for text in TEXTS] == [fewest_tokens(text, tokens) for text in TEXTS]


def test_a_piece_may_be_longer_than_the_kernel_takes():
    text = "aé中" * 25_000
    tok = trained([text], **UNIGRAM, vocab_size=290, max_token_length=None)
    assert tok.decode(tok.encode(text)) == text and tok.count(text) < 250


# WordPiece


@pytest.mark.parametrize("seed", seeds(30))
def test_wordpiece_is_bpe_in_which_inner_symbols_differ(seed):
    """The plain trainer has no prefix, so capitals stand for the inner letters."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("abc", k=rng.randint(1, 9))) for _ in range(rng.randint(1, 80))] + ["abc"]
    size, longest = rng.randint(11, 90), rng.choice([2, 4, 64])
    tok = trained([" ".join(words)], **WORDPIECE, vocab_size=size, min_frequency=1, max_token_length=longest)
    counts = Counter(word[0] + word[1:].upper() for word in words)
    expected, _ = reference_learning.train(counts, "abcABC", size - 5, 1, longest)
    assert tok.spec.tokens[5:] == ["##" * token.isupper() + token.lower() for token in expected]


def test_wordpiece_keeps_case_accents_and_long_words_and_says_what_it_loses():
    with pytest.warns(PairsmithWarning, match=r"one space between any two pieces.*becomes \[UNK\].*loses nothing"):
        tok = trained(["Ça va, do not Quit 中文"], **WORDPIECE, add_bos=True, add_eos=True)
    text = f"aÇQ do not 文中 {'vat' * 300}"
    assert tok.decode(tok.encode(text), skip_special=True) == text
    assert "##," not in tok.vocab
    pair = tok.model_inputs("a", "v").ids
    assert [tok.id_to_token(id_) for id_ in pair] == ["[CLS]", "a", "[SEP]", "v", "[SEP]"]
