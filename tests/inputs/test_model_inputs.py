import copy
import dataclasses
import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from documents import document, write
from msgspec.structs import replace

import pairsmith
from pairsmith.errors import CorpusError, EncodeError, UsageError
from pairsmith.spec import components as parts

TEXT = "one two three four five six"


@pytest.fixture
def roberta(loaded):
    return loaded("roberta")


def changed(tok, **fields):
    return pairsmith.Tokenizer(replace(tok.spec, **fields))


def test_a_pair_has_every_field(roberta):
    assert roberta.model_inputs("Hi there", "é <mask>", padding=10, pad_token="<pad>").to_dict() == {
        "ids": [0, 30086, 89, 2, 2, 1140, 50264, 2, 1, 1],
        "tokens": ["<s>", "Hi", "Ġthere", "</s>", "</s>", "Ã©", "<mask>", "</s>", "<pad>", "<pad>"],
        "type_ids": [0] * 10,
        "attention_mask": [1, 1, 1, 1, 1, 1, 1, 1, 0, 0],
        "special_tokens_mask": [1, 0, 0, 1, 1, 0, 0, 1, 1, 1],
        "offsets": [(0, 0), (0, 2), (3, 8), (0, 0), (0, 0), (0, 1), (2, 8), (0, 0), (0, 0), (0, 0)],
        "word_ids": [None, 0, 1, None, None, 0, 1, None, None, None],
        "sequence_ids": [None, 0, 0, None, None, 1, 1, None, None, None],
        "overflowing": [],
    }


def test_the_files_truncation_and_padding_apply_unless_overridden(roberta):
    padding = parts.Padding(parts.FixedLength(6), pad_id=1, pad_type_id=3, pad_token="<pad>")
    tok = changed(roberta, truncation=parts.Truncation(max_length=4), padding=padding)
    assert tok.model_inputs(TEXT).tokens == ["<s>", "one", "Ġtwo", "</s>", "<pad>", "<pad>"]
    assert tok.model_inputs(TEXT).type_ids == [0, 0, 0, 0, 3, 3]
    assert tok.model_inputs(TEXT, truncation_side="left", padding=False).tokens == ["<s>", "Ġfive", "Ġsix", "</s>"]
    assert len(tok.model_inputs(TEXT, max_length=7)) == 7
    assert tok.model_inputs(TEXT, truncation=False).ids == tok.encode(TEXT) == roberta.encode(TEXT)


def test_the_sample_that_stores_truncation_stops_at_2048(shared):
    with pytest.warns(pairsmith.PairsmithWarning):
        tok = pairsmith.load(shared / "samples" / "digits.tokenizer.json")
    text = "12345 x 6 " * 1000
    assert len(tok.model_inputs(text).ids) == 2048 < len(tok.encode(text))


def test_the_pad_token_comes_from_the_configuration(roberta):
    tok = changed(roberta, config={"pad_token": "<pad>"})
    assert tok.model_inputs("one", pad_to_multiple_of=4, padding_side="left").ids == [1, 0, 1264, 2]
    assert tok.model_inputs("one", padding="max_length", max_length=5).ids == [0, 1264, 2, 1, 1]


def test_a_batch_has_arrays_that_agree_with_its_rows(roberta):
    batch = roberta.model_inputs_batch(iter([TEXT, b"caf\xc3\xa9 <mask>", ""]), padding=True, pad_token="<pad>")
    assert batch.ids.shape == (3, 8) and batch.offsets.shape == (3, 8, 2)
    for field in ("ids", "type_ids", "attention_mask", "special_tokens_mask", "offsets", "word_ids", "sequence_ids"):
        rows = [[-1 if value is None else value for value in getattr(row, field)] for row in batch]
        assert np.array_equal(getattr(batch, field), rows)
    assert batch[-2].offsets[4] == (5, 11)
    assert batch.tokens[2][:3] == ["<s>", "</s>", "<pad>"]
    assert batch[1:] == [batch[1], batch[2]]


def test_rows_of_several_lengths_are_read_flat(roberta):
    batch, plain = roberta.model_inputs_batch([TEXT, "one"]), roberta.encode_batch([TEXT, "one"])
    assert np.array_equal(batch.flat.ids, plain.ids) and np.array_equal(batch.bounds, plain.bounds)
    with pytest.raises(UsageError, match=r"3 to 8 tokens.*padding=True"):
        batch.ids  # noqa: B018


def test_an_empty_batch(roberta):
    assert roberta.model_inputs_batch([], [], padding=True, pad_token="<pad>").offsets.shape == (0, 0, 2)


def test_overflow_as_one_batch_names_each_rows_text(roberta):
    options = {"max_length": 9, "stride": 1, "truncation": "only_second", "padding": True, "pad_token": "<pad>"}
    batch = roberta.model_inputs_batch(["Q", "R"], [TEXT, "one"], **options)
    windows = batch.with_overflow()
    assert windows.sources.tolist() == [0, 0, 1] and windows.ids.shape == (3, 9)
    assert list(windows) == [batch[0], *batch[0].overflowing, batch[1]]
    assert windows[1].tokens[4:] == ["Ġfour", "Ġfive", "Ġsix", "</s>", "<pad>"]
    assert not windows.overflowing and not windows[0].overflowing


def test_a_large_batch_is_the_same_on_any_number_of_threads(roberta):
    texts = [f"{TEXT} {number} " * (number % 40) for number in range(4500)]
    one, three = (roberta.model_inputs_batch(texts, texts[::-1], threads=threads) for threads in (1, 3))
    assert all(map(np.array_equal, one.flat, three.flat))
    assert three[4490] == roberta.model_inputs(texts[4490], texts[9])


def test_results_pickle_with_their_overflow(roberta):
    batch = roberta.model_inputs_batch([TEXT], max_length=4)
    for again in (pickle.loads(pickle.dumps(batch))[0], pickle.loads(pickle.dumps(batch[0]))):
        assert again.to_dict() == batch[0].to_dict() and len(again.overflowing) == 2


def test_a_single_row_is_a_plain_dataclass(roberta):
    [wanted] = roberta.model_inputs_batch([TEXT], max_length=4)
    for change in (copy.copy, copy.deepcopy, dataclasses.replace, lambda row: pickle.loads(pickle.dumps(row))):
        row = change(roberta.model_inputs(TEXT, max_length=4))
        assert (repr(row), row.to_dict()) == (repr(wanted), wanted.to_dict())
    assert dataclasses.asdict(roberta.model_inputs(TEXT, max_length=4))["offsets"] == wanted.offsets
    row = roberta.model_inputs(TEXT, max_length=4)
    row.ids.append(7)
    row.type_ids = []
    assert (row.ids, row.type_ids, row.tokens) == ([*wanted.ids, 7], [], wanted.tokens)


def test_options_that_are_equal_to_python_are_told_apart(roberta):
    padded = changed(roberta, config={"pad_token": "<pad>"}, padding=parts.Padding(parts.FixedLength(9)))
    for _ in range(2):
        assert len(padded.model_inputs("one", padding=0, pad_to_multiple_of=4)) == 3
        assert len(padded.model_inputs("one", padding=True, pad_to_multiple_of=4)) == 4
        assert len(padded.model_inputs("one", padding=1, pad_to_multiple_of=4)) == 4
        assert len(padded.model_inputs("one", padding=np.array(5))) == 5
        with pytest.raises(UsageError, match="no effect"):
            padded.model_inputs("one", padding=False, pad_to_multiple_of=4)


def test_threads_share_the_way_of_single_rows(roberta):
    texts = [f"{TEXT} {number} " * (number % 9) for number in range(2000)]
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(lambda text: roberta.model_inputs(text, pair=text[5:], max_length=30), texts))
    assert rows == list(roberta.model_inputs_batch(texts, [text[5:] for text in texts], max_length=30))


def test_dropout_gives_the_ids_of_encode(roberta):
    ids = roberta.model_inputs(TEXT, dropout=0.5, seed=3).ids
    assert ids == roberta.encode(TEXT, dropout=0.5, seed=3) != roberta.encode(TEXT)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"padding": True}, UsageError, "needs pad_token"),
        ({"padding": True, "pad_token": "[PAD]"}, UsageError, "not in the vocabulary"),
        ({"padding": "max_length", "pad_token": "<pad>"}, UsageError, "needs max_length"),
        ({"padding": "most", "pad_token": "<pad>"}, UsageError, "longest, max_length"),
        ({"truncation": True}, UsageError, "needs max_length"),
        ({"max_length": 1}, UsageError, "the template has 2 tokens"),
        ({"max_length": -1}, UsageError, "whole number"),
        ({"max_length": 4.5}, UsageError, "whole number"),
        ({"max_length": 4, "truncation_side": "top"}, UsageError, "left, right"),
        ({"max_length": 4, "stride": 2}, EncodeError, "text 0: the stride, 2, must be less than the 2"),
        ({"max_length": 4, "truncation": "only_second"}, EncodeError, "no second text"),
        ({"max_length": 8, "truncation": "only_second", "pair": "a"}, EncodeError, "3 tokens too long"),
        ({"pair": "a\ud800"}, EncodeError, "the pair of text 0: the lone surrogate"),
        ({"pair": 3}, CorpusError, "the pair of text 0"),
        ({"max_len": 4}, TypeError, "max_length"),
    ],
)
def test_what_cannot_work_is_refused_by_name(roberta, options, error, message):
    roberta.model_inputs(TEXT)  # the next call is tried in the quick way first
    with pytest.raises(error, match=message):
        roberta.model_inputs(TEXT, **options)


def test_one_text_and_many_are_not_mistaken_for_each_other(roberta):
    with pytest.raises(UsageError, match="model_inputs_batch"):
        roberta.model_inputs([TEXT])
    with pytest.raises(CorpusError, match="not a dict"):
        roberta.model_inputs_batch({"text": [TEXT]})
    with pytest.raises(CorpusError, match="not one text"):
        roberta.model_inputs_batch(TEXT)
    with pytest.raises(UsageError, match="2 texts but 1 pairs"):
        roberta.model_inputs_batch([TEXT, TEXT], [TEXT])


def test_the_encode_command_prints_model_inputs(cli, real, roberta):
    options = ("--pair", "a b", "--max-length", 8, "--padding", 9, "--pad-token", "<pad>")
    result = cli("encode", real("roberta"), "--model-inputs", *options, stdin=TEXT.encode())
    wanted = roberta.model_inputs(TEXT, "a b", max_length=8, padding=9, pad_token="<pad>")
    assert json.loads(result.out) == json.loads(json.dumps(wanted.to_dict()))
    assert cli("encode", real("roberta"), "a", "--pair", "b") == (2, "", "error: --pair needs --model-inputs\n")


def test_show_puts_ids_under_tokens_and_joins_parts_of_characters(cli, real):
    lines = [line.rstrip() for line in cli("show", real("gpt2"), "Hi 日本\nok").out.splitlines()]
    assert lines == [
        "Hi    ␣日          本        \\n",
        "17250 10545+245+98 17312+105 198",
        "",
        "ok",
        "482",
        "",
        "8 tokens, 8 characters; the 5 joined by + hold parts of characters",
    ]


def test_show_colours_tokens_and_keeps_escape_codes_inert(cli, real, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    out = cli("show", real("gpt2"), "a\x1b]0;x\x07\x9b2J\u202e[red]").out
    plain = re.sub(r"\x1b\[[0-9;]*m", "", out)
    assert plain != out and plain.replace("\n", "").isprintable()
    assert all(escape in plain for escape in (r"\x1b", r"\x07", r"\x9b", r"\u202e"))


def test_the_configuration_gives_the_sides_and_the_length_but_cuts_nothing_unasked(tmp_path):
    write(tmp_path / "tokenizer.json", document())
    config = {"padding_side": "left", "truncation_side": "left", "model_max_length": 3, "pad_token": "<|end|>"}
    write(tmp_path / "tokenizer_config.json", config)
    tok = pairsmith.load(tmp_path)
    assert tok.model_inputs("abcd").ids == tok.model_inputs("abcd", padding="max_length").ids == [97, 98, 99, 100]
    assert tok.model_inputs("abcd", truncation=True).ids == [98, 99, 100]
    assert tok.model_inputs("abcd", truncation=True, truncation_side="right").ids == [97, 98, 99]
    assert tok.model_inputs("a", padding="max_length").ids == [262, 262, 97]
    assert tok.model_inputs("a", padding=2, padding_side="right").ids == [97, 262]


@pytest.mark.parametrize("config", [{}, {"padding_side": "right", "pad_token": "<|end|>", "model_max_length": 4}])
def test_the_configuration_overrules_what_the_file_stores_as_in_transformers(tmp_path, config):
    from transformers import AutoTokenizer

    truncation = {"direction": "Left", "max_length": 2, "strategy": "LongestFirst", "stride": 0}
    padding = {"strategy": "BatchLongest", "direction": "Left", "pad_id": 33, "pad_type_id": 0, "pad_token": "!"}
    write(tmp_path / "tokenizer.json", document(truncation=truncation, padding=padding))
    write(tmp_path / "tokenizer_config.json", {"tokenizer_class": "PreTrainedTokenizerFast"} | config)
    texts, options = ["a", "abcdefg"], {"padding": True, "truncation": True} | ({} if config else {"max_length": 3})
    ours = pairsmith.load(tmp_path).model_inputs_batch(texts, **options)
    assert ours.ids.tolist() == AutoTokenizer.from_pretrained(tmp_path)(texts, **options)["input_ids"]
