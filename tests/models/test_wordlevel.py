"""What is particular to WordLevel. The tests of encoding compare it with `tokenizers` as they do BPE."""

import json
import pickle
import random

import charsmaps
import numpy as np
import pytest
import tokenizers
from support import seeds

import pairsmith
from pairsmith.errors import EncodeError, UsageError
from pairsmith.models.table import algorithm_of
from pairsmith.spec import alphabet
from pairsmith.spec.models import WordLevel
from pairsmith.spec.spec import Spec

WORDS = ["[UNK]", "the", "cat", "sat", ".", "Dog", "a b"]
TEXT = "The cat sat on the mat."


def saved(folder, words=WORDS):
    vocab = {word: id_ for id_, word in enumerate(words)}
    theirs = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocab, "[UNK]"))
    theirs.normalizer = tokenizers.normalizers.Lowercase()
    theirs.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    theirs.add_special_tokens(["[END]"])
    theirs.save(str(folder / "words.json"))
    return folder / "words.json", theirs


def test_a_file_without_a_type_loads_and_a_copy_is_the_same_tokenizer(tmp_path):
    path, theirs = saved(tmp_path)
    document = json.loads(path.read_text())
    del document["model"]["type"]
    path.write_text(json.dumps(document))
    tok = pairsmith.load(path)
    tok.save(tmp_path / "copy")
    copy = tokenizers.Tokenizer.from_file(str(tmp_path / "copy/tokenizer.json"))
    assert json.loads(copy.to_str()) == json.loads(theirs.to_str())
    assert pickle.loads(pickle.dumps(tok)).encode(TEXT) == theirs.encode(TEXT).ids == [1, 2, 3, 0, 1, 0, 4]


def test_a_stream_gives_the_text_of_tokenizers(tmp_path):
    path, theirs = saved(tmp_path)
    ids, stream = theirs.encode(TEXT * 5).ids, pairsmith.load(path).decode_stream()
    assert "".join(map(stream.step, ids)) + stream.flush() == theirs.decode(ids)


def test_without_an_unknown_token_a_word_is_not_lost_silently(tmp_path):
    tok = pairsmith.load(saved(tmp_path, WORDS[1:])[0])
    with pytest.raises(EncodeError, match=r"the word that starts with 'o' .* at character 12"):
        tok.encode(TEXT)
    assert tok.encode_batch([TEXT], unknown="drop").lost == len("on" + "mat")


@pytest.mark.parametrize("option", ["dropout", "alpha"])
def test_sampling_is_refused_by_name(tmp_path, option):
    with pytest.raises(UsageError, match=f"{option}.*WordLevel"):
        pairsmith.load(saved(tmp_path)[0]).encode(TEXT, **{option: 0.1})


def test_check_finds_the_words_that_no_text_gives(tmp_path):
    found = {finding.code: list(finding.tokens) for finding in pairsmith.check(saved(tmp_path)[0]).findings}
    assert (found["unreachable-tokens"], found["split-tokens"]) == (["Dog"], ["a b"])


def test_check_adds_a_missing_unknown_token(tmp_path, cli):
    path, _ = saved(tmp_path, WORDS[1:])
    assert "no-unknown-token" in {finding.code for finding in pairsmith.check(path).findings}
    cli("check", path, "--fix", "-o", tmp_path / "fixed")
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "fixed/tokenizer.json"))
    assert theirs.encode("the mat").tokens == ["the", "[UNK]"]


def test_show_eval_and_pack(tmp_path, cli):
    path, theirs = saved(tmp_path)
    assert "[UNK]" in cli("show", path, TEXT).out
    report = pairsmith.evaluate(path, {"en": [TEXT]})
    row = report.results[0].rows["en"]
    assert (report.to_dict()["algorithm"], row.tokens, row.unknown_tokens) == ("WordLevel", 7, 2)
    report.save(tmp_path / "report")
    (tmp_path / "a.txt").write_text(TEXT)
    options = ("--format", "npy", "--eos-token", "[END]", "--unknown", "keep")
    packed = cli("pack", path, tmp_path / "a.txt", "-o", tmp_path / "shards", *options)
    assert packed.status == 0, packed.err
    assert np.load(tmp_path / "shards/train_000000.npy").tolist() == theirs.encode(TEXT + "[END]").ids


@pytest.mark.parametrize(("unit", "model_type"), [("word", "WORD"), ("character", "CHAR")])
def test_the_word_and_character_kinds_give_the_ids_of_sentencepiece(unit, model_type):
    bits = [*"  abé中▁", "<s>"]
    for seed in seeds(40):
        rng = random.Random(seed)
        normalizer = charsmaps.random_normalizer(rng, bits)
        texts = ["".join(rng.choices(bits, k=rng.randint(0, 8))) for _ in range(40)]
        words = {rng.choice(["▁", ""]) + "".join(rng.choices(bits[2:], k=rng.randint(1, 2))) for _ in range(20)}
        pieces = {word: rng.choice(["NORMAL"] * 5 + ["UNUSED"]) for word in sorted(words)} | {"<s>": "CONTROL"}
        pieces |= dict.fromkeys(map(alphabet.fallback_token, range(rng.choice([0, 256]))), "BYTE")
        proto = charsmaps.model_proto(normalizer, pieces, model_type)
        kinds = {piece.piece: charsmaps.Piece.Type.Name(piece.type).lower() for piece in proto.pieces}
        model = WordLevel(
            vocab={text: id_ for id_, text in enumerate(kinds)},
            unk_token="<unk>",
            unit=unit,
            byte_fallback=proto.trainer_spec.byte_fallback,
            kinds={text: kind for text, kind in kinds.items() if kind != "normal"},
        )
        tok = pairsmith.Tokenizer(Spec(model=model, normalizer=normalizer))
        for text, ids in zip(texts, charsmaps.processor(proto).encode(texts), strict=True):
            assert tok.encode(text) == tok.model_inputs(text).ids == ids, (seed, text)
            by_reference = algorithm_of(tok.spec).reference("".join(tok.pieces(text)))
            assert [model.vocab[token] for token in by_reference] == ids, (seed, text)
