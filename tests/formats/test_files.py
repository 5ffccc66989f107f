import base64
import gzip
import json
import random
import shutil
import warnings
from pathlib import Path

import outside
import pytest
import tiktoken
import tokenizers
from documents import BYTE_LEVEL, added, document, random_merges, split, template, write
from support import SUITE, random_text, run_with

import pairsmith
from pairsmith.folders import hub
from pairsmith.patterns import dialects, well_known
from pairsmith.patterns.pattern import compile_pattern

TEXTS = [*SUITE.values(), "hello <|end|> world é", *(random_text(random.Random(seed)) for seed in range(300))]
CLEAN = json.dumps(document(), ensure_ascii=False, indent=2)
HELLO = [259, 260, 111, 114, 108, 100, 262]


def reference_ids(path):
    return [row.ids for row in tokenizers.Tokenizer.from_file(str(path)).encode_batch(TEXTS)]


def ids_of(tok):
    return tok.encode_batch(TEXTS, unknown="drop").tolist()


def refusal(path, **options):
    with pytest.raises(pairsmith.PairsmithError) as caught:
        pairsmith.load(path, **options).encode("a")
    return str(caught.value)


@pytest.fixture
def from_hub(fetch, tmp_path):
    """A folder with some files of a real model."""
    from huggingface_hub import hf_hub_download

    def copy(name, *files):
        for file in files:
            shutil.copy(fetch(hf_hub_download, outside.HUB[name], file), tmp_path / file)
        return tmp_path

    return copy


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32")),
        CLEAN.replace("\n", "\r\n").encode(),
        json.dumps(document(), sort_keys=True).encode(),
        f"tokenizer.json\n{CLEAN}".encode(),
        f"```json\r\n{CLEAN}\r\n```\r\n".encode("utf-8-sig"),
    ],
    ids=range(9),
)
@pytest.mark.filterwarnings("ignore:.*before the JSON")
def test_files_as_people_save_them(tmp_path, data):
    assert pairsmith.load(write(tmp_path / "t.json", data)).encode("hello world<|end|>") == HELLO


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN[: len(CLEAN) // 2], "truncated"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0a\nsize 5\n", "Git LFS pointer"),
        ("<!DOCTYPE html><html>404</html>", "HTML"),
        ("[" * 100_000 + "]" * 100_000, "Expected `object`"),
        ('{"model":' * 100_000 + "1" + "}" * 100_000, "nested too deeply"),
        ('{"normalizer":' + "[" * 100_000 + "]" * 100_000 + "," + CLEAN[1:], "nested too deeply"),
        ('{"normalizer":' + "[" * 100 + "]" * 100 + "," + CLEAN[1:], "nested too deeply"),
        (" \n", "empty"),
        ("Entry not found", "line 1, column 1"),
        ('{"error": "Access denied"}', "no `model`"),
        (CLEAN.replace('"1.0",', '"1.0"'), "line 3, column 3"),
        (CLEAN.encode("cp1252", "replace"), "not valid UTF-8"),
        (gzip.compress(CLEAN.encode()), "compressed"),
        (b"GGUF\x03\0\0\0", "GGUF"),
    ],
    ids=range(14),
)
def test_what_is_not_a_tokenizer_file(tmp_path, data, cause):
    message = refusal(write(tmp_path / "t.json", data))
    assert cause in message and "t.json" in message


def test_a_file_cut_anywhere_is_called_truncated(tmp_path):
    data = json.dumps(document(symbols="aĠ\\", merges=(), model={"dropout": 0.25}), ensure_ascii=False).encode()
    for end in range(1, len(data)):
        assert "truncated" in refusal(write(tmp_path / "t.json", data[:end])), data[:end]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (
            {"normalizer": {"type": "Sequence", "normalizers": [{"type": "Rot13"}]}},
            ["Rot13", "$.normalizer.normalizers[0]"],
        ),
        ({"pre_tokenizer": {"type": "UnicodeScripts"}}, ["UnicodeScripts", "$.pre_tokenizer"]),
        ({"decoder": {"type": "CTC"}}, ["CTC", "$.decoder"]),
        ({"post_processor": {"type": "Mine"}}, ["Mine", "$.post_processor"]),
        ({"piece_normalizer": {"type": "Mine"}}, ["Mine", "$.piece_normalizer"]),
        ({"notes": 1}, ["$.notes"]),
        ({"version": "3.0"}, ["3.0", "$.version"]),
        ({"added_tokens": [{"id": "1", "content": "a"}]}, ["$.added_tokens[0].id"]),
        ({"added_tokens": [{"content": "a"}]}, ["`id`", "$.added_tokens[0]"]),
        ({"model": {"vocab": {"a": -1}}}, ["-1", "$.model.vocab"]),
        ({"model": {"vocab": {"a": 2**40}}}, ["limit", "$.model.vocab"]),
        ({"model": {"merges": ["a b c"]}}, ["merge 0", "'a b c'"]),
        ({"model": {"merges": [["a", 1]]}}, ["$.model.merges[0][1]"]),
    ],
)
def test_refusals_name_the_part_and_its_place(tmp_path, changes, words):
    message = refusal(write(tmp_path / "t.json", document(**changes)))
    assert all(word in message for word in words), message


@pytest.mark.parametrize("typed", [True, False])
@pytest.mark.parametrize("kind", ["Unigram", "WordLevel"])
def test_other_models_are_refused_by_name(tmp_path, kind, typed):
    given = json.loads(tokenizers.Tokenizer(getattr(tokenizers.models, kind)()).to_str())
    given["model"] = {key: value for key, value in given["model"].items() if typed or key != "type"}
    assert kind in refusal(write(tmp_path / "t.json", given))


def test_a_sentencepiece_model_is_refused_by_name(fetch):
    assert "SentencePiece" in refusal(fetch(outside.makers_file, "mistral_common/data/tokenizer.model.v1"))


@pytest.mark.parametrize("merges", [["#version: 0.2", "h e", "he l"], [["h", "e"], ["he", "l"]], ["h e", ["he", "l"]]])
def test_merge_spellings_and_absent_fields(tmp_path, merges):
    model = {"vocab": {"h": 0, "e": 1, "l": 2, "he": 3, "hel": 4}, "merges": merges}
    assert pairsmith.load(write(tmp_path / "my_vocab.json", {"model": model})).encode("hell") == [4, 2]


METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
CHARACTERS = {"symbols": "▁abcdehlortw \n", "merges": ("▁ a", "h e", "▁ w", "a ▁", "▁ ▁"), "decoder": METASPACE}
DIGITS = {"type": "Digits", "individual_digits": True}
ROBERTA = {"type": "RobertaProcessing", "sep": ["!", 33], "cls": ["<|end|>", 262], "trim_offsets": True}
VARIETY = [
    {},
    {"pre_tokenizer": BYTE_LEVEL | {"add_prefix_space": True}},
    {"pre_tokenizer": BYTE_LEVEL | {"add_prefix_space": True, "use_regex": False}},
    {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [DIGITS, BYTE_LEVEL]}},
    {"pre_tokenizer": split(r"\p{N}{1,3}+|\s+$|\w+"), "normalizer": {"type": "NFKC"}},
    {"pre_tokenizer": split("l", "MergedWithNext"), "model": {"ignore_merges": True}, "more": ["ld"]},
    {"post_processor": ROBERTA | {"add_prefix_space": False}},
    {"post_processor": {"type": "Sequence", "processors": [BYTE_LEVEL, template("<|end|>", 262)]}},
    {"added_tokens": [added(262, "<|end|>", lstrip=True), added(263, "the", special=False, single_word=True)]},
    CHARACTERS | {"pre_tokenizer": METASPACE},
    CHARACTERS | {"pre_tokenizer": METASPACE | {"prepend_scheme": "first", "split": False}},
    CHARACTERS | {"pre_tokenizer": METASPACE | {"prepend_scheme": "never"}},
    CHARACTERS | {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, METASPACE]}},
    CHARACTERS | {"pre_tokenizer": {"type": "Whitespace"}, "model": {"unk_token": "c", "fuse_unk": True}},
    CHARACTERS | {"pre_tokenizer": None, "model": {"merges": [["a", " "]]}, "more": ["a "]},
]


@pytest.mark.parametrize("changes", VARIETY)
def test_loading_then_saving_keeps_the_meaning(tmp_path, changes):
    path = write(tmp_path / "t.json", document(**changes))
    tok = pairsmith.load(path)
    tok.save(tmp_path / "once")
    before, after = (tokenizers.Tokenizer.from_file(str(p)) for p in (path, tmp_path / "once/tokenizer.json"))
    assert json.loads(before.to_str()) == json.loads(after.to_str())
    pairsmith.load(tmp_path / "once").save(tmp_path / "twice")
    assert (tmp_path / "once/tokenizer.json").read_bytes() == (tmp_path / "twice/tokenizer.json").read_bytes()


def test_format_2_as_tokenizers_1_writes_it(fetch, real, tmp_path):
    paths = [write(tmp_path / f"{at}.json", document(**changes)) for at, changes in enumerate(VARIETY)]
    paths.append(shutil.copy(real("mistral"), tmp_path))
    script = "import tokenizers\nfor path in data: tokenizers.Tokenizer.from_file(path).save(path + '.2')\nprint(0)"
    run_with(fetch(outside.tokenizers_1), script, list(map(str, paths)))
    for at, path in enumerate(paths):
        with open(f"{path}.2", "rb") as file:
            assert json.load(file)["version"] == "2.0"
        tok, expected = pairsmith.load(f"{path}.2"), reference_ids(path)
        tok.save(tmp_path / f"saved{at}")
        assert ids_of(tok) == expected == reference_ids(tmp_path / f"saved{at}/tokenizer.json"), path
        assert tok.decode_batch(expected) == pairsmith.load(path).decode_batch(expected)


def test_format_2_roles_and_tiktoken_syntax(tmp_path):
    pattern = {"type": "Split", "pattern": {"Regex": {"pattern": r"\p{N}{1,3}+", "syntax": "fancy_regex"}}}
    given = document(version="2.0", pre_tokenizer=pattern, role_to_token={"eos": "<|end|>"}, model={"byte_level": True})
    tok = pairsmith.load(write(tmp_path / "t.json", given))
    assert (tok.pieces("12345"), tok.roles) == (["123", "45"], {"eos_token": "<|end|>"})


@pytest.mark.parametrize("name", ["gpt2", "roberta"])
def test_vocab_json_with_merges_txt(from_hub, real, name):
    folder = from_hub(name, "vocab.json", "merges.txt")
    assert ids_of(pairsmith.load(folder if name == "gpt2" else folder / "merges.txt")) == reference_ids(real(name))


def bare_files(folder, merges, config=None):
    write(folder / "vocab.json", document(more=["<s>"])["model"]["vocab"])
    write(folder / "merges.txt", merges)
    write(folder / "tokenizer_config.json", config or {})
    return folder


def test_merges_txt_as_people_save_it(tmp_path):
    lines = ["#version: 0.2", *document()["model"]["merges"], ""]
    for data in ("\r\n".join(lines).encode("utf-16"), " \n\n".join(lines[1:]).encode("utf-8-sig")):
        assert pairsmith.load(bare_files(tmp_path, data)).encode("hello world<s>") == HELLO
    (tmp_path / "merges.txt").unlink()
    assert "needs merges.txt" in refusal(tmp_path)


@pytest.mark.parametrize(
    "config",
    [
        {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": True},
        {"tokenizer_class": "GPT2Tokenizer", "add_bos_token": True, "bos_token": "<s>"},
        {"tokenizer_class": "Qwen2Tokenizer"},
    ],
)
def test_vocab_json_follows_its_configuration_as_in_transformers(tmp_path, config):
    from transformers import AutoTokenizer

    tokens = {"262": {"content": "<s>", "special": True}, "263": {"content": "<|endoftext|>", "special": True}}
    bare_files(tmp_path, "\n".join(document()["model"]["merges"]), config | {"added_tokens_decoder": tokens})
    assert ids_of(pairsmith.load(tmp_path)) == AutoTokenizer.from_pretrained(tmp_path)(TEXTS)["input_ids"]


def test_a_truncated_merges_txt_is_refused(from_hub):
    merges = from_hub("gpt2", "vocab.json", "merges.txt") / "merges.txt"
    merges.write_bytes(b"\n".join(merges.read_bytes().splitlines()[:40_000]))
    assert "truncated" in refusal(merges)
    pairsmith.check(merges, fix=True, output=merges.parent / "as it is")
    assert pairsmith.load(merges.parent / "as it is").encode("Hello") == [15496]


@pytest.mark.parametrize("name", ["llama3", "llama4"])
def test_rank_files_give_tiktokens_ids(fetch, name, tmp_path):
    path = fetch(outside.makers_file, f"llama_models/{name}/tokenizer.model")
    ranks = {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, path.read_bytes().splitlines())}
    pattern, special = well_known.LLAMA3 if name == "llama3" else well_known.O200K, {"<|endoftext|>": len(ranks) + 9}
    encoding = tiktoken.Encoding(name, pat_str=pattern, mergeable_ranks=ranks, special_tokens=special)
    tok = pairsmith.load(path.parent, pattern=pattern, special_tokens=special)
    assert ids_of(tok) == [encoding.encode(text, allowed_special="all") for text in TEXTS]


def rank_file(path, tokens, newline=b"\n"):
    return write(path, b"".join(base64.b64encode(token) + b" %d" % rank + newline for rank, token in enumerate(tokens)))


BYTES = [bytes([byte]) for byte in range(256)]


def test_any_ranks_give_tiktokens_ids_and_keep_them_when_saved(tmp_path):
    for seed in range(60):
        rng = random.Random(seed)
        tokens = [*BYTES, *sorted({merge.replace(" ", "").encode() for merge in random_merges(rng, "ab", 25)})]
        rng.shuffle(tokens)
        ranks, special = {token: rank for rank, token in enumerate(tokens)}, {"<s>": 400}
        encoding = tiktoken.Encoding("t", pat_str=well_known.GPT2, mergeable_ranks=ranks, special_tokens=special)
        tok = pairsmith.load(rank_file(tmp_path / "t.tiktoken", tokens, b"\r\n"), preset="gpt2", special_tokens=special)
        tok.save(tmp_path / "saved", force=True)
        saved = tokenizers.Tokenizer.from_file(str(tmp_path / "saved/tokenizer.json"))
        texts = ["".join(rng.choices("ab", k=rng.randint(1, 12))) + "<s>" for _ in range(100)]
        expected = [encoding.encode(text, allowed_special="all") for text in texts]
        assert tok.encode_batch(texts).tolist() == expected == [row.ids for row in saved.encode_batch(texts)], seed


def test_rank_file_refusals(tmp_path):
    path = rank_file(tmp_path / "t.tiktoken", BYTES)
    assert "preset=" in refusal(path)
    assert "taken" in refusal(path, preset="gpt2", special_tokens={"<s>": 3})
    assert "not both" in refusal(path, preset="gpt2", pattern=".")
    assert "its own pattern" in refusal(write(tmp_path / "t.json", CLEAN), preset="gpt2")
    for ending in (b"YWI", b"YWI= 3", b"YQ== 256", b"YWI= 99999999", b"YWFh" * 2000 + b" 256"):
        assert "line 257" in refusal(write(tmp_path / "bad", path.read_bytes() + ending), preset="gpt2")
    write(tmp_path / "t.tiktoken.json", {"version": 2, "pat_str": "."})
    assert "version 2" in refusal(path)


def test_a_rank_file_with_settings_of_version_1_opens():
    tok = pairsmith.load(Path(__file__).parents[1] / "stored/tiktoken")
    assert tok.encode("hello world<|end|>") == HELLO
    assert (tok.pieces("12345"), tok.special_tokens) == (["123", "45"], {"<|end|>": 262})


_ATOMS = r"a b S é \s \S \d \w \W . \pL \PN \p{Lu} \p{Script=Han} \xE9 \u{E9} \U000000E9"
_ATOMS += r" \n [^a\s] [\w'] [^\W1] []a] [[:alpha:]] [[:^punct:]] \{"
_REPEATS = ["", "", "", "+", "?", "*", "++", "?+", "+?", "{1,2}", "{1,2}+", "{2}", "{2}?", "{2}+", "{1,2}?", "{2,}"]
_MARKS = r"^ $ \b \B \A \z (?i) (?m) (?s) (?-i) (?!a) (?=\s) (?<!b)"


def random_fancy_pattern(rng, depth=1):
    def item():
        if rng.random() < 0.2:
            return rng.choice(_MARKS.split())
        if depth and rng.random() < 0.25:
            opening = rng.choice(["(?:", "(?i:", "(?s:", "(?m:", "(?ms-i:"])
            return f"{opening}{random_fancy_pattern(rng, depth - 1)}){rng.choice(['', '?', '{2}+', '{1,2}+'])}"
        return rng.choice(_ATOMS.split()) + rng.choice(_REPEATS)

    rows = ("".join(item() for _ in range(rng.randint(0, 2))) for _ in range(rng.randint(1, 3)))
    return "|".join(row + rng.choice(_ATOMS.split()) + rng.choice(["", "", "$", "+"]) for row in rows)


def matches_in_tiktoken(pattern, text):
    """With every part of the text a token, its tokens are its matches."""
    parts = dict.fromkeys([*BYTES, *(text[a:b].encode() for b in range(len(text) + 1) for a in range(b))])
    ranks = {part: rank for rank, part in enumerate(parts)}
    encoding = tiktoken.Encoding("t", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    return [encoding.decode([id_]) for id_ in encoding.encode(text)]


@pytest.mark.parametrize("seed", range(2))
def test_a_respelled_pattern_matches_in_oniguruma_as_in_tiktoken(seed):
    rng = random.Random(seed)
    for _ in range(60):
        pattern = random_fancy_pattern(rng)
        text = "".join(rng.choices("aaabbABSéÉ1²中 \n\n'{]\u200d", k=24))
        respelled = dialects.from_fancy_regex(pattern)
        oniguruma = tokenizers.pre_tokenizers.Split(tokenizers.Regex(respelled), "removed", invert=True)
        ours = [text[start:end] for start, end in compile_pattern(respelled).matches(text)]
        assert ours == matches_in_tiktoken(pattern, text), (pattern, respelled, text)
        assert ours == [piece for piece, _ in oniguruma.pre_tokenize_str(text)], (pattern, respelled, text)


def random_numbering(rng):
    """Holes, repeats, empty texts, and ids above the count of entries."""
    ids = rng.sample(range(rng.choice([5, 5, 7, 12])), 5)
    texts = rng.choices(["a", "e", "", "<x>", "<y>", "<z>", "<w>"], k=rng.randrange(7))
    tokens = [added(rng.randrange(15), text, special=rng.random() < 0.5) for text in texts]
    return {
        "added_tokens": tokens,
        "model": {"type": "BPE", "vocab": dict(zip("abcde", ids, strict=True)), "merges": []},
    }


@pytest.mark.filterwarnings("ignore::pairsmith.PairsmithWarning")
def test_added_tokens_are_numbered_as_in_tokenizers(tmp_path):
    for seed in range(500):
        given = random_numbering(random.Random(seed))
        tok, expected = (
            pairsmith.load(write(tmp_path / "t.json", given)),
            tokenizers.Tokenizer.from_str(json.dumps(given)),
        )
        assert tok.vocab == expected.get_vocab(), given
        tok.save(tmp_path, force=True)
        assert tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")).get_vocab() == tok.vocab, given


@pytest.mark.filterwarnings("ignore::pairsmith.PairsmithWarning")
def test_new_special_tokens_get_new_ids_and_old_ones_stay(tmp_path):
    for seed in range(300):
        tok = pairsmith.load(write(tmp_path / "t.json", random_numbering(random.Random(seed))))
        grown = tok.with_special_tokens(["<n>", "b", "<n>", "<m>"])
        assert grown.vocab == tok.vocab | {"<n>": tok.vocab_size, "<m>": tok.vocab_size + 1}, seed
        assert grown.special_tokens.keys() == {*tok.special_tokens, "<n>", "<m>", "b"}
        grown.save(tmp_path, force=True)
        assert tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")).get_vocab() == grown.vocab, seed


@pytest.mark.parametrize("name", outside.HUB)
def test_a_hub_model_saves_with_its_ids_roles_and_chat_template(fetch, real, name, tmp_path):
    from transformers import AutoTokenizer

    expected = reference_ids(real(name))
    tok = pairsmith.load(outside.HUB[name])
    tok.save(tmp_path)
    original, saved = fetch(AutoTokenizer.from_pretrained, outside.HUB[name]), AutoTokenizer.from_pretrained(tmp_path)
    assert ids_of(tok) == expected == saved(TEXTS)["input_ids"]
    for setting in ("special_tokens_map", "chat_template", "model_max_length", "padding_side"):
        assert getattr(saved, setting) == getattr(original, setting)
    assert (len(saved), set(saved.all_special_tokens)) == (len(original), set(original.all_special_tokens))


@pytest.mark.parametrize("templates", ["{{ 'é' }}", {"default": "{{ 1 }}", "tool_use": "{{ 2 }}"}])
def test_a_folder_that_transformers_wrote(tmp_path, templates):
    from transformers import AutoTokenizer, PreTrainedTokenizerFast

    path = str(write(tmp_path / "t.json", CLEAN))
    original = PreTrainedTokenizerFast(
        tokenizer_file=path, eos_token="<|end|>", pad_token="<p>", chat_template=templates
    )
    original.save_pretrained(tmp_path / "theirs")
    pairsmith.load(tmp_path / "theirs").save(tmp_path / "ours")
    saved = AutoTokenizer.from_pretrained(tmp_path / "ours")
    assert (saved.chat_template, saved.eos_token_id, saved.pad_token_id) == (templates, 262, 263)


def test_tokens_and_roles_that_only_the_side_files_have(tmp_path):
    from transformers import AutoTokenizer

    write(tmp_path / "tokenizer.json", CLEAN)
    write(tmp_path / "special_tokens_map.json", {"eos_token": {"content": "<|end|>", "lstrip": False}})
    write(tmp_path / "added_tokens.json", {"<tool>": 263})
    write(tmp_path / "tokenizer_config.json", {"eos_token": "a", "model_max_length": float("inf")})
    tok = pairsmith.load(tmp_path)
    assert tok.encode("a<tool>") == AutoTokenizer.from_pretrained(tmp_path).encode("a<tool>") == [97, 263]
    assert tok.roles == {"eos_token": "<|end|>"}


def test_an_unrelated_config_json_does_not_stop_loading(tmp_path):
    write(tmp_path / "config.json", "// settings")
    with pytest.warns(pairsmith.PairsmithWarning, match="config.json"):
        assert pairsmith.load(write(tmp_path / "tokenizer.json", CLEAN)).encode("hello world<|end|>") == HELLO


@pytest.mark.parametrize(
    "source",
    ["", "gpt2", "./me/tok", "me/tok/", "/me/tok", "a/b/c", "~nobody/x", "me/tokenizer.json",
     "out/tok", "Models/x", "runs2/x", "mine/other", "mien/llama", "mine-old-2/llama", "a\0b"],
)  # fmt: skip
def test_a_mistyped_path_never_goes_to_the_hub(tmp_path, monkeypatch, source):
    write(tmp_path / "mine/llama/tokenizer.json", CLEAN)
    write(tmp_path / "tokenizer.json", CLEAN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hub, "download", pytest.fail)
    assert ("no such file" if source else "empty") in refusal(source)


def test_a_copy_named_after_a_downloaded_model_does_not_hide_it(tmp_path, monkeypatch):
    copy = write(tmp_path / "mine/llama/tokenizer.json", CLEAN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(hub, "download", lambda *arguments: copy.parent)
    assert "Did you mean mine/llama? For the Hugging Face hub, write hf://meta/llama" in refusal("meta/llama")
    (tmp_path / "cache/models--meta--llama/snapshots").mkdir(parents=True)
    assert pairsmith.load("meta/llama").name == "meta/llama"


_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    300,
    2**31,
    2**70,
    0.5,
    "",
    " ",
    "a",
    "Ġ",
    "(",
    "<|end|>",
    "\ud800",
    [],
    {},
    [[]],
    [1],
    {"a": {}},
]


def places(node):
    keys = range(len(node)) if isinstance(node, list) else list(node) if isinstance(node, dict) else ()
    for key in list(keys)[-12:]:
        yield node, key
        yield from places(node[key])


def mutated(rng, content):
    """JSON with a few values replaced, moved or removed; or any file with a few bytes changed."""
    if isinstance(content, bytes) or rng.random() < 0.15:
        data = bytearray(content if isinstance(content, bytes) else json.dumps(content).encode())
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 1, 9])] = bytes(
                rng.choices(b'"{}[]:,\\ \n=01aY\x00\xff', k=rng.randrange(3))
            )
        return bytes(data)
    content = json.loads(json.dumps(content))
    for _ in range(rng.randint(1, 3)):
        if spots := list(places(content)):
            (node, key), (other, other_key) = rng.choices(spots, k=2)
            node[key] = json.loads(json.dumps(rng.choice([*_VALUES, *[other[other_key]] * 8])))
            if rng.random() < 0.2:
                del node[key]
    return json.dumps(content).encode()


def random_folder(rng):
    config = {
        "tokenizer_class": rng.choice(["GPT2Tokenizer", "LlamaTokenizer", "RobertaTokenizer"]),
        "added_tokens_decoder": {"262": {"content": "<|end|>", "special": True}},
        "bos_token": {"content": "<|end|>"},
        "add_bos_token": True,
        "chat_template": [{"name": "default", "template": "x"}],
    }
    stored = {"truncation": {"max_length": 5}, "padding": {"strategy": {"Fixed": 9}, "pad_token": ""}}
    newer = {
        "version": "2.0",
        "piece_normalizer": rng.choice([{"type": "PrefixSpace"}, {"type": "Metaspace", "prepend": "first"}]),
        "pre_tokenizer": {"type": "Split", "pattern": {"Regex": {"pattern": "a+$", "syntax": "fancy_regex"}}},
        "post_processor": {"type": "TemplateProcessing", "single": [{"ids": [1]}, {"seq": "A"}]},
        "role_to_token": {"eos": "a"},
        "model": {"byte_level": True},
    }
    ranks = b"".join(base64.b64encode(token) + b" %d\n" % at for at, token in enumerate([*BYTES[97:120], b"ab"]))
    main = rng.choice(
        [{"tokenizer.json": document(**rng.choice(VARIETY) | stored)}] * 5
        + [
            {"tokenizer.json": document(**newer)},
            {
                "vocab.json": document()["model"]["vocab"],
                "merges.txt": b"h e\nl l\n",
                "added_tokens.json": {"<a>": 270},
            },
            {"t.tiktoken": ranks, "t.tiktoken.json": {"version": 1, "pat_str": ".", "special_tokens": {"<s>": 50}}},
        ]
    )
    files = main | (
        {"tokenizer_config.json": config, "config.json": {"model_type": "gpt2"}} if rng.random() < 0.3 else {}
    )
    name = rng.choice(list(files))
    return files | {name: mutated(rng, files[name])}


def use(folder):
    """Everything that a user may do with a file; the names of the steps that were not refused."""

    def load_and_run():
        tok = pairsmith.load(folder)
        tok.decode(tok.encode("hello <|end|> ab é", unknown="drop"))

    def save():
        pairsmith.load(folder).save(folder / "saved")
        assert pairsmith.load(folder / "saved").vocab == pairsmith.load(folder).vocab

    def check():
        report = pairsmith.check(folder, fix=True, output=folder / "fixed")
        json.dumps(report.to_dict())
        assert pairsmith.check(folder / "fixed").findings == report.repair.remaining

    def export():
        pairsmith.export(
            folder, random.Random(folder.name).choice(["tiktoken", "gguf", "gpt2"]), folder / "x", inexact=True
        )

    done = []
    for step in (load_and_run, save, check, export):
        try:
            with warnings.catch_warnings(action="ignore", category=pairsmith.PairsmithWarning):
                step()
            done.append(step.__name__)
        except pairsmith.PairsmithError:
            pass
    return done


def test_a_mutated_file_works_or_gets_our_error(tmp_path):
    done = []
    for seed in range(400):
        for name, content in random_folder(random.Random(seed)).items():
            write(tmp_path / str(seed) / name, content)
        done += use(tmp_path / str(seed))
    assert all(30 < done.count(step) < 370 for step in ("load_and_run", "save", "check", "export"))
