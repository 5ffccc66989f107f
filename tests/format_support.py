"""Texts, small tokenizers and questions that the tests of the file formats share."""

import base64
import json
import random

import pytest
import tokenizers
from documents import BYTE_LEVEL, added, document, split, template
from support import SUITE, random_text

import pairsmith
from pairsmith.patterns import well_known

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


BYTES = [bytes([byte]) for byte in range(256)]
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


def tekken(tokens=(b"he", b"ll", b"hell", b"hello"), special=None, unused=(b"lo",), **config):
    """A small file: 30 special tokens, the bytes, `tokens`, and `unused` ones past the size of the vocabulary."""
    listed = [*(bytes([byte]) for byte in range(256)), *tokens, *unused]
    counts = {
        "num_vocab_tokens": len(listed),
        "default_vocab_size": 286 + len(tokens),
        "default_num_special_tokens": 30,
    }
    content = {
        "config": {"pattern": well_known.TEKKEN, "version": "v3"} | counts | config,
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
            for rank, token in enumerate(listed)
        ],
    }
    if special is not None:
        content["special_tokens"] = [
            {"rank": rank, "token_str": text, "is_control": rank % 2 == 0} for rank, text in enumerate(special)
        ]
    return content
