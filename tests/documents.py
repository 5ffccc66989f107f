"""Small tokenizer.json documents to damage, convert and export."""

import json

from pairsmith.spec.alphabet import SYMBOLS

BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
MERGES = ("h e", "l l", "he ll", "hell o", "Ġ w", "Ã ©")


def added(id_, content, **flags):
    plain = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": id_, "content": content, "special": True} | plain | flags


def split(pattern, behavior="Isolated"):
    step = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": False}
    return {"type": "Sequence", "pretokenizers": [step, BYTE_LEVEL | {"use_regex": False}]}


def template(text, id_):
    single = [{"SpecialToken": {"id": text, "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    pair = [*single, {"Sequence": {"id": "B", "type_id": 1}}]
    table = {text: {"id": text, "ids": [id_], "tokens": [text]}}
    return {"type": "TemplateProcessing", "single": single, "pair": pair, "special_tokens": table}


def document(merges=MERGES, symbols=SYMBOLS, more=(), model=None, **parts):
    """Sound unless changed: the symbols, a token for each merge, `more` tokens, and <|end|> after them."""
    tokens = dict.fromkeys([*symbols, *(merge.replace(" ", "") for merge in merges), *more])
    vocab = {token: id_ for id_, token in enumerate(tokens)}
    return {
        "version": "1.0",
        "added_tokens": [added(len(vocab), "<|end|>")],
        "pre_tokenizer": BYTE_LEVEL,
        "decoder": BYTE_LEVEL,
        "model": {"type": "BPE", "vocab": vocab, "merges": list(merges)} | (model or {}),
    } | parts


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str | bytes) else json.dumps(content, ensure_ascii=False)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def random_merges(rng, letters="abc", most=12):
    """Merges of earlier tokens in any order, so some tokens are unreachable and some are made twice."""
    tokens, merges = list(letters), []
    for _ in range(rng.randint(1, most)):
        left, right = rng.choice(tokens), rng.choice(tokens)
        if len(left + right) <= 5:
            merges.append(f"{left} {right}")
            tokens.append(left + right)
    return merges
