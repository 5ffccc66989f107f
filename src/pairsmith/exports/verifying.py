"""Comparing ids with a real runtime, on texts that tell tokenizers apart."""

import contextlib
import importlib.resources
import re
from collections.abc import Iterator

from pairsmith.errors import EncodeError
from pairsmith.tokenizer import Tokenizer

_AWKWARD = (
    "It's HE'LL camelCase ПриветМир 1234567 x2 3.14 ²½٣",
    "a  b\n\n    c\t\r\n  1\u00a0\u3000d // e/\n/",
    "Cafe\u0301 ﬁ 🙂👩\u200d💻",
)
_SAMPLED_TOKENS = 4000
_WHOLE_TOKENS = 2000
_MARKUP = r"[<\[].*[A-Za-z].*[>\[\]]"


def texts_for(tokenizer: Tokenizer) -> list[str]:
    """The built-in passages, and awkward cases with the tokenizer's own tokens. Only two: llama.cpp starts for each."""
    suite = importlib.resources.files("pairsmith") / "evaluation" / "suite"
    files = sorted((file for part in ("languages", "samples") for file in (suite / part).iterdir()), key=str)
    passages = [line for file in files for line in file.read_text(encoding="utf-8").splitlines(keepends=True)]
    ids = sorted(tokenizer.spec.model.vocab.values())
    own = tokenizer.decode_batch([id_] for id_ in ids[:: len(ids) // _SAMPLED_TOKENS + 1])
    # A runtime may take an ordinary token for a control token by its looks.
    markup = [text for text in tokenizer.spec.model.vocab if re.search(_MARKUP, text)]
    whole = [token.content for token in tokenizer.spec.added[:_WHOLE_TOKENS]] + markup[:_WHOLE_TOKENS]
    placed = [f"a {text} b{text}c" for text in whole]
    awkward = [line + "\n" for line in (*placed, *_AWKWARD, *own) if "\0" not in line]
    return ["".join(_encodable(tokenizer, lines)) for lines in (passages, [*awkward, "end\n  "])]


def _encodable(tokenizer: Tokenizer, lines: list[str]) -> Iterator[str]:
    for line in lines:
        with contextlib.suppress(EncodeError):
            tokenizer.encode(line)
            yield line


def first_difference(tokenizer: Tokenizer, ours: list[list[int]], theirs: list[list[int]]) -> str | None:
    for expected, given in zip(ours, theirs, strict=True):
        if expected != given:
            at = next(
                at for at, pair in enumerate(zip([*expected, -1], [*given, -2], strict=False)) if pair[0] != pair[1]
            )
            text = tokenizer.decode(expected[at : at + 4])
            return f"it gives {given[at : at + 4]} for {text!r}, where the tokenizer gives {expected[at : at + 4]}"
    return None
