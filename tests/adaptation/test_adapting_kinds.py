"""`extend` and `prune` for Unigram, WordPiece and WordLevel."""

import json
from collections import Counter

import outside
import pytest
import sentencepiece
import tokenizers
from support import SUITE

import pairsmith
from pairsmith.errors import PairsmithError, PairsmithWarning

pytestmark = pytest.mark.filterwarnings("ignore::pairsmith.PairsmithWarning")
NEW = [SUITE["hi"] * 2, SUITE["ka"] * 2, "ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ 2024 " * 9, "\U00013000"]
OWN = [SUITE["en"], SUITE["de"]]


def assert_tokenizers_agrees(tok, folder, texts):
    ours = tok.encode_batch(texts).tolist()
    assert ours == [
        row.ids for row in tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).encode_batch(texts)
    ]
    assert ours == pairsmith.load(folder).encode_batch(texts).tolist()


def unknowns(tok, texts):
    return tok.encode_batch(texts).ids.tolist().count(tok.token_to_id(tok.spec.model.unk_token))


def tokens_of(tok, text):
    return [tok.id_to_token(id_) for id_ in tok.encode(text)]


@pytest.mark.parametrize("name", ["t5", "xlm-r", "bert"])
def test_extending_keeps_the_old_ids_and_leaves_no_unknown_character(loaded, name, tmp_path):
    old = loaded(name)
    new = pairsmith.extend(old, texts=NEW, add=300, output=tmp_path, report=False)
    again = pairsmith.load(tmp_path)
    assert again.spec.tokens[: old.vocab_size] == old.spec.tokens
    assert again.special_tokens == old.special_tokens and again.vocab_size == old.vocab_size + 300
    assert unknowns(old, NEW) > 0 and unknowns(new, NEW) == 0
    assert new.encode(SUITE["en"]) == old.encode(SUITE["en"])
    assert_tokenizers_agrees(new, tmp_path, [*NEW, *OWN, " ".join(list(old.special_tokens)[-3:])])


@pytest.mark.parametrize("name", ["t5", "xlm-r", "bert"])
def test_each_new_token_is_reachable_and_is_its_old_tokens(loaded, name, tmp_path):
    old, texts = loaded(name), [SUITE["de"] * 2, SUITE["python"], "zorblatting zorblats unzorblatting " * 3]
    new = pairsmith.extend(old, texts=texts, add=40, output=tmp_path, report=False)
    assert sum(map(new.count, texts)) < sum(map(old.count, texts)) - 40
    model = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")).model
    entries = json.loads((tmp_path / "new_tokens.json").read_bytes())["tokens"]
    assert len(entries) == 40
    for entry in entries:
        assert [token.id for token in model.tokenize(entry["token"])] == [entry["id"]]
        if not unknowns(old, [entry["token"]]):
            first, *rest = map(old.id_to_token, entry["old_ids"])
            assert first + "".join(token.removeprefix("##") for token in rest) == entry["token"]


@pytest.mark.parametrize("options", [{}, {"superwords": True}, {"preset": "gpt2"}])
def test_our_own_unigram_stays_lossless(options, tmp_path):
    old = pairsmith.train(texts=OWN, vocab_size=600, algorithm="unigram", **options)
    texts = [*NEW, "a▁b \0" * 9]
    new = pairsmith.extend(old, texts=texts, add=300, output=tmp_path / "more", report=False)
    assert new.vocab_size == 900 and new.count(NEW[0]) < 0.4 * old.count(NEW[0])
    small = pairsmith.prune(new, texts=texts, vocab_size=700, output=tmp_path / "fewer", report=False)
    assert small.vocab_size == 700 and small.count(NEW[0]) < 1.1 * new.count(NEW[0])
    for tok, folder in ((new, "more"), (small, "fewer")):
        assert [tok.decode(tok.encode(text)) for text in texts] == texts
        assert all(score * 128 % 1 == 0 for score in tok.spec.model.scores.values())
        assert_tokenizers_agrees(tok, tmp_path / folder, texts)


@pytest.mark.parametrize(("name", "size"), [("t5", 2000), ("xlm-r", 16_000), ("bert", 3500)])
def test_pruning_keeps_what_the_corpus_uses(loaded, name, size, tmp_path):
    old = loaded(name)
    new = pairsmith.prune(old, texts=OWN, vocab_size=size, output=tmp_path, report=False)
    assert new.vocab_size == size and new.special_tokens.keys() == old.special_tokens.keys()
    maps = json.loads((tmp_path / "id_map.json").read_bytes())
    for text in OWN:
        assert new.encode(text) == [maps["old_to_new"][id_] for id_ in old.encode(text)]
    assert [old.id_to_token(id_) for id_ in maps["new_to_old"]] == new.spec.tokens
    for text in SUITE.values():
        assert new.decode(new.encode(text)) == old.decode(old.encode(text))
    assert_tokenizers_agrees(new, tmp_path, list(SUITE.values()))


@pytest.mark.parametrize("algorithm", ["unigram", "wordpiece"])
def test_pruning_by_a_corpus_beats_pruning_by_rank(algorithm):
    old = pairsmith.train(texts=OWN, vocab_size=900, algorithm=algorithm, min_frequency=1)
    by_corpus, by_rank = (pairsmith.prune(old, texts=texts, vocab_size=410) for texts in (OWN[:1], None))
    assert old.count(OWN[0]) < by_corpus.count(OWN[0]) < by_rank.count(OWN[0])
    assert by_rank.spec.tokens[:300] == old.spec.tokens[:300]
    with pytest.raises(PairsmithError, match="cannot prune to 50 tokens"):
        pairsmith.prune(old, vocab_size=50)


@pytest.mark.parametrize("name", ["t5", "llama2"])
def test_a_sentencepiece_file_is_extended_and_pruned_and_still_runs_there(fetch, name, tmp_path):
    old = pairsmith.load(fetch(outside.sentencepiece_model, name))
    extended = pairsmith.extend(old, texts=NEW[:3], add=300)
    assert extended.spec.tokens[: old.vocab_size] == old.spec.tokens and unknowns(extended, NEW[:3]) == 0
    assert extended.count(NEW[1]) < 0.75 * len(NEW[1])
    pruned = pairsmith.prune(old, texts=OWN, vocab_size=6000)
    assert pruned.encode(OWN[0]) == [pruned.old_to_new[id_] for id_ in old.encode(OWN[0])]
    for new, size in ((extended, old.vocab_size + 300), (pruned, 6000)):
        pairsmith.export(new, "sentencepiece", tmp_path / f"{size}.model")
        theirs = sentencepiece.SentencePieceProcessor(str(tmp_path / f"{size}.model"))
        assert len(theirs) == size
        assert theirs.encode(NEW + OWN) == new.encode_batch(NEW + OWN, template=False).tolist()


def test_the_tokens_that_bert_never_gives_go_first(loaded):
    old = loaded("bert")
    new = pairsmith.prune(old, vocab_size=old.vocab_size - 1200)
    assert not any(token.startswith("[unused") for token in new.vocab)


@pytest.fixture
def words(tmp_path):
    tok = tokenizers.Tokenizer(tokenizers.models.WordLevel(unk_token="[UNK]"))
    tok.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tok.train_from_iterator(OWN, tokenizers.trainers.WordLevelTrainer(special_tokens=["[UNK]"], show_progress=False))
    return pairsmith.load(tok.save(str(tmp_path / "words.json")) or tmp_path / "words.json")


def test_a_word_level_tokenizer_gains_its_most_frequent_unknown_words(words, tmp_path):
    texts = ["zig zag zag zog zog zog the the the the ᏣᎳ Ꭶ"]
    new = pairsmith.extend(words, texts=texts, add=5, output=tmp_path / "out", report=False)
    assert new.spec.tokens == [*words.spec.tokens, "zog", "zag", "Ꭶ"]
    assert list(new.old_ids.values()) == [[0], [0], [0]]
    assert_tokenizers_agrees(new, tmp_path / "out", texts)


def test_a_word_level_tokenizer_keeps_its_most_used_words_and_says_what_is_lost(words, tmp_path):
    uses = Counter(token for token in tokens_of(words, OWN[0]) if len(token) > 1)
    with pytest.warns(PairsmithWarning, match="removed words are now unknown") as caught:
        new = pairsmith.prune(words, texts=OWN[:1], vocab_size=100, output=tmp_path / "out", report=False)
    assert f"has them {unknowns(new, OWN[:1])} times" in str(caught[0].message)
    assert min(uses[token] for token in uses if token in new.vocab) >= max(
        uses[token] for token in uses.keys() - new.vocab
    )
    assert_tokenizers_agrees(new, tmp_path / "out", OWN)


@pytest.mark.parametrize(("kind", "gained"), [("word", ["▁zog", "▁Ꭶag"]), ("char", ["Ꭶ"])])
def test_the_words_and_characters_of_sentencepiece(kind, gained, tmp_path):
    lines = "\n".join(OWN).splitlines()
    settings = {"model_type": kind, "vocab_size": 200, "character_coverage": 1, "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(lines), model_prefix=tmp_path / "old", **settings)
    old, text = pairsmith.load(tmp_path / "old.model"), "the zog Ꭶag zog Ꭶag zog"
    new = pairsmith.extend(old, texts=[text], add=2)
    assert new.spec.tokens[old.vocab_size :] == gained and new.decode(new.encode(text)) == text
    if kind == "word":
        small = pairsmith.prune(new, texts=[text], vocab_size=6)
        assert small.spec.tokens[3:] == ["▁the", *gained] and small.decode(small.encode(text)) == text
