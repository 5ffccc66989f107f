"""tekken.json gives the ids and the text of mistral-common's Tekkenizer."""

import json
import os
import random
from pathlib import Path

import numpy as np
import outside
import pytest
import tokenizers
from documents import document, random_merges, write
from format_support import tekken
from mock_hub import MockHub
from support import SUITE, random_text, run_with

import pairsmith
from pairsmith.patterns import well_known

pytestmark = pytest.mark.filterwarnings("ignore::pairsmith.PairsmithWarning")
PUBLISHED = ("tekken_240718.json", "tekken_240911.json")
WITH_SPECIAL_TEXT = [
    "<s>[INST]Hi[/INST] there</s>",
    "<SPECIAL_20> <SPECIAL_999><unk><pad>",
    "[TOOL_CALLS][IMG]a[THINK]",
]
TEXTS = [*SUITE.values(), *WITH_SPECIAL_TEXT, *(random_text(random.Random(seed)) for seed in range(1500))]
TEKKENIZER = """
from mistral_common.tokens.tokenizers.base import SpecialTokenPolicy
from mistral_common.tokens.tokenizers.tekken import Tekkenizer

def observe(path, texts, rows):
    tok = Tekkenizer.from_file(path)
    ids = [tok.encode(text, bos=True, eos=False) for text in texts]
    return {
        "ids": ids,
        "without_special": [tok.decode(row) for row in ids],
        "decoded": [tok.decode(row, SpecialTokenPolicy.KEEP) for row in rows],
        "special": {tok.id_to_piece(id_): id_ for id_ in tok.special_ids},
        "roles": {"bos_token": tok.bos_id, "eos_token": tok.eos_id, "pad_token": tok.pad_id, "unk_token": tok.unk_id},
        "size": tok.n_words,
    }

print(json.dumps([observe(*case) for case in data]))
"""


def observe(path, texts, rows):
    tok = pairsmith.load(path)
    ids = tok.encode_batch(texts).tolist()
    return {
        "ids": ids,
        "without_special": tok.decode_batch(ids, skip_special=True),
        "decoded": tok.decode_batch(rows),
        "special": tok.special_tokens,
        "roles": {role: tok.token_to_id(text) for role, text in tok.roles.items()},
        "size": tok.vocab_size,
    }


@pytest.fixture(scope="module")
def compare(fetch):
    """Each case is a file, texts to encode, and rows of ids to decode."""

    def run(cases):
        mistral_common = fetch(outside.mistral_common)
        for case, theirs in zip(cases, run_with(mistral_common, TEKKENIZER, cases), strict=True):
            assert observe(*case) == theirs, case[0]

    return run


@pytest.fixture(scope="module")
def data_folder(fetch):
    return fetch(outside.makers_file, "mistral_common/data")


@pytest.fixture(scope="module")
def mistral(data_folder):
    return pairsmith.load(data_folder / PUBLISHED[-1])


def test_every_published_file(compare, data_folder):
    assert sorted(path.name for path in data_folder.glob("tekken*")) == list(PUBLISHED)
    ids = random.Random(0).sample(range(131_072), 131_072)
    rows = [ids[start : start + 64] for start in range(0, len(ids), 64)]
    compare([(str(data_folder / name), TEXTS, rows) for name in PUBLISHED])


def test_ntrex(compare, data_folder, shared):
    """Every 10th line; PAIRSMITH_EVERY=1 takes all."""
    step = int(os.environ.get("PAIRSMITH_EVERY", 10))
    lines = [line for file in sorted(shared.glob("ntrex/*.txt")) for line in file.read_text("utf-8").splitlines()]
    compare([(str(data_folder / name), lines[::step], []) for name in PUBLISHED])


def test_generated_files_of_every_version(compare, tmp_path):
    cases = []
    for seed, version in enumerate([1, 2, 3, 7, 11, 13, 15] * 6):
        rng = random.Random(seed)
        tokens = sorted({merge.replace(" ", "").encode() for merge in random_merges(rng, "ab", 25)})
        rng.shuffle(tokens)
        special = rng.sample(["<unk>", "<s>", "</s>", "<pad>", "[THINK]", "«é»"], 6)
        is_implied = version <= 7 and rng.random() < 0.5
        pattern = rng.choice([well_known.TEKKEN, r"\p{N}{1,3}+|\s+$|[ab]{1,7}|[\s\S]"])
        content = tekken(
            tokens[2:], None if is_implied else special, tokens[:2], version=f"v{version}", pattern=pattern
        )
        texts = ["".join(rng.choices(["a", "b", "a", "b", " \n", "1234", *special], k=12)) for _ in range(50)]
        rows = [rng.choices(range(content["config"]["default_vocab_size"]), k=20) for _ in range(20)]
        cases.append((str(write(tmp_path / f"{seed}.json", content)), texts, rows))
    compare(cases)


def test_special_tokens_match_only_when_asked_to(mistral):
    assert mistral.encode("Hello") == [1, 22177]
    assert min(mistral.encode("[INST]", template=False)) >= 1000
    assert mistral.encode("[INST]Hi[/INST]", special="match") == [1, 3, *mistral.encode("Hi", template=False), 4]


def test_a_saved_copy_gives_the_same_ids_everywhere(mistral, tmp_path):
    from transformers import AutoTokenizer

    mistral.save(tmp_path)
    as_text, matched = (mistral.encode_batch(TEXTS, special=special).tolist() for special in ("text", "match"))
    assert pairsmith.load(tmp_path).encode_batch(TEXTS).tolist() == as_text != matched
    assert AutoTokenizer.from_pretrained(tmp_path)(TEXTS)["input_ids"] == as_text
    saved = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert [row.ids for row in saved.encode_batch(TEXTS)] == matched
    saved.encode_special_tokens = True
    assert [row.ids for row in saved.encode_batch(TEXTS)] == as_text


def test_the_published_file_is_sound_and_exports_to_tiktoken(mistral, tmp_path):
    report = pairsmith.check(mistral)
    assert report.errors == []
    assert pairsmith.export(mistral, "tiktoken", tmp_path, verify=True).verified_ids > 10_000


HELLO = [1, 30 + 259]


def test_in_a_folder_it_comes_after_tokenizer_json_and_reads_no_side_file(tmp_path):
    write(tmp_path / "tekken.json", tekken())
    write(tmp_path / "vocab.json", {})
    write(tmp_path / "tokenizer_config.json", {"eos_token": "<|end|>"})
    tok = pairsmith.load(tmp_path)
    assert (tok.encode("hello"), tok.roles["eos_token"]) == (HELLO, "</s>")
    write(tmp_path / "tokenizer.json", document())
    assert pairsmith.load(tmp_path).encode("hello") == [259]


def test_by_hub_name(tmp_path):
    hub = MockHub()
    hub.models = {"me/mistral": {"main": {"tekken.json": json.dumps(tekken()).encode(), "params.json": b"{}"}}}
    environment = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "HF_TOKEN": ""}
    environment |= {"HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"}
    script = "import os; os.environ |= data; import pairsmith; print(pairsmith.load('me/mistral').encode('hello'))"
    try:
        assert run_with(Path(pairsmith.__file__).parents[1], script, environment) == HELLO
    finally:
        hub.close()


def test_every_command_takes_it(cli, tmp_path):
    path = write(tmp_path / "model/tekken.json", tekken())
    corpus = write(tmp_path / "corpus.txt", "hello world, world of words")
    ids = pairsmith.load(path).encode(corpus.read_text(), template=False)
    for arguments in (
        ("show", path, "hello"),
        ("check", path),
        ("eval", path),
        ("pack", path, corpus, "-o", tmp_path / "shards", "--format", "npy"),
        ("extend", path, corpus, "--add", 2, "-o", tmp_path / "extended"),
        ("prune", path, "--vocab-size", 289, "-o", tmp_path / "pruned"),
        ("export", path, "--to", "tiktoken", "-o", tmp_path / "t.tiktoken", "--verify"),
        ("export", path, "--to", "gguf", "-o", tmp_path / "t.gguf", "--inexact"),
    ):
        result = cli(*arguments)
        assert result.status == 0, result.err
    assert 3 not in json.loads(cli("encode", path, "[INST]").out)
    assert cli("encode", path, "[INST]", "--special", "match").out == "[1, 3]\n"
    (shard,) = tmp_path.glob("shards/*.npy")
    assert np.load(shard).tolist() == [*ids, 2]
    extended, pruned = pairsmith.load(tmp_path / "extended"), pairsmith.load(tmp_path / "pruned")
    assert (extended.vocab_size, extended.encode("hello")) == (292, HELLO)
    assert (pruned.vocab_size, pruned.special_tokens) == (289, extended.special_tokens)


def with_entry(place, **changes):
    content = tekken()
    content["vocab"][place] |= changes
    return content


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (json.dumps(tekken())[:5000], "truncated"),
        ("", "empty"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ({"vocab": []}, "missing required field `config`"),
        (tekken(version="v11"), "has no `special_tokens`, which a file of version v11 must list"),
        (tekken(version="3"), "$.config.version"),
        (tekken(pattern="(a"), "pattern"),
        (tekken(pattern="a" * 10_001), "`$.config.pattern`"),
        (tekken(default_vocab_size=400), "370 ids for ordinary tokens, but `$.vocab` lists 261"),
        (tekken(default_vocab_size=20), "leaves no id for ordinary tokens"),
        (tekken(default_vocab_size=2**40), "$.config.default_vocab_size"),
        (tekken(default_num_special_tokens=10**6), "<= 100000 - at `$.config.default_num_special_tokens`"),
        (tekken(default_num_special_tokens=19), "has 20 special tokens"),
        (tekken(special=["<s>", "<SPECIAL_9>"]), "1 and 9 are both '<SPECIAL_9>'"),
        (tekken(special=["hell"]), "'hell' cannot have id 0"),
        (tekken(special=[""]), "$.special_tokens[0].token_str"),
        (tekken() | {"special_tokens": [{"rank": 1, "token_str": "<s>"}]}, "must have rank 0"),
        (with_entry(257, rank=9), "`$.vocab[257]` must have rank 257"),
        (with_entry(97, token_bytes="YWE="), "must be the byte 0x61"),
        (with_entry(257, token_bytes="aGU="), "repeats the token of rank 256"),
        (with_entry(257, token_bytes="a!"), "base64 encoded string - at `$.vocab[257].token_bytes`"),
        (with_entry(257, token_bytes="YWFh" * 2000), "limit of 4,096 bytes"),
    ],
    ids=range(22),
)
def test_a_damaged_file_says_what_is_wrong(tmp_path, content, words):
    with pytest.raises(pairsmith.PairsmithError) as caught:
        pairsmith.load(write(tmp_path / "tekken.json", content)).encode("a")
    assert words in str(caught.value) and "tekken.json" in str(caught.value)


def test_an_oversized_file_and_options_for_rank_files_are_refused(tmp_path):
    path = write(tmp_path / "tekken.json", tekken())
    with pytest.raises(pairsmith.PairsmithError, match="its own pattern"):
        pairsmith.load(path, preset="gpt2")
    os.truncate(path, 2 << 30)
    with pytest.raises(pairsmith.PairsmithError, match="limit of 1 GiB"):
        pairsmith.load(path)
