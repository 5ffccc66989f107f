"""Whatever is wrong with a file, it works or gets our error."""

import base64
import json
import random
import warnings

from documents import added, document, write
from format_support import BYTES, VARIETY, tekken
from support import seeds

import pairsmith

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
            {"tekken.json": tekken(special=["<s>", "</s>"])},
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


def test_a_mutated_unigram_file_works_or_gets_our_error(tmp_path):
    vocab = [["<unk>", 0], ["▁", -2.5], ["a", -3.25e0], ["b", -3.1], ["▁ab", -4.123456789012345678901], ["<0x41>", 0.0]]
    marking = {"type": "Metaspace", "replacement": "▁"}
    model = {"unk_id": 0, "vocab": vocab, "byte_fallback": True}
    content = {"added_tokens": [added(6, "<|end|>")], "pre_tokenizer": marking, "decoder": marking, "model": model}
    done = []
    for seed in seeds(150):
        rng = random.Random(seed)
        write(tmp_path / str(seed) / "tokenizer.json", mutated(rng, content))
        done += use(tmp_path / str(seed))
    assert all(10 < done.count(step) < len(seeds(150)) - 10 for step in ("load_and_run", "save", "check"))


def test_a_mutated_file_works_or_gets_our_error(tmp_path):
    done = []
    for seed in range(400):
        for name, content in random_folder(random.Random(seed)).items():
            write(tmp_path / str(seed) / name, content)
        done += use(tmp_path / str(seed))
    # Each step must both succeed and be refused often enough to have been tested.
    assert all(30 < done.count(step) < 370 for step in ("load_and_run", "save", "check", "export"))
