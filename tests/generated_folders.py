"""Model folders with any class, side files and flags, and what a tokenizer does with the same few calls."""

import copy

from documents import BYTE_LEVEL, added, document, split, template, write

from pairsmith.patterns import well_known
from pairsmith.spec.alphabet import SYMBOLS, fallback_token

TEXTS = [
    "hello world", "Hi , it's 2024 .\n", " hello  hello", "é €", "",
    "a <s> b </s> c<pad> <mask> d", "<|endoftext|> <tool> word <extra> <image><new> x",
]  # fmt: skip
ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")

OBSERVER = """
import transformers
assert transformers.__version__.startswith(data["version"])
transformers.logging.set_verbosity_error()

def observe(folder):
    tok = transformers.AutoTokenizer.from_pretrained(folder)
    texts = data["texts"]
    ids = tok(texts)["input_ids"]
    seen = {
        "class": type(tok).__name__.removesuffix("Fast"),
        "ids": ids,
        "pair": tok(texts[0], texts[1])["input_ids"],
        "cut": tok(texts[1], truncation=True, max_length=7)["input_ids"],
        "cut_to_model": tok(texts[1], truncation=True)["input_ids"],
        "padded": tok(texts[:2], padding=True)["input_ids"] if tok.pad_token else None,
        "decoded": tok.batch_decode(ids, skip_special_tokens=False),
        "without_special": [tok.backend_tokenizer.decode(row) for row in ids],
        "added": tok.get_added_vocab(),
        "roles": {role: str(getattr(tok, role)) for role in data["roles"] if getattr(tok, role)},
        "all_special": sorted(tok.all_special_tokens),
        "keys": sorted(tok(texts[0])),
        "around": tok.convert_ids_to_tokens(tok("")["input_ids"]),
    }
    if seen["class"] == "WhisperTokenizer":
        german = transformers.AutoTokenizer.from_pretrained(folder, language="german", task="translate")
        german.set_prefix_tokens()
        seen["german"] = german.convert_ids_to_tokens(german("")["input_ids"])
        seen["spellings"] = german.english_spelling_normalizer
    settings = ("padding_side", "truncation_side", "model_max_length", "chat_template")
    return seen | {name: getattr(tok, name) for name in settings}

results = {}
for folder in data["folders"]:
    try:
        results[folder] = observe(folder)
    except Exception as error:
        results[folder] = {"error": repr(error)}
print(json.dumps(results))
"""
"""A script for `support.run_with`."""


def observed(tok):
    """The same calls, with pairsmith."""
    ids = tok.encode_batch(TEXTS, unknown="drop").tolist()
    has_limit = tok.spec.config.get("model_max_length", 1e30) < 1e20
    seen = {
        "ids": ids,
        "pair": tok.model_inputs(TEXTS[0], TEXTS[1], truncation=False, padding=False).ids,
        "cut": tok.model_inputs(TEXTS[1], max_length=7, padding=False).ids,
        "cut_to_model": tok.model_inputs(TEXTS[1], truncation=has_limit, padding=False).ids,
        "padded": tok.model_inputs_batch(TEXTS[:2], padding=True, truncation=False).ids.tolist()
        if "pad_token" in tok.roles
        else None,
        "without_special": tok.decode_batch(ids, skip_special=True),
        "added": {token.content: token.id for token in tok.spec.added},
        "roles": tok.roles,
    }
    if tok.spec.normalizer and any(token.special and token.normalized for token in tok.spec.added):
        del seen["without_special"]  # as docs/differences.md says
    return seen


def _part(kind, **fields):
    return {"type": kind, **fields}


_TO_MARK = _part("Replace", pattern={"String": " "}, content="▁")
_FROM_MARK = [_part("Replace", pattern={"String": "▁"}, content=" "), _part("ByteFallback"), _part("Fuse")]
_LLAMA_DECODER = _part("Sequence", decoders=[*_FROM_MARK, _part("Strip", content=" ", start=1, stop=0)])
_WHISPER_TOKENS = ["<|startoftranscript|>", "<|en|>", "<|zh|>", "<|de|>", "<|translate|>", "<|transcribe|>"]
SHAPES = {
    "GPT2Tokenizer": {},
    "RobertaTokenizer": {},
    "WhisperTokenizer": {},
    "GPTNeoXTokenizer": {"normalizer": _part("NFC")},
    "Qwen2Tokenizer": {"normalizer": _part("NFC"), "pre_tokenizer": split(well_known.QWEN2)},
    "LlamaTokenizer": {
        "pre_tokenizer": _part("Metaspace", replacement="▁", prepend_scheme="first", split=False),
        "decoder": _LLAMA_DECODER,
    },
    "GemmaTokenizer": {
        "normalizer": _TO_MARK,
        "pre_tokenizer": _part("Split", pattern={"String": " "}, behavior="MergedWithPrevious", invert=False),
        "decoder": _part("Sequence", decoders=_FROM_MARK),
    },
}
"""How the published tokenizers of each class split."""
LLAMA_2 = {
    "normalizer": _part("Sequence", normalizers=[_part("Prepend", prepend="▁"), _TO_MARK]),
    "pre_tokenizer": None,
}
_MODEL_TYPES = {
    "GPT2Tokenizer": "gpt2", "RobertaTokenizer": "roberta", "WhisperTokenizer": "whisper", "Qwen2Tokenizer": "qwen2",
    "GPTNeoXTokenizer": "gpt_neox", "LlamaTokenizer": "llama", "GemmaTokenizer": "gemma",
}  # fmt: skip
_SETTINGS = {
    "padding_side": ["left", "right"],
    "truncation_side": ["left", "right"],
    "model_max_length": [8, 9, int(1e30)],
    "add_bos_token": [True, False],
    "add_eos_token": [True, False],
    "add_prefix_space": [True, False],
    "clean_up_tokenization_spaces": [True, False, False],
    "chat_template": ["{{ messages }}"],
    "legacy": [True, False],
    "image_token": ["<image>"],
    "model_input_names": [["input_ids", "token_type_ids", "attention_mask"]],
}


def _tokenizer_json(rng, family):
    special = ["<s>", "</s>", "<unk>", "<pad>"]
    if family in ("LlamaTokenizer", "GemmaTokenizer"):
        options = {"byte_fallback": True, "fuse_unk": True, "unk_token": "<unk>"}
        symbols = [*special, *map(fallback_token, range(256)), *"▁abcdehilorstwx"]
        content = document(("h e", "l l", "he ll", "hell o", "▁ w", "▁ ▁"), symbols, model=options, **SHAPES[family])
        content |= LLAMA_2 if family == "LlamaTokenizer" and rng.random() < 0.4 else {}
    else:
        content = document(symbols=[*special, *SYMBOLS], **SHAPES[family])
        if rng.random() < 0.15:
            content["pre_tokenizer"] = rng.choice([BYTE_LEVEL | {"add_prefix_space": True}, split(r"\w+|\W")])
    more = ["<|endoftext|>", *rng.sample(["<mask>", "<tool>", "word", "<extra>"], rng.randint(0, 4))]
    more += [*_WHISPER_TOKENS, "<|notimestamps|>"] if family == "WhisperTokenizer" else []
    tokens = [added(id_, text) for id_, text in enumerate(special)]
    for id_, text in enumerate(more, len(content["model"]["vocab"])):
        is_special = text.startswith("<|") or (text != "word" and rng.random() < 0.7)
        tokens.append(added(id_, text, special=is_special, normalized=not is_special, lstrip=rng.random() < 0.2))
    roberta = _part("RobertaProcessing", sep=["</s>", 1], cls=["<s>", 0], trim_offsets=True, add_prefix_space=False)
    processor = roberta if family == "RobertaTokenizer" else rng.choice([None, template("<s>", 0), template("<s>", 0)])
    return content | {"added_tokens": tokens, "post_processor": processor}


def _roles(rng):
    choices = {
        "bos_token": ["<s>"],
        "eos_token": ["</s>", "<|endoftext|>", "<tool>"],
        "unk_token": ["<unk>"],
        "pad_token": ["<pad>", "</s>", "<new>", None],
        "mask_token": ["<mask>"],
        "additional_special_tokens": [["<extra>"], ["<tool>", "<extra>"]],
    }
    return {role: rng.choice(values) for role, values in choices.items() if rng.random() < 0.6}


def _with_flags(rng, roles, **more):
    flags = {"lstrip": False, "rstrip": rng.random() < 0.5, "single_word": False, "normalized": False, **more}
    return {
        role: {"content": text, **flags} if isinstance(text, str) and rng.random() < 0.4 else text
        for role, text in roles.items()
    }


def write_folder(rng, folder):
    family = rng.choice(list(SHAPES))
    content = _tokenizer_json(rng, family)
    files = {}
    stated = rng.choice([family, family, family + "Fast", "PreTrainedTokenizerFast", "TokenizersBackend", None])
    stated = stated or (family if family == "LlamaTokenizer" else None)  # in 5, the type llama has no class
    if stated is None or rng.random() < 0.3:
        is_mistral = family == "LlamaTokenizer" and stated and rng.random() < 0.5
        files["config.json"] = {"model_type": "mistral" if is_mistral else _MODEL_TYPES[family]}
    config = {name: rng.choice(values) for name, values in _SETTINGS.items() if rng.random() < 0.25}
    config |= {"tokenizer_class": stated} if stated else {}
    config |= _with_flags(rng, _roles(rng), __type="AddedToken")
    if family == "WhisperTokenizer" and rng.random() < 0.5:
        config |= {"language": rng.choice(["chinese", "en"]), "task": "transcribe"}
        files["normalizer.json"] = {"colour": "color"}

    listed = copy.deepcopy(content["added_tokens"])
    if rng.random() < 0.3:
        listed.append(added(listed[-1]["id"] + 1, "<image>", special=rng.random() < 0.5))
    if rng.random() < 0.5:
        listed[-1]["rstrip"] = rng.random() < 0.3
        config["added_tokens_decoder"] = {str(token.pop("id")): token for token in listed}
    elif rng.random() < 0.8:
        files["added_tokens.json"] = {token["content"]: token["id"] for token in listed[4:]}
    if rng.random() < 0.5:
        files["special_tokens_map.json"] = {k: v for k, v in _with_flags(rng, _roles(rng)).items() if v}
    if rng.random() < 0.2:
        files["chat_template.jinja"] = "{{ 1 }}"

    is_bare = "Ġ" in content["model"]["vocab"] and (stated or family).startswith(family) and rng.random() < 0.3
    if is_bare and family != "WhisperTokenizer":
        files["vocab.json"] = content["model"]["vocab"]
        files["merges.txt"] = "\n".join(["#version: 0.2", *content["model"]["merges"], ""])
    else:
        files["tokenizer.json"] = content
    for name, data in (files | {"tokenizer_config.json": config}).items():
        write(folder / name, data)
    return folder
