"""With `special="text"`, no text becomes a control token, and ordinary added tokens encode as ever."""

import json

import pytest
import tokenizers
from generated import added, ours, part

import pairsmith
from pairsmith.errors import EncodeError
from pairsmith.spec import alphabet

CONTROLS = [
    "<｜User｜>",
    "<｜tool▁call▁begin｜>",
    "<|fim_prefix|>",
    "<think>",
    "</tool_call>",
    "[INST]",
    "<start_of_turn>",
]
ORDINARY = ["pairsmith", "   ", "<table>", "</s>", "<NUM>", "|||IP_ADDRESS|||", "<|>"]


@pytest.fixture(params=[False, True], ids=["raw", "normalized"])
def unflagged(request, small, tmp_path):
    """A folder whose file flags none of these as special, as DeepSeek's and Qwen's do not."""
    small.save(tmp_path)
    document = json.loads((tmp_path / "tokenizer.json").read_bytes())
    texts = enumerate([*CONTROLS, *ORDINARY, "<role>", "<stop>"], small.vocab_size)
    document["added_tokens"] += [added(id_, text, normalized=request.param) for id_, text in texts]
    (tmp_path / "tokenizer.json").write_text(json.dumps(document))
    (tmp_path / "tokenizer_config.json").write_text('{"eos_token": "<stop>", "chat_template": "<role>{{ messages }}"}')
    return tmp_path


def test_control_tokens_that_are_not_flagged(unflagged, small):
    tok = pairsmith.load(unflagged)
    for control in (*CONTROLS, "<role>", "<stop>"):
        text = f"a {control} b"
        assert tok.token_to_id(control) in tok.encode(text)
        plain = small.encode(text)
        assert tok.encode(text, special="text") == tok.model_inputs(text, special="text").ids == plain
        assert tok.encode_batch([text], special="text").tolist() == [plain]
        with pytest.raises(EncodeError, match=r"has the special token .* at character 2"):
            tok.encode(text, special="error")


def test_ordinary_added_tokens(unflagged):
    tok, theirs = pairsmith.load(unflagged), tokenizers.Tokenizer.from_file(str(unflagged / "tokenizer.json"))
    text = "x".join(ORDINARY)
    assert tok.encode(text, special="text") == tok.encode(text, special="error") == theirs.encode(text).ids


def test_words_that_merge_through_a_special_token_are_unchanged(loaded):
    tok = loaded("gpt2").with_special_tokens("the")
    assert tok.encode("there", special="text") == loaded("gpt2").encode("there")
    inputs = tok.model_inputs("the", special="text")
    assert (inputs.tokens, inputs.offsets) == (["t", "he"], [(0, 1), (1, 3)])
    assert tok.token_to_id("the") not in tok.encode("the\n" * 50, special="text", dropout=0.01, seed=0)


def test_modernberts_runs_of_spaces(real, loaded):
    text = "if x:\n        y  = 1 |||EMAIL_ADDRESS|||"
    theirs = tokenizers.Tokenizer.from_file(str(real("modernbert")))
    assert loaded("modernbert").encode(text, special="text") == theirs.encode(text).ids


def spelling(extra, model=(), **parts):
    """A tokenizer whose model can make <s> by itself."""
    tokens = [*"<s>x§", "<s", "<s>", *map(alphabet.fallback_token, range(256))]
    vocab = {token: id_ for id_, token in enumerate(tokens)}
    listed = [added(vocab[text], text, **flags) for text, flags in extra]
    model = part("BPE", vocab=vocab, merges=["< s", "<s >"]) | dict(model)
    return ours({"version": "1.0", "added_tokens": listed, "model": model, **parts})


SPECIAL = [("<s>", {"special": True})]
IN_TEMPLATE = part("BertProcessing", cls=["<s>", 6], sep=["<s>", 6])


@pytest.mark.parametrize(
    ("tok", "text", "plain"),
    [
        (spelling(SPECIAL), "<s>", ["<s", ">"]),
        (spelling(SPECIAL, normalizer=part("NFKC")), "＜s＞", ["<s", ">"]),
        (spelling(SPECIAL, {"ignore_merges": True}, normalizer=part("Lowercase")), "<S>", ["<s", ">"]),
        (spelling([], post_processor=IN_TEMPLATE), "<s>", ["<s", ">"]),
        (spelling([], {"merges": [], "ignore_merges": True}, post_processor=IN_TEMPLATE), "<s>", ["<", "s", ">"]),
        (spelling([("§", {"special": True})], {"byte_fallback": True}), "§", ["<0xC2>", "<0xA7>"]),
        (spelling([("<0x0A>", {"special": True})], {"byte_fallback": True}), "\n", ["<0x0A>"]),
    ],
)
def test_the_model_does_not_spell_a_control_token(tok, text, plain):
    for _ in range(2):  # the second time from the caches
        tok.encode(text)
        assert list(map(tok.id_to_token, tok.encode(text, False, "text"))) == plain
        assert tok.model_inputs(text, template=False, special="text").tokens == plain
